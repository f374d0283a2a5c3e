"""Synonyms for GPU kernel terms, and the splitting of text into canonical search words."""

import re
from collections.abc import Iterator, Mapping, Sequence

Phrase = tuple[str, ...]
_LONGEST_PHRASE = 4
DTYPES = {
    "bf16": ("bfloat16", "bfloat"),
    "fp16": ("float16", "f16", "half"),
    "fp32": ("float32", "f32"),
    "fp64": ("float64", "f64"),
    "fp8": ("float8", "f8"),
    "fp6": ("float6",),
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
    "add": ("addition",),
    "attention": ("attn",),
    "backward": ("bwd",),
    "batchnorm": ("batch norm", "batch normalization"),
    "conv": ("convolution",),
    "conv1d": ("1d conv", "1d convolution"),
    "conv2d": ("2d conv", "2d convolution"),
    "crossentropy": ("cross entropy",),
    "decode": ("decoding",),
    "embedding": ("embed", "embeddings"),
    "ffn": ("feed forward", "feedforward"),
    "forward": ("fwd",),
    "gdn": ("gated deltanet", "gated delta net", "gated delta rule"),
    "gemm": ("matmul", "mat mul", "mm", "matrix multiply", "matrix multiplication"),
    "gemv": ("matvec",),
    "gqa": ("grouped query",),
    "grayscale": ("greyscale",),
    "groupnorm": ("group norm", "group normalization"),
    "layernorm": ("layer norm", "layer normalization"),
    "mla": ("multi latent", "multi head latent"),
    "moe": ("mixture of experts",),
    "norm": ("normalization", "normalisation"),
    "prefixsum": ("prefix sum", "cumsum"),
    "projection": ("proj",),
    "quantization": ("quant", "quantize", "quantisation"),
    "rmsnorm": ("rms norm", "rms normalization"),
    "rope": ("rotary",),
    "sampling": ("sampler",),
    "topk": ("top k",),
}
CANONICAL = {
    tuple(spelling.split()): word
    for word, spellings in _SPELLINGS.items()
    for spelling in (word, *spellings)
}
CANONICAL_WORDS = frozenset(spelling[0] for spelling in CANONICAL if len(spelling) == 1)
# A search for `fp4` or `fp8` also finds the variants of that type.
_DTYPE_FAMILIES = {"nvfp4": "fp4", "mxfp4": "fp4", "mxfp8": "fp8"}
FILLER = frozenset(
    {"a", "an", "and", "at", "for", "in", "of", "on", "the", "to", "using", "with"}
    | {"best", "fastest", "gpu", "kernel", "kernels", "nvidia"}
    | {"is", "what", "which"}
)


def pieces(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def words(text: str) -> list[str]:
    """Splits text into canonical words: `RMS norm` and `rms_norm` both become `rmsnorm`."""
    return [CANONICAL.get(each, each[0]) for each in phrases(pieces(text), CANONICAL)]


def phrases(parts: Sequence[str], known: Mapping[Phrase, object]) -> Iterator[Phrase]:
    """Splits words into the longest phrases that are known, and the single words between those."""
    start = 0
    while start < len(parts):
        longer = (tuple(parts[start : start + n]) for n in range(_LONGEST_PHRASE, 1, -1))
        yield (phrase := next(filter(known.__contains__, longer), (parts[start],)))
        start += len(phrase)


def dtypes_in(text: str) -> set[str]:
    """Returns the data types that the text mentions: `float8_e4m3fn` gives `fp8`."""
    named = {word for word in words(text) if word in DTYPES}
    return named | {_DTYPE_FAMILIES[word] for word in named if word in _DTYPE_FAMILIES}


def is_size(word: str) -> bool:
    return re.fullmatch(r"[a-z]{0,5}\d+", word) is not None
