"""Synonyms for GPU kernel terms, and the splitting of text into canonical search words."""

import re

DTYPES = {
    "bf16": ("bfloat16", "bfloat"),
    "fp16": ("float16", "f16", "half"),
    "fp32": ("float32", "f32"),
    "fp64": ("float64", "f64"),
    "fp8": ("float8", "f8"),
    "fp4": ("float4",),
    "nvfp4": ("nv fp4",),
    "mxfp4": ("mx fp4",),
    "mxfp8": ("mx fp8",),
    "tf32": (),
    "int4": (),
    "int8": (),
    "int32": (),
    "int64": (),
    "uint8": (),
}
_SPELLINGS = {
    **DTYPES,
    "attention": ("attn",),
    "backward": ("bwd",),
    "batchnorm": ("batch norm", "batch normalization"),
    "conv": ("convolution",),
    "crossentropy": ("cross entropy",),
    "embedding": ("embed", "embeddings"),
    "ffn": ("feed forward", "feedforward"),
    "forward": ("fwd",),
    "gemm": ("matmul", "mat mul", "mm", "matrix multiply", "matrix multiplication"),
    "gemv": ("matvec",),
    "gqa": ("grouped query",),
    "groupnorm": ("group norm", "group normalization"),
    "layernorm": ("layer norm", "layer normalization"),
    "moe": ("mixture of experts",),
    "norm": ("normalization", "normalisation"),
    "prefixsum": ("prefix sum", "cumsum"),
    "projection": ("proj",),
    "rmsnorm": ("rms norm", "rms normalization"),
    "rope": ("rotary",),
    "topk": ("top k",),
}
CANONICAL = {
    tuple(spelling.split()): word
    for word, spellings in _SPELLINGS.items()
    for spelling in (word, *spellings)
}
CANONICAL_WORDS = frozenset(spelling[0] for spelling in CANONICAL if len(spelling) == 1)
_LONGEST = max(map(len, CANONICAL))
# A search for `fp4` or `fp8` also finds the variants of that type.
_DTYPE_FAMILIES = {"nvfp4": "fp4", "mxfp4": "fp4", "mxfp8": "fp8"}
FILLER = frozenset(
    {"a", "an", "and", "at", "for", "in", "of", "on", "the", "using", "with"}
    | {"best", "fastest", "gpu", "kernel", "kernels", "nvidia"}
    | {"is", "what", "which"}
)


def pieces(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def words(text: str) -> list[str]:
    """Splits text into canonical words: `RMS norm` and `rms_norm` both become `rmsnorm`."""
    parts, found, start = pieces(text), [], 0
    while start < len(parts):
        size = next(
            (n for n in range(_LONGEST, 1, -1) if tuple(parts[start : start + n]) in CANONICAL), 1
        )
        found.append(CANONICAL.get(tuple(parts[start : start + size]), parts[start]))
        start += size
    return found


def dtypes_in(text: str) -> set[str]:
    """Returns the data types that the text mentions: `float8_e4m3fn` gives `fp8`."""
    named = {word for word in words(text) if word in DTYPES}
    return named | {_DTYPE_FAMILIES[word] for word in named if word in _DTYPE_FAMILIES}
