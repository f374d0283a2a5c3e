"""Recognises the format of each file by its content, and then reads the files in order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from kernelgraph.catalog.common.errors import ExpectedError, Invalid
from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.publishing.batch import Item, Note, NotRead, Refusal
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.sources import flags
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats import BY_NAME, COMPANIONS, FORMATS
from kernelgraph.sources.formats.table.shapes.finding import is_code_or_prose
from kernelgraph.sources.reading import AlreadyStored, Format, Found, Hints, Needs, Reading
from kernelgraph.sources.refusals import Unclear, as_expected

_BYTES_A_RUN, _BYTES_A_REFUSAL = 10_000, 1000


class _NoFormat(Invalid):
    def __init__(self) -> None:
        super().__init__("is in no format that kernelgraph reads. It reads:")


@dataclass(frozen=True)
class Recognised:
    """The files of one command, ready to be read."""

    hints: Hints
    files: Sequence[tuple[Format, File]]
    unrecognised: Sequence[Refusal | NotRead]

    @property
    def needs(self) -> Needs:
        """How much of what is stored `read` will look at."""
        return max((format.needs for format, _ in self.files), default=Needs.NOTHING)

    def read(self, known: AlreadyStored, *, to_keep: bool = False) -> Iterator[Found]:
        """Reads lazily. A file that fails as a whole is refused, and the others are still read.

        With `to_keep` the caller holds every run, so those count towards the file's memory.
        """
        yield from self.unrecognised
        reading = Reading(self.hints, known)
        for format, file in self.files:
            try:
                yield from _within_limits(file, _read(format, file, reading), to_keep)
            except (ExpectedError, OSError) as error:
                yield _refusal(file, error)
            except ValidationError as error:
                yield _refusal(file, as_expected(error))
            file.drop_parsed()

    def first_unclear(self) -> Refusal | None:
        """The first refusal with questions. Readers ask before their first run, so it is quick."""
        reading = Reading(self.hints)
        for format, file in self.files:
            try:
                next(filter(_is_run, _read(format, file, reading)), None)
            except Unclear as error:
                return _refusal(file, error)
            except (ExpectedError, OSError, ValidationError):
                continue  # The import itself reports these.
            finally:
                file.drop_parsed()
        return None


def _is_run(found: Found) -> bool:
    return isinstance(found, Item) and isinstance(found.document, Run)


def _within_limits(file: File, found: Iterator[Found], to_keep: bool) -> Iterator[Found]:
    limits, runs, others = file.limits, 0, 0
    for each in found:
        runs += _is_run(each)
        others += not isinstance(each, Item | Note)
        if runs + others > limits.most_parts:
            raise limits.too_many("records")
        if to_keep and runs * _BYTES_A_RUN + others * _BYTES_A_REFUSAL > limits.most_memory:
            raise limits.over_memory("records, all kept at once by a check or a dry run,")
        yield each


def _read(format: Format, file: File, reading: Reading) -> Iterator[Found]:
    yield from flags.unused(format, reading.hints)
    environments = set[str]()
    for found in format.read(file, reading):
        if isinstance(found, Item):
            reading.remember(document := found.document)
            if isinstance(document, Environment) and document.id not in environments:
                environments.add(document.id)
                yield from flags.overruled(format, file, document, reading.hints)
            elif isinstance(document, Run):
                yield from flags.other_way(file, document, reading.hints)
        yield found


def recognise_all(files: Iterable[File], hints: Hints | None = None) -> Recognised:
    """This reads from the disk, so async code should call it in a thread."""
    hints = hints or Hints()
    recognised: list[tuple[Format, File]] = []
    unrecognised: list[Refusal | NotRead] = []
    for file in files:
        file.stated = hints.of_tables
        try:
            recognised.append((_format_of(file, hints), file))
        except (ExpectedError, OSError) as error:
            unrecognised.append(NotRead("other files") if file.optional else _refusal(file, error))
        file.drop_parsed()
    recognised.sort(key=lambda pair: FORMATS.index(pair[0]))
    return Recognised(hints, recognised, unrecognised)


def _format_of(file: File, hints: Hints) -> Format:
    for format in COMPANIONS if hints.format else FORMATS:
        is_table = any(getattr(hints, name) for name in format.is_table_with)
        if not (
            is_table or (format.is_table_with and is_code_or_prose(file))
        ) and format.recognises(file):
            return format
    if hints.format:
        return BY_NAME[hints.format]
    raise _NoFormat


def _refusal(file: File, error: Exception) -> Refusal:
    cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
    formats = FORMATS if isinstance(error, _NoFormat) else ()
    return Refusal(
        file.place,
        cut(cause, LONGEST_TEXT),
        choices=tuple(f"{format.name}: {format.description}" for format in formats),
        questions=error.questions if isinstance(error, Unclear) else (),
    )
