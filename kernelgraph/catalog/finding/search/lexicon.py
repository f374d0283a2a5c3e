"""All that a search can name."""

from dataclasses import dataclass

from kernelgraph.catalog.finding.search import vocabulary
from kernelgraph.catalog.finding.search.index import Index
from kernelgraph.catalog.finding.search.names import Names
from kernelgraph.catalog.finding.search.query import likely
from kernelgraph.catalog.hardware import gpus

ARCHITECTURES = {
    **{each.architecture.replace("_", ""): {each.architecture} for each in gpus.GPUS},
    "ampere": {"sm_80", "sm_86"},
    "hopper": {"sm_90"},
    "blackwell": {"sm_100", "sm_103", "sm_120", "sm_121"},
}


@dataclass(frozen=True)
class Lexicon:
    operations: Index
    gpus: Names
    sources: Names
    projects: Names

    def gpus_named(self, name: str) -> list[str]:
        """Those that have runs. An architecture, such as `sm_90` or `hopper`, names all its own."""
        if designs := ARCHITECTURES.get(name.lower().replace("_", "")):
            found = ((product, gpus.find(product)) for product in self.gpus.by_key)
            return [product for product, gpu in found if gpu and gpu.architecture in designs]
        return [product for product in self.gpus.by_key if gpus.matches(name, product)]


def likely_gpus(name: str, lexicon: Lexicon) -> list[str]:
    products = lexicon.gpus.by_key
    words = {word for product in products for word in vocabulary.pieces(product)}
    models = sorted(word.upper() for word in words if not word.isalpha() and not word.isdigit())
    return [
        each
        for word in vocabulary.pieces(name)[:3]
        if not word.isalpha()
        for each in likely(word, models)[:1]
    ]
