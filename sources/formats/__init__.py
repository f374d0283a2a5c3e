"""The formats that we read, and recognising one by a file's content."""

from collections.abc import Iterator

from catalog.batch import Item, Refusal
from catalog.errors import ExpectedError, Invalid
from sources.files import File
from sources.formats import (
    definitions,
    kernelbot,
    liger,
    manifests,
    nvbench,
    sol_leaderboard,
    table,
    traces,
)
from sources.formats.export import reading as export
from sources.reading import Format, Found, NotRead, Reading

# A file has the first format that recognises it. Files are read in this order too, so what names
# or defines something comes before what refers to it.
FORMATS = (
    export.FORMAT,
    manifests.FORMAT,
    definitions.FORMAT,
    definitions.SOLUTIONS,
    traces.FORMAT,
    kernelbot.BOARDS,
    kernelbot.RESULTS,
    kernelbot.SCORES,
    sol_leaderboard.FORMAT,
    nvbench.FORMAT,
    liger.FORMAT,
    table.FORMAT,
)
BY_NAME = {format.name: format for format in FORMATS} | {"triton": table.FORMAT}
# These only serve other files, so `--format` leaves them to recognition.
_COMPANIONS = (definitions.FORMAT, kernelbot.BOARDS)


def recognise(file: File, asked: str | None = None) -> Format:
    for format in _COMPANIONS if asked else FORMATS:
        if format.recognises(file):
            return format
    if asked:
        return BY_NAME[asked]
    known = "".join(f"\n  {format.name}: {format.description}" for format in FORMATS)
    raise Invalid(f"is in no format that kernelgraph reads. It reads:{known}")


def read_all(files: list[File], reading: Reading) -> Iterator[Found]:
    """A file that fails as a whole is refused by name, and the others are still read."""
    recognised = []
    for file in files:
        try:
            recognised.append((recognise(file, reading.hints.format), file))
        except (ExpectedError, OSError) as error:
            yield NotRead("other files") if file.optional else _refusal(file, error)
        file.release()
    for format, file in sorted(recognised, key=lambda pair: FORMATS.index(pair[0])):
        try:
            for found in format.read(file, reading):
                if isinstance(found, Item) and not found.count_once:
                    reading.remember(found.record)
                yield found
        except (ExpectedError, OSError) as error:
            yield _refusal(file, error)
        file.release()


def _refusal(file: File, error: Exception) -> Refusal:
    cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
    return Refusal(file.place, cause)
