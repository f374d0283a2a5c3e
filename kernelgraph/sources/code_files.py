"""Reads the files that `import --source` names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelgraph.catalog.common.errors import ExpectedError, Invalid
from kernelgraph.catalog.common.limits import LONGEST_NAME, cut, over_limit
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Place, Refusal
from kernelgraph.catalog.publishing.uploads import InputFile
from kernelgraph.catalog.runs.manifests.implementation import SourceFile
from kernelgraph.catalog.runs.source_texts import MOST_BYTES, SourceText
from kernelgraph.sources.files.files import File
from kernelgraph.sources.files.limits import FileLimits
from kernelgraph.sources.formats import solutions


@dataclass(frozen=True)
class Given:
    """One file of code that the flag gave."""

    place: Place
    file_name: str
    text: SourceText
    implementation: str | None
    definition: str | None = None  # A solution is only for the traces of its own definition.
    entry: SourceText | None = None  # The catalog states the digest of a solution's entry file.
    # A folder's solution may be for traces that this command does not import.
    optional: bool = False

    @property
    def described(self) -> SourceFile:
        return SourceFile(
            content_digest=self.text.id,
            file_name=cut(self.file_name, LONGEST_NAME),
            size_bytes=len(self.text.text.encode()),
        )


def read_given(sources: Sequence[InputFile], limits: FileLimits) -> list[Given]:
    """A bad file stops the whole import, since runs that are stored without code never gain it."""
    given: list[Given] = []
    for each in sources:
        file = File(each.name, each.path, limits, each.optional)
        try:
            given += _read(file, each.implementation)
        except (ExpectedError, OSError) as error:
            cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
            raise Invalid(f"--source {file.name}: {cause}. Nothing was imported.") from None
    if any(each.optional for each in sources) and not any(each.optional for each in given):
        raise Invalid("--source: is a folder with no trace's solution in it.")
    return given


def _read(file: File, name: str | None) -> Iterator[Given]:
    if file.name.endswith(".json") and solutions.FORMAT.recognises(file):
        for entry in file.entries():
            if isinstance(entry, Refusal):
                raise Invalid(entry.cause)
            solution = validated(solutions.Solution, entry[1])
            whole, main = solution.whole(), solution.entry_file().content
            yield Given(
                place=entry[0],
                file_name=whole.path,
                text=SourceText.of(whole.content),
                implementation=name or solution.name,
                definition=solution.definition,
                entry=SourceText.of(main) if main else None,
                optional=file.optional,
            )
    elif not file.optional:
        yield Given(file.place, Path(file.name).name, _text_in(file.path), name)


def _text_in(path: Path) -> SourceText:
    with path.open("rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise Invalid(over_limit(max(path.stat().st_size, len(content)), "bytes", MOST_BYTES))
    try:
        return SourceText.of(content.decode())
    except UnicodeDecodeError as error:
        raise Invalid(f"is not UTF-8 text (at byte {error.start:,}). Save it as UTF-8") from None
