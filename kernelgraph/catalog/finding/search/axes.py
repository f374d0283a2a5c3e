"""Finds an axis that was asked for among an operation's own, whatever either calls it."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from kernelgraph.catalog.runs.manifests.base import SAFE_INTEGER

# Each meaning has the names that it goes by. Underscores do not count.
_NAMES = {
    "batch": "batch_size batch bs bsz num_seqs num_sequences num_requests",
    "seq": "seq_len seq sequence_length",
    "q_len": "q_len qo_len query_len seq_len_q q_seq_len",
    "kv_len": "kv_len kv_seq_len seq_len_kv seq_len_k context_len context_length ctx_len",
    "tokens": "num_tokens tokens n_tokens total_tokens total_q total_seq_len batch_seq_len rows",
    "heads": "num_qo_heads num_heads n_heads heads num_attention_heads num_q_heads q_heads",
    "kv_heads": "num_kv_heads n_kv_heads kv_heads num_key_value_heads num_heads_kv num_heads_k",
    "head_dim": "head_dim head_size d_head attention_head_dim",
    "hidden": "hidden_size hidden hidden_dim d_model d_hidden model_dim",
    "intermediate": "intermediate_size intermediate moe_intermediate_size ffn_dim d_ff d_expert",
    "experts": "num_experts experts n_experts n_routed_experts",
    "top_k": "top_k num_experts_per_tok n_experts_per_token experts_per_token",
    "vocab": "vocab_size vocab",
    "lora_rank": "kv_lora_rank head_dim_ckv",
    "rope_dim": "qk_rope_head_dim head_dim_kpe",
    "kernel": "kernel_size conv_kernel_size",
    # These have no other name, but other axes are worked out from them.
    "offsets": "len_indptr len_cu_seqlens",
    "pages": "num_kv_indices",
    "page": "page_size",
    "kv_tokens": "total_kv",
}
_NORM = "m=tokens n=hidden h=hidden d=hidden dim=hidden cols=hidden columns=hidden"
# What these names mean depends on the kind of operation.
_NAMES_BY_KIND = {
    "attention": "sq=q_len prefill=kv_len block_size=page",
    "conv1d": "b=batch s=seq d=hidden dim=hidden w=kernel width=kernel",
    "conv2d": "channels=channels in_channels=channels",
    "crossentropy": "b=batch t=seq bt=tokens v=vocab",
    "gdn": "b=batch t=seq h=heads",
    "gemm": "m=tokens n=n k=k g=g l=batch batch_count=batch out_features=n in_features=k groups=g "
    "num_groups=g",
    "layernorm": _NORM,
    "moe": "t=tokens e=experts h=hidden",
    "rmsnorm": _NORM,
    "rope": "h=hidden t=seq",
    "softmax": "m=tokens n=hidden cols=hidden columns=hidden",
}
# People mean these when they ask. A harness may not: one calls a MoE's top-k `k`.
_ASKED_BY_KIND = {
    "attention": "b=batch h=heads s=seq d=head_dim",
    "moe": "m=tokens n=intermediate k=hidden",
}
_MEANINGS = {
    name.replace("_", ""): meaning for meaning, names in _NAMES.items() for name in names.split()
}
USUAL_NAMES = frozenset(name for names in _NAMES.values() for name in names.split())
# With such an axis beside it, a batch is not a number of tokens.
_LENGTH = re.compile(r"seq|len|token|time|frames|height")


class Way(NamedTuple):
    """How to get an axis from those of a case."""

    formula: str
    needs: tuple[str, ...]
    compute: Callable[..., float] = int

    def value_in(self, case: Mapping[str, int]) -> int | None:
        try:
            value = round(self.compute(*map(case.__getitem__, self.needs)))
        except (KeyError, ZeroDivisionError):
            return None
        return value if abs(value) <= SAFE_INTEGER else None


_BATCH = Way("{} - 1", ("offsets",), lambda offsets: offsets - 1)
_KV_LEN = (
    Way("{} × {} / {}", ("pages", "page", "batch"), lambda n, size, batch: n * size / batch),
    Way("{} × {} / ({} - 1)", ("pages", "page", "offsets"), lambda n, size, o: n * size / (o - 1)),
    Way("{} / ({} - 1)", ("kv_tokens", "offsets"), lambda n, offsets: n / (offsets - 1)),
)
_Q_LEN = Way("{} / ({} - 1)", ("tokens", "offsets"), lambda n, offsets: n / (offsets - 1))
_ONE_TOKEN = Way("the one token of a decode", (), lambda: 1)


def _as(meaning: str) -> Way:
    return Way("{}", (meaning,))


@lru_cache(256)
def _meanings(kinds: frozenset[str], *, asked: bool) -> dict[str, str]:
    tables = (_NAMES_BY_KIND, _ASKED_BY_KIND) if asked else (_NAMES_BY_KIND,)
    pairs = " ".join(
        table.get(kind, "") for table in tables for kind in sorted(kinds, reverse=True)
    )
    return _MEANINGS | {n.replace("_", ""): it for n, it in re.findall(r"(\w+)=(\w+)", pairs)}


def _meaning(name: str, meanings: Mapping[str, str]) -> str:
    return meanings.get(plain := name.replace("_", ""), plain)


class Axes:
    """The axes of one operation. `words` are those of its name, and `in_name` its sizes there."""

    def __init__(
        self, names: Collection[str], words: Collection[str], in_name: Collection[str]
    ) -> None:
        self._names, self._words = names, words
        kinds = frozenset(_NAMES_BY_KIND.keys() & words)
        self._asked, self._stored = (_meanings(kinds, asked=each) for each in (True, False))
        found = defaultdict(list)
        for name in names:
            found[_meaning(name, self._stored)].append(name)
        self._by_meaning = {self._stored[name]: name for name in in_name if name in self._stored}
        self._by_meaning |= {meaning: own[0] for meaning, own in found.items() if len(own) == 1}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def meaning_of(self, name: str) -> str:
        """Of a name that was asked for."""
        return _meaning(name, self._asked)

    def way_to(self, name: str) -> Way | None:
        if name in self._names:
            return Way(name, (name,))
        for way in self._ways_to(self.meaning_of(name)):
            if all(each in self._by_meaning for each in way.needs):
                needs = tuple(self._by_meaning[each] for each in way.needs)
                return Way(way.formula.format(*needs), needs, way.compute)
        return None

    def _ways_to(self, meaning: str) -> Iterator[Way]:
        """The first that the operation has the axes for counts."""
        is_decode = "decode" in self._words
        yield _as(meaning)
        # An attention's work depends on how its tokens are split into sequences.
        is_per_token = "attention" not in self._words
        match meaning:
            case "batch":
                yield _BATCH
                yield from self._alone("tokens", "seq") if is_per_token else ()
            case "tokens":
                yield from (Way("{} × {}", ("batch", n), operator.mul) for n in ("seq", "q_len"))
                yield from [_as("batch")] if is_decode else self._alone("batch", "seq")
            case "kv_tokens":
                yield Way("{} × {}", ("pages", "page"), operator.mul)
            case "kv_len":
                yield from _KV_LEN
            case "seq" | "q_len":
                yield from (_as("q_len"), _as("seq"), _Q_LEN)
                yield from self._alone("tokens") if is_per_token else ()
                yield from [_ONE_TOKEN] if is_decode else ()

    def _alone(self, *meanings: str) -> Iterator[Way]:
        """Each of these that is the operation's only measure of its tokens."""
        lengths = [
            name
            for name in self._names
            if (meaning := _meaning(name, self._stored)) in ("batch", "seq", "tokens")
            or (_LENGTH.search(name) and meaning != "top_k")
        ]
        return (_as(each) for each in meanings if lengths == [self._by_meaning.get(each)])
