"""The Python client."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from enum import Enum
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NotRequired, Self, TypeAlias, TypedDict, Unpack

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.flags import CheckFlags, ImportFlags
from kernelgraph.catalog.publishing.replies import CheckReply, ImportReply, Problems
from kernelgraph.client import git, history, queries
from kernelgraph.client.api import Json
from kernelgraph.client.inputs import Inputs, gathered
from kernelgraph.client.remote import Remote

if TYPE_CHECKING:
    import pandas

_REFUSALS_SHOWN = 5
_DTYPES = {
    str: "string",
    int: "Int64",
    float: "float64",
    bool: "boolean",
    datetime: "datetime64[ms, UTC]",
}


class Result(TypedDict):
    """One measured figure."""

    name: str  # the operation, such as softmax
    value: float
    unit: str
    parameters: NotRequired[Mapping[str, object]]
    implementation: NotRequired[str]
    better: NotRequired[Literal["higher", "lower"]]
    flops: NotRequired[float]
    bytes: NotRequired[float]


class RunFilters(TypedDict, total=False):
    project: str
    operation: str
    gpu: str
    source: str
    branch: str


Path: TypeAlias = str | os.PathLike[str]
Results: TypeAlias = Result | Path | Iterable[Result | Path]


class Refused(Invalid):
    """Some of the results could not be read. `reply` says what became of the others."""

    def __init__(self, reply: Problems) -> None:
        lines = [line for each in reply["refusals"][:_REFUSALS_SHOWN] for line in each["lines"]]
        super().__init__("\n".join(lines))
        self.reply = reply


class Client:
    """Talks to a kernelgraph server. Any failure is an `ExpectedError` that names its cause.

    >>> client = Client("https://kernels.example.com")
    >>> client.record({"name": "softmax", "value": 12.5, "unit": "us"}, gpu="B200")["ranks"]
    """

    def __init__(self, url: str, token: str | None = None) -> None:
        """Without a token, it takes that of KERNELGRAPH_TOKEN. Reading and checking need none."""
        self._server = Remote(url, token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def record(
        self,
        results: Results,
        *,
        source: Path | Mapping[str, Path] | None = None,
        dry_run: bool = False,
        **flags: Unpack[ImportFlags],
    ) -> ImportReply:
        """Stores results or files, as `kernelgraph import` does, and gives that command's JSON.

        `source` is the code that was measured, or the code of each implementation by its name.
        Each other keyword is a flag of the command. It raises `Refused` where that would exit 1.
        """
        sources = source if isinstance(source, Mapping) else {"": source} if source else {}
        named = [(os.fspath(path), name or None) for name, path in sources.items()]
        with _inputs(results, named) as inputs:
            upload = inputs.upload(git.about_commit(flags) | {"dry_run": dry_run})
            reply = inputs.in_import(self._server.import_files(upload))
        if reply["refusalCount"]:
            raise Refused(reply)
        return reply

    def check(self, results: Results, **flags: Unpack[CheckFlags]) -> CheckReply:
        """Judges results or files, as `kernelgraph check` does, and gives that command's JSON.

        Give `against_branch` or `against`. A regression raises nothing, so read `passed`.
        """
        with _inputs(results, []) as inputs:
            upload = inputs.upload(git.about_commit(flags))
            reply = inputs.in_check(self._server.check_files(upload))
        if reply["refusalCount"]:
            raise Refused(reply)
        return reply

    def compare(self, project: str, base: str, head: str) -> CheckReply:
        """Judges one recorded commit against another. Each is a tag, a branch or a hash."""
        return history.compare(self._server, project, base, head, (), ())

    def undo(self, import_id: str, reason: str | None = None, *, reinstate: bool = False) -> Json:
        """Retracts the runs that an import created, or brings them back."""
        return queries.undo(self._server, import_id, reason, reinstate=reinstate)

    def resolve(
        self,
        operation: str,
        *,
        gpu: str,
        dtype: str | None = None,
        axes: Mapping[str, int] | None = None,
        license: str | None = None,
        source_available: bool = False,
    ) -> Json:
        """The best known kernels for a shape, in `exact` and `near`, with any `problems`."""
        return queries.resolve(self._server, operation, gpu, dtype, axes, license, source_available)

    def runs(self, **filters: Unpack[RunFilters]) -> "pandas.DataFrame":
        """A row for each run, with the columns of `kernelgraph export`. It needs pandas."""
        try:
            pandas = import_module("pandas")
        except ImportError:
            raise Invalid("`runs` gives a DataFrame, so it needs: pip install pandas") from None
        wanted = {name: str(value) for name, value in filters.items() if value is not None}
        with self._server.table(wanted) as table:
            rows = [row for chunk in table.chunks for row in chunk]
        # As objects first, or a column with an empty cell would round its integers to floats.
        frame = pandas.DataFrame(rows, columns=list(table.columns), dtype=object)
        return frame.astype({name: _DTYPES[kind] for name, kind in table.columns.items()})

    def query(self, document: str, /, **variables: Any) -> Json:
        """The `data` of a GraphQL query or mutation."""
        return self._server.data(document, **variables)


@contextmanager
def _inputs(results: Results, sources: list[tuple[str, str | None]]) -> Iterator[Inputs]:
    is_one = isinstance(results, str | os.PathLike | Mapping)
    given: list[Any] = [results] if is_one else list(results)  # type: ignore[arg-type]
    paths = [os.fspath(each) for each in given if not isinstance(each, Mapping)]
    with gathered(paths, sources) as inputs:
        if typed := [dict(each) for each in given if isinstance(each, Mapping)]:
            inputs.add_content("results", json.dumps(typed, default=_plain).encode())
        yield inputs


def _plain(value: Any) -> object:
    """NumPy's and PyTorch's numbers have `item`. A dtype or a device goes by its name."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    return value.item() if hasattr(value, "item") else str(value)
