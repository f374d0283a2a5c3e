"""What a search asks for, and what was wrong with it."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from kernelgraph.catalog.finding.search import meanings, vocabulary

_MOST_SUGGESTED = 3


class Range(NamedTuple):
    """The values that an axis may have. Both ends are included."""

    low: float = -math.inf
    high: float = math.inf

    def nearest(self, value: int) -> int:
        return int(min(max(value, self.low), self.high))

    def __str__(self) -> str:
        ends = (("≥", self.low), ("≤", self.high))
        return " and ".join(f"{sign} {end}" for sign, end in ends if math.isfinite(end))

    def typed(self, name: str) -> str:
        ends = ((">=", self.low), ("<=", self.high))
        return " ".join(f"{name}{sign}{end}" for sign, end in ends if math.isfinite(end))


class Suggestion(NamedTuple):
    label: str
    text: str  # the whole search, with the label in place of what was wrong


@dataclass
class Query:
    text: str
    words: list[str] = field(default_factory=list)
    # A group must match any one value of each filter, except `dtype`, where it must match all.
    filters: dict[str, list[str]] = field(default_factory=dict)
    axes: dict[str, list[int]] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)  # such as `pass=backward`
    ranges: dict[str, Range] = field(default_factory=dict)
    corrections: list[tuple[str, str]] = field(default_factory=list)
    readings: list[tuple[str, str]] = field(default_factory=list)  # such as `num_heads`, and ours
    unwanted: list[str] = field(default_factory=list)  # the words after `without` and its like
    names_a_kind: bool = False  # Whether its words name a kind of operation, such as a GEMM.
    left_out: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    suggestions: list[Suggestion] = field(default_factory=list)

    @property
    def has_axes(self) -> bool:
        return bool(self.axes or self.ranges)

    @property
    def passes(self) -> set[str]:
        """The passes that it asks for, as `mode=backward` does."""
        given = ((name, text) for name, texts in self.texts.items() for text in texts)
        return set(filter(None, starmap(meanings.pass_in, given)))

    @property
    def is_in_doubt(self) -> bool:
        """Whether it has any problem but the words that were left out, each of which has one."""
        return len(self.problems) > len(self.left_out)

    @property
    def understood(self) -> list[tuple[str, str]]:
        return [
            *([("words", " ".join(self.words))] if self.words else []),
            *(("without", word) for word in self.unwanted),
            *(("typo", f"{word} → {meant}") for word, meant in self.corrections),
            *(("synonym", f"{name} → {meant}") for name, meant in self.readings),
            *((name, value) for name, values in self.filters.items() for value in values),
            *((name, str(value)) for name, values in self.axes.items() for value in values),
            *((name, value) for name, values in self.texts.items() for value in values),
            *((name, str(allowed)) for name, allowed in self.ranges.items()),
        ]

    @property
    def terms(self) -> list[str]:
        """What was understood, as it would be typed: the filters, and then the words."""
        return [
            *(term(name, value) for name, values in self.filters.items() for value in values),
            *(f"{name}={value}" for name, values in self.axes.items() for value in values),
            *(term(name, value, "=") for name, values in self.texts.items() for value in values),
            *(allowed.typed(name) for name, allowed in self.ranges.items()),
            *(f"without {word}" for word in self.unwanted),
            *self.words,
        ]

    def without_each_term(self) -> Iterator[Suggestion]:
        terms = self.terms
        for left_out in terms if len(terms) > 1 else ():
            yield Suggestion(left_out, _typed(self.words, terms, left_out))

    def with_filter(self, name: str, value: str) -> str:
        """The text of this search, with that filter in place of any other of its name."""
        terms = replace(self, filters=self.filters | {name: [value]}).terms
        return _typed(self.words, terms)

    def add_filter(self, name: str, value: str) -> None:
        if name == "dtype":
            value = "_".join(vocabulary.words(value)) or value
        if value not in self.filters.setdefault(name, []):
            self.filters[name].append(value)

    def complain(self, problem: str, wrong: str = "", meant: Iterable[str] = ()) -> None:
        """`meant` has what might stand in the text in place of `wrong`."""
        labels = list(dict.fromkeys(meant))[:_MOST_SUGGESTED]
        self.problems.append(problem + (f" Did you mean {' or '.join(labels)}?" if labels else ""))
        if found := self._place_of(wrong):
            before, after = self.text[: found.start()], self.text[found.end() :]
            self.suggestions += (Suggestion(label, before + label + after) for label in labels)

    def _place_of(self, wrong: str) -> re.Match[str] | None:
        return (
            re.search(rf"(?i)(?<![^\W_]){re.escape(wrong)}(?![^\W_])", self.text) if wrong else None
        )


def _typed(words: list[str], terms: list[str], left_out: str = "") -> str:
    return " ".join(each for each in dict.fromkeys([*words, *terms]) if each != left_out)


def term(name: str, value: str, sign: str = ":") -> str:
    """A filter as it would be typed."""
    return name + sign + (f'"{value}"' if re.search(r"[\s,;]", value) else value)


def likely(text: str, choices: Iterable[str]) -> list[str]:
    """The choices that begin with the text, then those that contain it, or else a near spelling."""
    wanted, plain = text.casefold(), {choice.casefold(): choice for choice in choices}
    inside = [each for each in plain if wanted in each] if len(wanted) > 2 else []
    if inside:
        inside.sort(key=lambda each: (not each.startswith(wanted), len(each), each))
        return [plain[each] for each in inside[:_MOST_SUGGESTED]]
    most_edits = 1 if len(wanted) < 6 else 2
    found = process.extractOne(wanted, list(plain), scorer=OSA.distance, score_cutoff=most_edits)
    return [plain[found[0]]] if found else []
