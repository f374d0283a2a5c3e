"""The formats that we read, and recognising one by a file's content."""

from collections.abc import Iterator

from catalog.batch import Refusal
from catalog.errors import ExpectedError, Invalid
from sources import export, manifests
from sources.files import File
from sources.reading import Format, Found, Reading

# A file has the first format that recognises it, and files are read in this order.
FORMATS = (export.FORMAT, manifests.FORMAT)


def recognise(file: File) -> Format:
    for format in FORMATS:
        if format.recognises(file):
            return format
    known = "".join(f"\n  {format.name}: {format.description}" for format in FORMATS)
    raise Invalid(f"is in no format that kernelgraph reads. It reads:{known}")


def read_all(files: list[File], reading: Reading) -> Iterator[Found]:
    """A file that fails as a whole is refused by name, and the others are still read."""
    recognised = []
    for file in files:
        try:
            recognised.append((recognise(file), file))
        except (ExpectedError, OSError) as error:
            yield _refusal(file, error)
    for format, file in sorted(recognised, key=lambda pair: FORMATS.index(pair[0])):
        try:
            yield from format.read(file, reading)
        except (ExpectedError, OSError) as error:
            yield _refusal(file, error)


def _refusal(file: File, error: Exception) -> Refusal:
    cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
    return Refusal(file.place, cause)
