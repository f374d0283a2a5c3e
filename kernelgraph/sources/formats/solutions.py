"""FlashInfer-Bench and SOL-ExecBench solutions, which hold the code that a trace names."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import PlainValidator

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Note, Place
from kernelgraph.sources.building import source_texts
from kernelgraph.sources.reading import Format, Found, Needs, Reading
from kernelgraph.sources.refusals import each_entry
from kernelgraph.sources.rows import Row, Text

_ONLY_BY_DIGEST = Note(
    "The solutions' code is stored and exported, but is shown only for an implementation that "
    "states its digest, as the catalog's do. To give new traces their code, use --source."
)


def _untrimmed(value: object) -> str:
    """A row's other strings lose the spaces around them, which would change a digest."""
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {quoted(value)}")
    return value


class SolutionFile(Row):
    path: Text
    content: Annotated[str, PlainValidator(_untrimmed)] = ""


class _Spec(Row):
    entry_point: Text | None = None


class Solution(Row):
    name: Text
    definition: Text
    sources: list[SolutionFile]
    spec: _Spec = _Spec()

    def entry_file(self) -> SolutionFile:
        """The file that stands for the solution, as it does in the catalog."""
        path = (self.spec.entry_point or "").partition("::")[0]
        named = [each for each in self.sources if each.path == path] or self.sources
        if len(named) != 1:
            raise Invalid("spec.entry_point: does not say which of its files is the main one")
        return named[0]

    def whole(self) -> SolutionFile:
        """All its code as one file. The entry file is often only a binding beside the kernel."""
        files = [each for each in self.sources if each.content]
        if len(files) < 2:
            return self.entry_file()
        joined = "\n".join(
            f"{'#' if each.path.endswith('.py') else '//'} ==> {each.path} <==\n{each.content}"
            for each in sorted(files, key=lambda each: each.path)
        )
        suffix = PurePosixPath(self.entry_file().path).suffix
        return SolutionFile(path=f"{len(files)} files{suffix}", content=joined)


def _solution(place: Place, data: object, reading: Reading) -> Iterator[Found]:
    try:
        files = validated(Solution, data).sources
    except Invalid as error:
        yield Note(f"{place} is not kept: {error}.")  # The results beside it stand without it.
        return
    for index, file in enumerate(files):
        if file.content:
            yield source_texts.beside_results(
                place.at("sources", index), file.content, is_part=True
            )
    if not reading.hints.code:
        yield _ONLY_BY_DIGEST


FORMAT = Format(
    "solution",
    "the solution that a trace refers to",
    lambda file: file.has_keys("name", "definition", "sources"),
    lambda file, reading: each_entry(file.entries(), _solution, reading, is_run=False),
    needs=Needs.NOTHING,
)
