"""Parses search text into words and filters. The text is never used as a regular expression."""

import re
from collections.abc import Collection

from kernelgraph.catalog.common.errors import LimitExceeded, quoted
from kernelgraph.catalog.finding.search import axes, meanings, plain_words, vocabulary
from kernelgraph.catalog.finding.search.lexicon import ARCHITECTURES, Lexicon, likely_gpus
from kernelgraph.catalog.finding.search.names import gpu_phrase, names_a_gpu
from kernelgraph.catalog.finding.search.query import Query, Range, likely, term

# Only these may be written with `=` too, since a workload may have a parameter such as `model`.
_WITH_EITHER_SIGN = ("gpu", "dtype", "family", "source", "project")
FILTERS = (*_WITH_EITHER_SIGN, "operation", "model", "tag", "license")
_ANY_CASE = ("gpu", "dtype", "family", "model", "tag")
LONGEST_TEXT = 500
_ALSO_MEANT = {"device": "gpu", "hardware": "gpu", "arch": "gpu", "type": "dtype"} | {
    "precision": "dtype",
    "author": "project",
    "user": "project",
    "op": "family",
}
_TERM = re.compile(
    r"""(?<!\w)(\w+)(?:(:)|\s*([<>]=?(?=\s*-?\d)|[=≤≥]))\s*(?:["“]([^"”]*)["”]?|([^\s,;]*))"""
)
_LOWER_BOUND = re.compile(r"(?<![\w=<>≤≥])(\d+)\s*(<=?|≤)\s*([^\W\d]\w*)(?=\s*[<≤])")
_MIRRORED = str.maketrans("<≤", ">≥")
_AFTER_A_GPU = re.compile(r"\((sm_|gfx)\w+\)")  # An architecture is printed after a GPU's name.
_AXIS_NAMES = "|".join(
    name.replace("_", "[ _]?") for name in sorted(axes.USUAL_NAMES - {"top_k"}, reverse=True)
)
_SPOKEN_AXIS = re.compile(
    rf"(?i)(?<![\w:=-])(?<!top )({_AXIS_NAMES}|[mnk]) +([0-9]+(?:,[0-9]{{3}})*)(?![\w.<≤])"
)
_NEGATED_TERM = re.compile(rf"(?i)\b(?:{'|'.join(sorted(meanings.NEGATIONS))}) +\w+[:=]\S+")
_GEMM_SHAPE = re.compile(r"(?i)(?<![\w=:])([0-9]+)[x×]([0-9]+)[x×]([0-9]+)(?!\w)")


def parse(text: str, lexicon: Lexicon, idle: Collection[str] = ()) -> Query:
    """`idle` has words to pass over."""
    if len(text) > LONGEST_TEXT:
        raise LimitExceeded(f"A search has at most {LONGEST_TEXT} characters, not {len(text):,}")
    query = Query(text)
    # `1<m<9` becomes `m>1 m<9`.
    text = _LOWER_BOUND.sub(lambda m: f"{m[3]}{m[2].translate(_MIRRORED)}{m[1]} {m[3]}", text)
    if "gemm" in vocabulary.words(text):
        text = _GEMM_SHAPE.sub(r"m=\1 n=\2 k=\3", text)
    text = _SPOKEN_AXIS.sub(lambda m: f"{m[1].replace(' ', '_')}={m[2].replace(',', '')}", text)
    for found in _NEGATED_TERM.finditer(text):
        query.complain(f"{quoted(found[0])} is ignored. Name the one that you want.")
    text = _NEGATED_TERM.sub(" ", text)
    for found in _TERM.finditer(text):
        value = (found[4] or found[5] or "").strip()
        _read_term(query, lexicon, found[0], found[1].lower(), found[2] or found[3], value)
    plain = _AFTER_A_GPU.sub(" ", _TERM.sub(" ", text))
    plain = re.sub(r"(?i)['’]s\b|(?<=\bsm)_(?=\d)", "", plain)
    words = vocabulary.pieces(re.sub(r"(?i)\brtx\s+(?=\w*\d{4})", "rtx", plain))
    all_words = list(words)
    _refuse_negated_filters(query, lexicon, words)
    _take_gpus(query, lexicon, words)
    _take_names(query, lexicon, words, all_words)
    _note_dtypes(query, words)
    plain_words.read(query, lexicon, words, idle)
    return query


def _refuse_negated_filters(query: Query, lexicon: Lexicon, words: list[str]) -> None:
    """Left alone, `not fp8` would ask for fp8."""
    for start in reversed([at for at, word in enumerate(words) if word in meanings.NEGATIONS]):
        end = start + 1
        for at, word in enumerate(words[start + 1 :], start + 1):
            if (
                vocabulary.dtypes_in(word)
                or word in ARCHITECTURES
                or names_a_gpu(word, lexicon.gpus.by_key)
            ):
                end = at + 1
            elif word not in ("in", "on", "or", "nor", "an", "the", "nvidia", "amd"):
                break
        if end > start + 1:
            said = quoted(" ".join(words[start:end]))
            query.complain(f"{said} is ignored. Name the one that you want.")
            del words[start:end]


