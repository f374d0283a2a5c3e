"""Cuts the documents of an import into batches."""

from collections.abc import Iterable, Iterator

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText

# Storing this much takes a few times as long as a small write, which may have to wait for it.
SMALL_BYTES = 48_000
_TIMES_FOR_HISTORY = 3


def take_large(items: Iterator[Item], most_bytes: float) -> list[Item]:
    """A batch rewrites each series that it touches, so one of a project's past is made larger."""
    batch = take(items, most_bytes)
    last = batch[-1].document if batch else None
    if isinstance(last, Run) and last.commit and last.commit.quiet:
        batch += take(items, (_TIMES_FOR_HISTORY - 1) * most_bytes)
    return batch


def take(items: Iterator[Item], most_bytes: float) -> list[Item]:
    """The next batch. It keeps the documents that rows repeat, so that it can be cut again."""
    batch: list[Item] = []
    seen: set[int] = set()
    size = 0
    for item in items:
        batch.append(item)
        if id(document := item.document) not in seen:
            seen.add(id(document))
            size += _size(document)
            # Ending after a run keeps it with the documents before it, which it names.
            if size > most_bytes and (isinstance(document, Run) or size > 2 * most_bytes):
                break
    return batch


def _size(document: object) -> int:
    if isinstance(document, SourceText):
        return len(document.text)
    return len(document.manifest_json) if isinstance(document, ManifestDocument) else 200


def without_repeats(batch: Iterable[Item]) -> list[Item]:
    first: dict[int, Item] = {}
    for item in batch:
        first.setdefault(id(item.document), item)
    return list(first.values())
