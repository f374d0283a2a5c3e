"""Tells which names a reader could take for one another."""

import re
import unicodedata
from functools import lru_cache
from importlib import import_module

_ALIKE_IN_ASCII = {"rn": "m", "vv": "w", "0": "o", "1": "l", "i": "l", "|": "l"}
_ALIKE = re.compile("|".join(map(re.escape, _ALIKE_IN_ASCII)))
_LATIN = re.compile(r"LATIN .*LETTER (?:SMALL CAPITAL )?([A-Z])\b")  # in the name of a character


def shapes_of(name: str) -> set[str]:
    """Two names look alike if they share one of these.

    A letter's case may change what it looks like, as with the Cyrillic te, so there are two.
    """
    return {_shape(name), _shape(name.casefold())}


def _shape(name: str) -> str:
    name = name if name.isascii() else "".join(map(_as_ascii, name))
    letters = ""
    for each in name.casefold():
        # An accent hardly changes a Latin letter, but in other scripts a mark may be a vowel.
        is_vowel = unicodedata.category(each) in ("Mn", "Mc") and not letters[-1:].isascii()
        letters += each if each.isalnum() or each == "|" or is_vowel else ""
    return _ALIKE.sub(lambda found: _ALIKE_IN_ASCII[found[0]], letters) or name


@lru_cache(4096)
def _as_ascii(letter: str) -> str:
    """The letter itself where nothing looks like it, and nothing where it looks like no letter."""
    if letter.isascii():
        return letter
    # Unicode's table takes megabytes, so it is loaded only for a name that needs it.
    table = import_module("confusable_homoglyphs.confusables").confusables_data
    alike: list[str] = [each["c"] for each in table.get(letter, ())]
    if plain := next((each for each in alike if each.isascii()), None):
        return plain
    if (parts := unicodedata.normalize("NFKD", letter)) != letter:
        return "".join(map(_as_ascii, parts))
    names = [unicodedata.name(each, "") for each in (letter, *alike) if len(each) == 1]
    if latin := next(filter(None, map(_LATIN.match, names)), None):
        return latin[1]
    return "" if any(each.endswith(("FILLER", "DOT")) for each in names) else letter
