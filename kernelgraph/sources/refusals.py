"""Turns errors into refusals, so that one bad entry does not stop the rest of its file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import ValidationError

from kernelgraph.catalog.common.errors import ExpectedError, Invalid
from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.common.validation import explained
from kernelgraph.catalog.publishing.batch import Place, Refusal, Skipped
from kernelgraph.catalog.publishing.questions import BEFORE_QUESTIONS, Question
from kernelgraph.catalog.runs.manifests.paths import path_of
from kernelgraph.sources.reading import Found, Reading

T = TypeVar("T")
R = TypeVar("R")


class Unclear(Invalid):
    """Refuses the whole file, since its other rows would raise the same questions."""

    def __init__(self, *questions: Question, doubt: str | None = None) -> None:
        super().__init__(f"{doubt or 'does not say all that a run needs'}.{BEFORE_QUESTIONS}")
        self.questions = questions


def as_expected(error: ExpectedError | ValidationError) -> ExpectedError:
    """A manifest's model raises `ValidationError` when a file's value does not fit it."""
    return explained(error, path_of(error.title)) if isinstance(error, ValidationError) else error


def all_or_refusal(place: Place, found: Iterable[Found], *, is_run: bool = False) -> list[Found]:
    """Runs the generator of one entry. If it fails, a refusal replaces all that it yielded."""
    try:
        return list(found)
    except Unclear:
        raise
    except (ExpectedError, ValidationError) as raised:
        error = as_expected(raised)
        return [Refusal(place, cut(str(error), LONGEST_TEXT), error.field, is_run)]


def each_entry(
    entries: Iterable[tuple[Place, T] | Refusal | Skipped],
    read: Callable[[Place, T, Reading], Iterable[Found]],
    reading: Reading,
    *,
    is_run: bool = True,
) -> Iterator[Found]:
    """Reads each entry with the generator `read`, and refuses the bad ones one by one."""
    for entry in entries:
        if isinstance(entry, Refusal | Skipped):
            yield entry
        else:
            place, data = entry
            yield from all_or_refusal(place, read(place, data, reading), is_run=is_run)


def parsed(
    rows: Iterable[tuple[Place, T] | Refusal], parse: Callable[[T], R]
) -> Iterator[tuple[Place, R] | Refusal]:
    """For a reader whose runs depend on several rows. A row that fails is refused alone."""
    for row in rows:
        if isinstance(row, Refusal):
            yield row
            continue
        try:
            yield row[0], parse(row[1])
        except Invalid as error:
            yield Refusal(row[0], cut(str(error), LONGEST_TEXT), error.field, is_run=True)


@contextmanager
def in_field(*path: str) -> Iterator[None]:
    """Adds `path` to an error, so that `spec: ...` inside "run" is reported as `run.spec: ...`."""
    try:
        yield
    except ValidationError as error:
        raise explained(error, [cut(part) for part in path]) from None
    except Invalid as error:
        shown, joint = [cut(part) for part in path], "." if error.field else ": "
        raise Invalid(f"{'.'.join(shown)}{joint}{error}", field=[*shown, *error.field]) from None
