"""What an operation's name says: what it computes, in which types, and with which sizes."""

import re
from functools import lru_cache
from typing import NamedTuple

from kernelgraph.catalog.common.garbage import untrack
from kernelgraph.catalog.finding.search import vocabulary
from kernelgraph.catalog.hardware import number_types

_SIZE = re.compile(r"([a-z]{0,2})(\d{1,15})")
_SAYS_NOTHING = vocabulary.FILLER | {"bench", "benchmark", "forward", "performance"}
_ADDS = {"add", "residual"}


class Gist(NamedTuple):
    """`gemm_fp8_n128_k2048` has the word `gemm`, the type `fp8` and two sizes, `n` and `k`."""

    words: tuple[str, ...]
    types: frozenset[str]
    sizes: frozenset[tuple[str, int]]
    key: str  # Names with one key may be those of one operation.

    @property
    def is_norm(self) -> bool:
        """Whether it is a norm over the rows of a matrix, perhaps after adding a residual."""
        is_last = self.words[-1:] in (("rmsnorm",), ("layernorm",))
        return is_last and set(self.words[:-1]) <= {"fused", *_ADDS}

    @property
    def adds_residual(self) -> bool:
        return self.is_norm and not _ADDS.isdisjoint(self.words)


@lru_cache(16_384)
def gist_of(name: str) -> Gist:
    words, types, sizes = [], set(), set()
    for word in vocabulary.words(name):
        if type := number_types.named_by(word):
            types.add(type)
        elif size := _SIZE.fullmatch(word):
            sizes.add((size[1], int(size[2])))
        elif word not in _SAYS_NOTHING:
            words.append(word)
    # Other punctuation may carry a meaning: `fill<int>` is not `fill<int*>`.
    key = " ".join(words) if words and re.fullmatch(r"[\w\s-]+", name) else name.casefold()
    return untrack(Gist(tuple(words), frozenset(types), frozenset(sizes), key))
