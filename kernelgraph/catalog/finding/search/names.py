"""Finds projects, sources and GPUs in a search, by the names that are printed for them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.finding.search.vocabulary import pieces
from kernelgraph.catalog.hardware import gpus

_MOST_WORDS = 8


class Names:
    def __init__(self, by_key: Mapping[str, str]) -> None:
        """`by_key` has the name of each slug."""
        self.by_key = by_key
        self._exact, self._by_words = (
            defaultdict[str, list[str]](list),
            defaultdict[str, list[str]](list),
        )
        for key, name in by_key.items():
            for text in dict.fromkeys([key.casefold(), cut(name).strip().casefold()]):
                self._exact[text].append(key)
                self._by_words[" ".join(pieces(text))].append(key)
        self._by_words.pop("", None)

    def find(self, text: str) -> list[str]:
        """The keys that go by this name. Without an exact match, punctuation is ignored."""
        found = self._exact.get(text.strip().casefold()) or self._by_words.get(
            " ".join(pieces(text))
        )
        return list(dict.fromkeys(found or ()))

    def phrases(self, words: Sequence[str]) -> Iterator[slice]:
        """Each run of words that is a name, the longest first."""
        for size in range(min(len(words), _MOST_WORDS), 0, -1):
            for start in range(len(words) - size + 1):
                if " ".join(words[start : start + size]) in self._by_words:
                    yield slice(start, start + size)


def names_a_gpu(word: str, products: Iterable[str]) -> bool:
    """A known model counts even with no runs, so that the search can offer near misses."""
    if word.isalpha() or (word.isdigit() and len(word) != 4):  # 3090 may be a GPU, but 80 is not.
        return False
    return gpus.find(word) is not None or any(gpus.matches(word, each) for each in products)


def gpu_phrase(words: Sequence[str], at: int, products: Iterable[str]) -> slice:
    """The model at this place, with the words around it that any GPU of that model has."""
    model = words[at]
    known = [name for gpu in gpus.with_word(model) for name in gpu.names]
    stored = [product for product in products if gpus.matches(model, product)]
    belongs = {word for name in (*known, *stored) for word in pieces(name)}
    start, end = at, at + 1
    while start and words[start - 1] in belongs:
        start -= 1
    while end < len(words) and words[end] in belongs:
        end += 1
    return slice(start, end)
