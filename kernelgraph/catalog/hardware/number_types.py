"""The types that GPUs compute in, under the names that frameworks and harnesses give them."""

import re

# Each type has its bits, and the words that name it.
_TYPES = {
    "fp64": (64, "fp64|float64|f64|double"),
    "fp32": (32, "fp32|float32|f32|tf32|float"),
    "bf16": (16, "bf16|bfloat16"),
    "fp16": (16, "fp16|float16|f16|half"),
    "fp8": (8, r"(mx)?fp8|float8|f8|f?e4m3\w*|f?e5m2\w*"),
    "fp6": (6, "(mx)?fp6|float6|f?e2m3|f?e3m2"),
    "fp4": (4, "(nv|mx)?fp4|float4|f?e2m1"),
    "int8": (8, "u?int8|[isu]8"),
    "int4": (4, "u?int4|[isu]4"),
}
_WORD = re.compile("|".join(f"(?P<{name}>{words})" for name, (_, words) in _TYPES.items()))
# These are types too, but of no known peak: wide integers, single bits, complex numbers and more.
_OTHER = re.compile(r"u?int\d*|[isu](1|2|16|32|64|128)|b1|bool|long|nf4|c(f|bf|tf)?(16|32|64|128)")
_COMPLEX = re.compile(r"complex\d*|cfloat|cdouble")
_VARIANTS = {"nvfp4": "fp4", "mxfp4": "fp4", "mxfp6": "fp6", "mxfp8": "fp8", "tf32": "fp32"}


def named_by(word: str) -> str | None:
    found = _WORD.fullmatch(word)
    return found.lastgroup if found else None


def named_in(text: str) -> set[str]:
    """`torch.float8_e4m3fn` gives `fp8`, and `f16:row` gives `fp16`."""
    return set(filter(None, map(named_by, re.findall(r"[a-z0-9]+", text.lower()))))


def precisely(types: frozenset[str], text: str) -> frozenset[str]:
    """Each type as the text has it, such as `nvfp4` for `fp4`."""
    joined = re.sub(r"(?<![a-z0-9])(nv|mx)[\s_-]fp", r"\1fp", text.lower())
    variants = {word for word in re.findall(r"[a-z0-9]+", joined) if _VARIANTS.get(word) in types}
    return types - {_VARIANTS[each] for each in variants} | variants


def may_be_same(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """Takes what `precisely` gives. `fp4` may be NVFP4 or MXFP4, but plain `fp8` is not MXFP8."""

    def is_among(type: str, others: frozenset[str]) -> bool:
        return type in others or any(
            _VARIANTS.get(variant) == plain != "fp8"
            for other in others
            for variant, plain in ((type, other), (other, type))
        )

    return all(is_among(a, theirs) for a in ours) and all(is_among(b, ours) for b in theirs)


def names_another(text: str) -> bool:
    """Whether it names a type that is not listed here, as `b1:row` and `complex<float>` do."""
    words = re.findall(r"[a-z0-9]+", text.lower())
    is_other = any(map(_OTHER.fullmatch, words)) and not named_in(text)
    return is_other or any(map(_COMPLEX.fullmatch, words))


def bytes_of(dtype: str) -> float | None:
    """The size of one element of a tensor. None for any other type, such as an index's."""
    named = named_in(dtype)
    if len(named) != 1:
        return None
    return _TYPES[named.pop()][0] / 8 * (2 if dtype.endswith("_x2") else 1)
