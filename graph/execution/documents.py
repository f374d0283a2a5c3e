"""The extension that keeps parsed and validated documents, with all that is worked out for them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cachetools import LRUCache
from graphql import DocumentNode
from strawberry.extensions import SchemaExtension

from graph.execution.plans import Plans
from graph.execution.shapes import Shape

_CAPACITY_BYTES = 32 << 20
# These are roughly what the syntax tree and the plans take in memory.
_BYTES_PER_CHARACTER, _BYTES_PER_FIELD = 300, 200


@dataclass
class Analysis:
    query: str
    valid: bool = False
    shapes: dict[int, tuple[Shape, ...]] = field(default_factory=dict)  # by id(operation node)
    field_count: int = 0
    plans: Plans = field(default_factory=Plans)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Document(DocumentNode):
    """A document that carries its analysis, so that the extensions and the executor share it."""

    analysis: Analysis


class Documents(LRUCache[str, Document]):
    def __init__(self) -> None:
        super().__init__(_CAPACITY_BYTES, _weigh)

    def wrap(self, query: str, parsed: DocumentNode) -> Document:
        document = Document(
            definitions=parsed.definitions, loc=parsed.loc, analysis=Analysis(query)
        )
        self.keep(document)
        return document

    def keep(self, document: Document) -> None:
        """Weighs a document anew. One that would push out too many others is not kept."""
        self.pop(document.analysis.query, None)
        if _weigh(document) <= _CAPACITY_BYTES // 4:
            self[document.analysis.query] = document


def _weigh(document: Document) -> int:
    analysis = document.analysis
    return _BYTES_PER_CHARACTER * len(analysis.query) + _BYTES_PER_FIELD * analysis.field_count


class CacheDocuments(SchemaExtension):
    """A document is validated once, so no validation rule may depend on who asks."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def on_parse(self) -> Iterator[None]:
        request = self.execution_context
        query = request.query or ""
        request.graphql_document = self._documents.get(query)
        yield
        if (parsed := request.graphql_document) and not isinstance(parsed, Document):
            request.graphql_document = self._documents.wrap(query, parsed)

    def on_validate(self) -> Iterator[None]:
        request, document = self.execution_context, self.execution_context.graphql_document
        assert isinstance(document, Document)
        if was_valid := document.analysis.valid:
            request.validation_rules = ()
        yield
        if not was_valid:
            document.analysis.valid = not request.pre_execution_errors
            self._documents.keep(document)
