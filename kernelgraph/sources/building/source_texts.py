"""The source text that comes beside a harness's results."""

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.batch import Item, Note, Place
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.sources.reading import Found


def beside_results(place: Place, text: str, *, is_part: bool = False) -> Found:
    """A text that cannot be kept is only a warning, since its results stand without it."""
    try:
        return Item(place, SourceText.of(text), is_part=is_part)
    except Invalid as error:
        return Note(f"{place} is not kept: {error}.")