def has_filter(text: str, name: str) -> bool:
    """Whether the text has `name:`."""
    return any(each[1].lower() == name and each[2] for each in _TERM.finditer(text[:LONGEST_TEXT]))


def _note_dtypes(query: Query, words: list[str]) -> None:
    for word in vocabulary.words(" ".join(words)):
        if word in vocabulary.DTYPES:
            query.add_filter("dtype", word)


def _take_gpus(query: Query, lexicon: Lexicon, words: list[str]) -> None:
    """Moves each GPU's name from the words to the filters."""
    products, at = lexicon.gpus.by_key, 0
    while at < len(words):
        model = words[at]
        if not names_a_gpu(model, products) or _is_a_word(model, words, lexicon):
            at += 1
            continue
        phrase = gpu_phrase(words, at, products)
        name = " ".join(words[phrase])
        if not lexicon.gpus_named(name):
            cause = f"No run is on a GPU named {quoted(name)}"
            close = " and ".join(lexicon.gpus_named(model)[:3])
            query.complain(f"{cause}, so this shows {close}." if close else f"{cause}.")
            name = model if close else name
        _note_dtypes(query, words[: phrase.start])  # The filters keep the order of the text.
        query.add_filter("gpu", name)
        del words[phrase]
        at = phrase.start
    is_named = "gpu" in query.filters
    for design in [word for word in words if word in ARCHITECTURES]:
        words.remove(design)
        if not is_named:
            add_filter(query, lexicon, "gpu", design)


def _is_a_word(model: str, words: list[str], lexicon: Lexicon) -> bool:
    """`h20` names a GPU, but in `gqa decode h20` it counts heads, unless a run is on that GPU."""
    if model in vocabulary.CANONICAL_WORDS:
        return True
    if model.isdigit():
        return lexicon.operations.knows(model)
    if lexicon.gpus_named(model) or not lexicon.operations.knows(model):
        return False
    asked = set(vocabulary.words(" ".join(words)))
    return any(match.entry.subject & asked for match in lexicon.operations.matches([model]))


def _take_names(query: Query, lexicon: Lexicon, words: list[str], all_words: list[str]) -> None:
    """Does the same for other names. One word among others may be chance, so it is left."""
    for kind, names in (
        ("gpu", lexicon.gpus),
        ("source", lexicon.sources),
        ("project", lexicon.projects),
    ):
        for phrase in names.phrases(words):
            name = words[phrase]
            is_alone = name == all_words
            if (is_alone or len(name) > 1) and not all(map(lexicon.operations.knows, name)):
                printed = names.by_key[names.find(" ".join(name))[0]]
                query.add_filter(kind, printed)
                del words[phrase]
                break


def _read_term(
    query: Query, lexicon: Lexicon, typed: str, name: str, sign: str, value: str
) -> None:
    is_number = re.fullmatch(r"-?[0-9]{1,15}", value)
    if (name in FILTERS and sign == ":") or (name in _WITH_EITHER_SIGN and sign == "="):
        add_filter(query, lexicon, name, value, typed)
    elif is_number and sign == "=":
        query.axes.setdefault(name, []).append(int(value))
    elif is_number and sign == ":":
        query.complain(f"Unknown filter {quoted(name)}.", typed, [f"{name}={value}"])
    elif is_number:
        query.ranges[name] = _narrowed(query.ranges.get(name, Range()), sign, int(value))
    elif (
        meant := [_ALSO_MEANT[name]]
        if name in _ALSO_MEANT
        else likely(name, FILTERS if sign == ":" else ())
    ):
        query.complain(f"Unknown filter {quoted(name)}.", typed, [term(meant[0], value)])
    elif sign == ":":
        listed = ", ".join(f"{each}:" for each in FILTERS)
        query.complain(f"Unknown filter {quoted(name)}. The filters are {listed} and AXIS=N.")
    elif sign == "=" and value:
        query.texts.setdefault(name, []).append(value.lower())
    else:
        query.complain(f"The axis {name} needs a whole number, not {quoted(value)}.")


def _narrowed(allowed: Range, sign: str, number: int) -> Range:
    if sign[0] in ">≥":
        return Range(max(allowed.low, number + (sign == ">")), allowed.high)
    return Range(allowed.low, min(allowed.high, number - (sign == "<")))


def add_filter(query: Query, lexicon: Lexicon, name: str, value: str, typed: str = "") -> None:
    """Projects, sources, operations and licences are checked later, against the database."""
    index, wanted = lexicon.operations, value.lower()
    if not value:
        query.complain(f"The filter {name}: has no value.")
        return
    query.add_filter(name, wanted if name in _ANY_CASE else value)
    if name == "gpu" and not lexicon.gpus_named(value):
        meant = (term(name, each) for each in likely_gpus(value, lexicon))
        query.complain(f"No run is on a GPU named {quoted(wanted)}.", typed, meant)
    elif name in index.choices and not index.has(name, wanted):
        meant = (term(name, each) for each in likely(value, index.choices[name]))
        query.complain(f"No {name} is named {quoted(wanted)}.", typed, meant)
