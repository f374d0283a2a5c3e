"""What every reader gives back, and what it may draw on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from catalog.batch import Item, Place, Refusal
from catalog.errors import ExpectedError, Invalid
from catalog.records import Environment, Protocol, Stored
from catalog.runs import Run
from sources.files import File


@dataclass(frozen=True)
class NotRead:
    """A row of a table that is not ours."""

    table: str


Found = Item | Refusal | NotRead


@dataclass
class Reading:
    """One command's pass over its files."""

    _shared: dict[str, list[tuple[Any, Any]]] = field(default_factory=dict)

    def shared(self, kind: type[Stored[Any]], data: Any, digest: str) -> Any:
        """Thousands of runs bring the same few protocols and environments: each is hashed once."""
        seen = self._shared.setdefault(digest, [])
        record = next((record for known, record in seen if known == data), None)
        if record is None:
            record = kind.parse(data)
            if record.id == digest:
                seen[:] = [(data, record)]
        return record


@dataclass(frozen=True)
class Format:
    name: str
    description: str
    recognises: Callable[[File], bool]
    read: Callable[[File, Reading], Iterator[Found]]


def guarded(place: Place, found: Iterable[Found], *, is_run: bool = False) -> list[Found]:
    """All that one record gives, or its refusal alone. `found` is lazy, and may raise."""
    try:
        return list(found)
    except ExpectedError as error:
        return [Refusal(place, str(error), error.field, is_run)]


def within(name: str, parse: Callable[[], Any]) -> Any:
    """Puts the part of a record that an error came from before the field that it names."""
    try:
        return parse()
    except Invalid as error:
        joint = "." if error.field else ": "
        raise Invalid(f"{name}{joint}{error}", field=[name, *error.field]) from None


def run_with_setting(
    place: Place, page: dict[str, Any], reading: Reading, **facts: Any
) -> Iterator[Item]:
    """A `{run, protocol, environment}`, of which the last two may be stored already."""
    run: Run = within("run", lambda: Run.parse(page.get("run"), **facts))
    for name, kind in (("protocol", Protocol), ("environment", Environment)):
        if name in page:
            stated = getattr(run, name)
            record = within(name, lambda: reading.shared(kind, page[name], stated))  # noqa: B023
            if record.id != stated:
                raise Invalid(
                    f"run.spec.{name}Digest: the run states {stated}, but the {name} "
                    f"given with it is {record.id}",
                    field=["run", "spec", f"{name}Digest"],
                )
            yield Item(place, record)
    yield Item(place, run)
