"""The English words by which a column is known for a metric, a shape or a verdict."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# One of these, anywhere in a heading, shows that the column is a ratio or an error.
_DERIVED = _set(
    """% acceleration accuracy atol correct correctness cossim efficiency gain improvement mae
    maxdiff mfu mse noise occupancy overhead pct percent percentage psnr rmse rtol snr sqnr stddev
    stdev utilisation utilization versus vs"""
)
# These show it even when they are joined to another word, as in `GPUSpeedup` and `relerr`.
_DERIVED_STEM = re.compile(r"speedup|slowdown|(ratio|err|errors?)[0-9]*$")
# These name a figure that goes beside a measurement. Kernels have them too, as `std::sort` does.
_SECONDARY = _set(
    """abs ai bytes ci cos cosine count cv date delta dev deviation diff difference eff energy
    faster high intensity iqr iterations iters low lower mad max maximum mem memory min minimum ok
    passed peak power q1 q3 rel relative repeats reps runs samples sd sigma sim similarity slower
    sol status std temperature timestamp trials upper util var variance watts"""
)
ROW_NUMBER = re.compile(
    r"#|no\.?|id|idx|index|row|run|rep|repeat|repetition|trial|unnamed: 0", re.IGNORECASE
)
_PERCENTILE = re.compile(r"[pq](?!50)[0-9]{2,3}")
STATISTICS = {
    "mean": "mean",
    "avg": "mean",
    "average": "mean",
    "median": "median",
    "p50": "median",
}
QUANTITIES = {
    **dict.fromkeys(_set("duration elapsed latency runtime time timing walltime"), "time"),
    **dict.fromkeys(_set("bandwidth bw gbps gbs tbps"), "bandwidth"),
    **dict.fromkeys(_set("flops throughput tput"), "rate"),
    "cycles": "cycles",
}
MEASURES = _set("flop ops perf performance result score speed value") | {
    *QUANTITIES,
    *STATISTICS,
}
# These add nothing that would tell one implementation from another.
FILLERS = _set(
    """achieved arithmetic byte call effective exec execution from in is iter kernel l1 l2 measured
    num of op per real run s standard to total usage used wall"""
)
SHAPES = _set(
    """batch batches block bs bsz cols columns context ctx d depth dim dims dimension dtype
    elements embed experts features group groups head heads height hidden input intermediate kv
    layout len length lengths matrix n num numel output precision problem q rank rows seq seqlen
    sequence shape size stages threads tile tokens topk vocab warps width"""
)
FRACTIONAL_SHAPES = _set("density dropout eps epsilon sparsity")
FRACTIONAL_HEADINGS = _set("min_p p scale top_p")
VERDICTS = _set("check correct correctness ok pass passed status success valid verified")
FAILED = _set("error fail failed false incorrect mismatch no oom timeout")  # below such a heading
# Each of these is one word in the names of kernels, though a part of it names a metric.
_PHRASE = re.compile(
    r"(?<![a-z])(reduce.overhead|low.latency|ms.deform|mem(ory)?.eff|(torch|numpy|cupy)\.[a-z]"
    r"|(constant|global|low|pinned|shared|texture|unified).mem|speed.up)"
)


def words_of(text: str) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower()
    return re.findall(r"[^\W_]+|%", _PHRASE.sub(lambda found: re.sub(r"[\W_]", "", found[0]), text))


def is_derived(word: str) -> bool:
    return word in _DERIVED or _DERIVED_STEM.search(word) is not None


def is_secondary(word: str) -> bool:
    return word in _SECONDARY or _PERCENTILE.fullmatch(word) is not None
