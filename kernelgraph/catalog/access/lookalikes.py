"""Tells which names a reader could take for one another."""

import re
import unicodedata
from functools import lru_cache
from importlib import import_module

_ALIKE_IN_ASCII = {"rn": "m", "vv": "w", "0": "o", "1": "l", "i": "l", "|": "l"}
_ALIKE = re.compile("|".join(map(re.escape, _ALIKE_IN_ASCII)))


def shapes_of(name: str) -> set[str]:
    """Two names look alike if they share one of these.

    A letter's case may change what it looks like, as with the Cyrillic te, so there are two.
    """
    return {_shape(name), _shape(name.casefold())}


def _shape(name: str) -> str:
    if not name.isascii():
        name = "".join(map(_as_ascii, unicodedata.normalize("NFKD", name)))
    letters = "".join(each for each in name.casefold() if each.isalnum() or each == "|")
    return _ALIKE.sub(lambda found: _ALIKE_IN_ASCII[found[0]], letters) or name


@lru_cache(4096)
def _as_ascii(letter: str) -> str:
    if letter.isascii():
        return letter
    if unicodedata.name(letter, "").endswith("FILLER"):  # Unicode calls these blanks letters.
        return ""
    # Unicode's table takes megabytes, so it is loaded only for a name that needs it.
    table = import_module("confusable_homoglyphs.confusables").confusables_data
    alike = (each["c"] for each in table.get(letter, ()))
    return next((each for each in alike if each.isascii()), letter)
