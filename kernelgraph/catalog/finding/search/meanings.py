"""What the words of an operation's name say about the work that it does."""

from collections.abc import Collection, Iterator, Sequence

from kernelgraph.catalog.finding.search import vocabulary
from kernelgraph.catalog.finding.search.vocabulary import Phrase
from kernelgraph.catalog.hardware import number_types
from kernelgraph.catalog.runs.manifests.operation import Signature

# Each of these is a kind of work or a pass, so a search never leaves it out.
KINDS = frozenset(
    {"attention", "gqa", "mla", "gdn", "decode", "prefill", "backward", "gemm", "gemv", "moe"}
    | {"norm", "rmsnorm", "layernorm", "groupnorm", "batchnorm", "rope", "softmax", "sampling"}
    | {"conv", "conv1d", "conv2d", "quantization", "crossentropy", "prefixsum"}
    | {"swiglu", "geglu", "silu", "gelu"}
)
# Libraries have their own names for an operation. They are written in canonical words.
_USUAL_NAMES = {
    "add rmsnorm": "residual rmsnorm, add residual rmsnorm, residual add rmsnorm",
    "attention": "fa2, fa3, fa4, flash attention, flash attention 2, flash attention 3, "
    "flash attention 4, flashattention, fmha, sdpa, scaled dot product attention",
    "geglu": "gelu mul",
    "gemm": "linear",
    "grouped gemm": "group gemm",
    "kv cache update": "reshape cache",
    "linear attention": "linear attention",  # This is no GEMM.
    "mla": "flashmla, flash mla",
    "moe": "fused moe, fusedmoe, fused experts",
    "paged attention": "pagedattention",
    "per group": "per token group",
    "ragged": "varlen",
    "rope": "apply rope",
    "ssu": "selective state update",
    "swiglu": "silu mul",
}
_USUAL = {
    tuple(other.split()): tuple(name.split())
    for name, others in _USUAL_NAMES.items()
    for other in others.split(", ")
}
NEGATIONS = frozenset({"no", "non", "not", "without"})
STAGES = ("decode", "prefill")
_ATTENTION = frozenset({"gqa", "mla", "dsa"})
# In an ask, these say nothing of which operation is meant.
IDLE = frozenset({"efficient", "fast", "forward", "fused", "fusion", "optimized", "optimised"})
# These say who wrote an operation down, or which variant of its kind it is. Any other word of a
# name is taken for more work: a paged attention is an attention, but a dual GEMM is not a GEMM.
_ANY_KIND = (
    "activation, amd, bench, benchmark, cuda, custom, cutlass, gpumode, my, performance, plain, "
    "simple, test, torch, triton, trtllm"
)
_VARIANTS = {
    "attention": "attention, batch, causal, decode, gqa, kv cache, mixed, paged, precision, "
    "prefill, ragged, wrapper",
    "gdn": "k last",
    "gemm": "blockwise, groupwise, m contiguous, m masked, nn, nt, rowwise, tn, tt",
    "moe": "block scale, deepseek style, ds routing, expert computation, layer, per tensor scale, "
    "expert parallel execution, renorm, routed, weighted accumulation, weighted aggregation",
    "prefixsum": "inclusive",
    "rope": "application, cos sin cache, embedding, neox style, position",
    "sampling": "from probs",
}


def reworded(words: Sequence[str]) -> Iterator[tuple[Phrase, Phrase]]:
    """Each phrase that is no filler and no type, with the words by which it is looked for."""
    kept = [w for w in words if w not in vocabulary.FILLER and w not in vocabulary.DTYPES]
    return ((phrase, _USUAL.get(phrase, phrase)) for phrase in vocabulary.phrases(kept, _USUAL))


def subject(name: str) -> list[str]:
    """The words of a name, without those like `h4096`, `v2` and `bf16`."""
    return [
        word
        for _, words in reworded(vocabulary.words(name))
        for word in words
        if not (vocabulary.is_size(word) or number_types.named_by(word))
    ]


def implied(words: Collection[str]) -> set[str]:
    """`GQA paged decode` is an attention, though its name does not say so."""
    reads_a_cache = "kv" in words and any(each in words for each in STAGES)
    if not reads_a_cache and _ATTENTION.isdisjoint(words):
        return set()
    return {"attention", "kv", "cache"} if "paged" in words else {"attention"}


def work_in(subject: Sequence[str]) -> frozenset[str]:
    """The words of a subject that an ask must have, if it is to mean that operation."""
    kinds = _VARIANTS.keys() & {*subject, *implied(subject)}
    listed = ", ".join([_ANY_KIND, *IDLE, *(_VARIANTS[kind] for kind in kinds)])
    variants = dict.fromkeys(tuple(each.split()) for each in listed.split(", "))
    return frozenset(
        each[0] for each in vocabulary.phrases(subject, variants) if each not in variants
    )


def work_by_inputs(subject: Collection[str], signature: Signature) -> frozenset[str]:
    """A name may hide work that the inputs give away."""
    tensors = {each.name: each.tensor for each in signature.inputs if each.tensor}
    first = next(iter(tensors), "")
    hidden = {
        "add": "residual" in tensors and "residual" not in subject,
        # One that is given only positions makes the table of angles, and rotates nothing.
        "position": "rope" in subject and "position" in first,
    }
    return frozenset(word for word, is_done in hidden.items() if is_done)


def pass_in(name: str, text: str) -> str | None:
    """Whether a parameter says `forward`, `backward` or `full`, which is both."""
    words = vocabulary.words(name if text in ("true", "yes") else text)
    said = {"forward", "backward"}.intersection(words)
    if len(said) == 2 or (text in ("full", "both") and name in ("pass", "mode", "direction")):
        return "full"
    return next(iter(said), None)
