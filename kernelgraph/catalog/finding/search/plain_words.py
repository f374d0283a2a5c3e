"""Reads the words of a search that are no filters, and leaves out those that find nothing."""

from collections.abc import Collection, Mapping
from itertools import pairwise

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.finding.search import meanings, vocabulary
from kernelgraph.catalog.finding.search.index import Index
from kernelgraph.catalog.finding.search.lexicon import Lexicon, likely_gpus
from kernelgraph.catalog.finding.search.query import Query, term

_AS_A_PARAMETER = "pass=backward"  # Many harnesses have one operation for both passes.


def read(query: Query, lexicon: Lexicon, words: list[str], idle: Collection[str]) -> None:
    _read_words(query, lexicon, words, idle)
    _check_words(query, lexicon)
    meant = [*query.words, *(word for _, word in query.corrections)]
    query.names_a_kind = bool(query.readings or meanings.KINDS.intersection(meant))


def _read_words(query: Query, lexicon: Lexicon, words: list[str], idle: Collection[str]) -> None:
    phrases = list(meanings.reworded(vocabulary.words(" ".join(words))))
    every = [word for _, meant in phrases for word in meant]
    # An operation may have such a word in its name, as `gemm_no_bias` has.
    negates = not (meanings.NEGATIONS.isdisjoint(every) or lexicon.operations.has_match(every))
    is_negated = False
    for place, (typed, meant) in enumerate(phrases, 1):
        if negates and typed[0] in meanings.NEGATIONS and place < len(phrases):
            is_negated = True
        elif is_negated and typed[0] not in meanings.NEGATIONS:
            query.unwanted += meant
            is_negated = False
        else:
            query.words += (word for word in meant if word not in query.words and word not in idle)
        if typed != meant:
            query.readings.append((" ".join(typed), " ".join(meant)))
    # Few names say `forward`, since an operation is that unless it says otherwise.
    is_forward = "forward" in query.words and len(query.words) > 1
    if is_forward and all(match.other_work for match in lexicon.operations.matches(query.words)):
        query.words.remove("forward")
        query.unwanted.append("backward")


def _check_words(query: Query, lexicon: Lexicon) -> None:
    """Leaves out each word with which no operation is found, unless it names a family of them."""
    index = lexicon.operations
    typos = {word: meant for word in query.words if (meant := index.correction(word))}
    kept = (
        query.words if index.has_match(query.words) else _words_to_keep(query.words, index, typos)
    )
    for word in query.words:
        if word in kept and word in typos:
            query.corrections.append((word, " or ".join(typos[word][:3])))
        elif not index.knows(word) or word not in kept:
            cause = f"No operation has the word {quoted(word)}"
            cause += " beside the others" if index.knows(word) else ""
            cause += "." if word in kept else ", so it is left out."
            query.complain(cause, word, _named_like(word, lexicon))
    is_known = all(word in typos or index.knows(word) for word in kept)
    if len(kept) > 1 and is_known and not index.has_match(kept):
        cause = f"No operation has all of the words {', '.join(map(quoted, kept))}."
        query.complain(cause, "backward", [_AS_A_PARAMETER] * ("backward" in kept))
    query.left_out = [word for word in query.words if word not in kept]
    query.words = kept


def _words_to_keep(words: list[str], index: Index, typos: Mapping[str, list[str]]) -> list[str]:
    """A family comes first, then the words in their order, and last those that had to be mended."""
    kept = list(filter(index.names_a_family, words)) or [
        word for word, meant in typos.items() if any(map(index.names_a_family, meant))
    ]
    if kept and not index.has_match(kept):
        return [word for word in words if word in kept or index.knows(word)]
    before = {word: other for other, word in pairwise(words) if index.names_a_model(other)}
    for word in sorted((word for word in words if word not in kept), key=typos.__contains__):
        # In `mixtral 8x7b`, the second word belongs to the name, and goes where that goes.
        is_orphan = (word[0].isdigit() or index.names_a_model(word)) and before.get(
            word, word
        ) not in (word, *kept)
        if not is_orphan and index.has_match([*kept, word]):
            kept.append(word)
    return [word for word in words if word in kept] or words


def _named_like(word: str, lexicon: Lexicon) -> list[str]:
    if word == "backward":
        return [_AS_A_PARAMETER]
    found = [term("project", slug) for slug in lexicon.projects.find(word)]
    found += [
        term("source", slug) for slug in lexicon.sources.by_key if word in vocabulary.pieces(slug)
    ]
    return found or likely_gpus(word, lexicon)
