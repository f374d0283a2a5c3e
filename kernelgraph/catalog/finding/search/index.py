"""An inverted index from search words to operations."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.finding.operation_names import MODEL_TAG, OperationNames
from kernelgraph.catalog.finding.search import meanings, vocabulary
from kernelgraph.catalog.finding.search.entries import IN_TAGS, PART_OF_NAME, TYPO, Entry, entry_of

# Nobody who asks for an operation wants its backward pass, so that word weighs as many others do.
BACKWARD = 10


class Match(NamedTuple):
    entry: Entry
    other_work: int = 0  # With 0, the operation is the one that the words name, or a variant of it.
    penalty: int = 0
    left_out: int = 0  # how many words of its name the search does not have


class Index:
    def __init__(self, named: OperationNames, earlier: "Index | None" = None) -> None:
        """Reading an operation is the slow part, so those that `earlier` has are not read again."""
        self.entries: dict[str, Entry] = {}
        tags_of = named.tags_with_namesakes()
        for operation in named.operations:
            entry = earlier.entries.get(operation.id) if earlier else None
            its_tags = tags_of[operation.id]
            if entry is None or (entry.operation, entry.tags) != (operation, its_tags):
                entry = entry_of(operation, its_tags)
            self.entries[operation.id] = entry
        self._postings: dict[str, dict[str, int]] = defaultdict(dict)
        for id, entry in self.entries.items():
            for term, penalty in entry.terms.items():
                self._postings[term][id] = penalty
        entries = self.entries.values()
        tags = {tag for entry in entries for tag in entry.tags}
        # These are the values that each filter can have.
        self.choices = {
            "family": sorted({entry.operation.family for entry in entries}),
            "dtype": sorted(set(vocabulary.DTYPES).union(*(entry.dtypes for entry in entries))),
            "tag": sorted(tags),
            "model": sorted(
                tag.removeprefix(MODEL_TAG) for tag in tags if tag.startswith(MODEL_TAG)
            ),
        }
        self._of_families = {
            word for family in self.choices["family"] for word in vocabulary.words(family)
        }
        self._of_models = {word for entry in entries for model in entry.models for word in model}
        self._forwards = sorted(self._postings)
        self._backwards = sorted(term[::-1] for term in self._postings)
        self._spellable = [term for term in self._postings if term.isalpha()]
        self._spellable += [key[0] for key in vocabulary.CANONICAL if "".join(key).isalpha()]

    def has(self, filter: str, value: str) -> bool:
        """It spells the value as matching does, or a filter could miss without a word."""
        if filter == "dtype":
            spelt_out = "_".join(vocabulary.words(value))
            return bool(vocabulary.dtypes_in(value)) or spelt_out in self.choices[filter]
        return (slugify(value) if filter == "family" else value) in self.choices[filter]

    def knows(self, word: str) -> bool:
        """Whether the word can be part of a search for an operation, as it stands."""
        meaningful = word in vocabulary.DTYPES or word in vocabulary.FILLER
        return meaningful or bool(self._found(vocabulary.CANONICAL.get((word,), word)))

    def names_a_family(self, word: str) -> bool:
        return word in meanings.KINDS or word in self._of_families

    def names_a_model(self, word: str) -> bool:
        return word in self._of_models

    def correction(self, word: str) -> list[str]:
        """Suggests a stem or close spellings for a word that names no operation.

        A word with a digit is never corrected, because another digit means another shape or type.
        Nor is a word's first letter, since `rejection` is no typo for `projection`.
        """
        if not word.isalpha() or len(word) < 4 or word in meanings.KINDS:
            return []
        stem = re.sub(r"(ing|ed|s)$", "", word)
        if self._found(word):
            # One library's `array/sorting/by` must not hide the operation that is just Sort.
            is_hidden = stem != word and self._is_whole_name(stem) and not self._is_whole_name(word)
            return [stem] if is_hidden else []
        if stem in self._postings:
            return [stem]
        alike = [term for term in self._spellable if term[0] == word[0]]
        close = process.extract(
            word, alike, scorer=OSA.distance, score_cutoff=1 if len(word) < 8 else 2
        )
        nearest = [term for term, distance, _ in close if distance == close[0][1]]
        meant = {vocabulary.CANONICAL.get((term,), term) for term in nearest}
        return sorted(term for term in meant if term in self._postings)

    def _is_whole_name(self, word: str) -> bool:
        return any(not _other_work(self.entries[id], {word}) for id in self._postings.get(word, ()))

    def matches(self, words: list[str], unwanted: Collection[str] = ()) -> list[Match]:
        """Returns the operations that match every word, allowing for typos."""
        found = self._matches(words) if words else map(Match, self.entries.values())
        return [match for match in found if match.entry.words.isdisjoint(unwanted)]

    def has_match(self, words: list[str]) -> bool:
        return not words or any(self._matches(words))

    def _matches(self, words: list[str]) -> Iterator[Match]:
        penalties: dict[str, int] | None = None
        asked = set(words)
        for word in words:
            found = self._found(word)
            for meant in self.correction(word):
                asked.add(meant)
                for id, penalty in self._found(meant).items():
                    found[id] = min(TYPO + penalty, found.get(id, TYPO + penalty))
            if penalties is not None:
                found = {id: total + found[id] for id, total in penalties.items() if id in found}
            if not (penalties := found):
                break
        of_models = asked & self._of_models
        for id, penalty in (penalties or {}).items():
            if _is_one_model(entry := self.entries[id], of_models):
                yield Match(entry, _other_work(entry, asked), penalty, len(entry.subject - asked))

    def _found(self, word: str) -> dict[str, int]:
        found = dict(self._postings.get(word, {}))
        if word.isalpha() and len(word) >= 3:
            endings = (term[::-1] for term in _starting_with(self._backwards, word[::-1]))
            # A norm may be an `rmsnorm`, but a `downsampling` is no sampling, nor `cross` an `oss`.
            may_be_an_ending = len(word) > 3 and word != "sampling"
            for term in (
                *_starting_with(self._forwards, word),
                *(endings if may_be_an_ending else ()),
            ):
                # One more letter makes another word, as it makes `gemma` of `gemm`.
                if (
                    len(term) > len(word) + 1
                    or term == f"{word}s"
                    or word not in vocabulary.CANONICAL_WORDS
                ):
                    # In a tag, `qwen` finds `qwen3`, but `conv` does not find `convnext`.
                    is_version = term.removeprefix(word)[0].isdigit()
                    for id, penalty in self._postings[term].items():
                        if penalty < IN_TAGS or is_version:
                            found[id] = min(penalty + PART_OF_NAME, found.get(id, TYPO))
        return found


def _starting_with(terms: list[str], start: str) -> list[str]:
    return terms[bisect_right(terms, start) : bisect_right(terms, start + "\U0010ffff")]


def _other_work(entry: Entry, asked: set[str]) -> int:
    """How many words set what the operation does apart from what was asked for."""
    # A word for another kind of work, such as `gemm`, counts twice.
    unasked = min(
        len(more) + len(more & meanings.KINDS) for work in entry.work for more in [work - asked]
    )
    only_tagged = len((asked & meanings.KINDS) - entry.words)
    is_unnamed = asked.isdisjoint(entry.words)
    is_backward = "backward" in entry.subject - asked
    return unasked + max(only_tagged, is_unnamed) + BACKWARD * is_backward


def _is_one_model(entry: Entry, words: set[str]) -> bool:
    """An operation of `llama-3-8b` and of `nova-70b` is none of `llama 70b`."""
    if len(words) < 2:
        return True
    in_tags = {word for word in words if entry.terms.get(word, IN_TAGS) == IN_TAGS}
    of_its_models = in_tags & frozenset().union(*entry.models)
    return not of_its_models or any(of_its_models <= model for model in entry.models)
