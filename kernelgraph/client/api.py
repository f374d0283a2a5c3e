"""What a command or the client works through: a server, or the database in this process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from kernelgraph.catalog.common import errors, escapes
from kernelgraph.catalog.common.limits import cut_middle
from kernelgraph.catalog.publishing.replies import CheckReply, ImportReply
from kernelgraph.catalog.publishing.table_lines import Table
from kernelgraph.catalog.publishing.uploads import Upload

Json: TypeAlias = dict[str, Any]
# It is given the share that is done, and how many runs have been stored, if any have.
OnProgress: TypeAlias = Callable[[float, int | None], None]


def unheard(share: float, runs: int | None) -> None:
    pass


class Api(ABC):
    @abstractmethod
    def answer(self, query: str, variables: Json) -> Json:
        """The whole GraphQL response, with any errors in it."""

    @abstractmethod
    def import_files(self, upload: Upload, on_progress: OnProgress = unheard) -> ImportReply:
        """Returns once the import has ended."""

    @abstractmethod
    def check_files(self, upload: Upload, on_progress: OnProgress = unheard) -> CheckReply: ...

    @abstractmethod
    def table(self, filters: Mapping[str, str]) -> AbstractContextManager[Table]:
        """A row for each run that meets the filters."""

    def data(self, query: str, /, **variables: Any) -> Json:
        answer = self.answer(query, variables)
        if found := answer.get("errors"):
            raise self.error_of(found)
        data: Json = answer["data"]
        return data

    def mutate(self, mutation: str, /, **variables: Any) -> Json:
        """The payload of its one field, which must select `userErrors { code message }`."""
        payload: Json = next(iter(self.data(mutation, **variables).values()))
        if refused := payload["userErrors"]:
            raise self.error_of([each | {"extensions": each} for each in refused])
        return payload

    def nodes(self, query: str, /, *path: str, **variables: Any) -> Iterator[Any]:
        """Every item of the list at `path`, which the query pages with `$after`."""
        after = None
        while True:
            page = self.data(query, after=after, **variables)
            for name in path:
                if (page := page[name]) is None:
                    return
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]

    def error_of(self, found: list[Json]) -> errors.ExpectedError:
        """One exception for the errors of a response."""
        messages = dict.fromkeys(escapes.as_line(cut_middle(each["message"])) for each in found)
        about = found[0].get("extensions") or {}
        return errors.of_code(about.get("code", ""), "\n".join(messages), about.get("field") or ())
