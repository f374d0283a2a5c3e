"""The `{run, protocol, environment}` of a run's page, which exports and bundles also hold."""

from collections.abc import Iterator, Mapping

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.batch import Item, Place
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.sources.reading import Reading
from kernelgraph.sources.refusals import in_field


def read_run_page(
    place: Place,
    page: Mapping[str, object],
    reading: Reading,
    facts: Mapping[str, object] | None = None,
    *,
    limited: bool = True,
) -> Iterator[Item]:
    """Yields the run last. A page may leave out a protocol or environment that is stored."""
    with in_field("run"):
        run = Run.parse(page.get("run"), limited=limited, **facts or {})
    parts = (("protocol", Protocol, run.protocol), ("environment", Environment, run.environment))
    for name, kind, stated in parts:
        if name in page:
            with in_field(name):
                document = reading.parse_once(kind, page[name], stated, limited=limited)
            if document.id != stated:
                raise Invalid(
                    f"run.spec.{name}Digest: the run states {stated}, but the {name} "
                    f"given with it is {document.id}",
                    field=["run", "spec", f"{name}Digest"],
                )
            yield Item(place, document)
    yield Item(place, run)
