"""The licence that a file of code declares in its `SPDX-License-Identifier`."""

import re
from contextlib import suppress
from dataclasses import dataclass

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.runs import licenses
from kernelgraph.catalog.runs.manifests.base import Digest
from kernelgraph.catalog.runs.source_texts import SourceText

_TAG = "SPDX-License-Identifier"
_TAGGED = re.compile(rf"{_TAG}[ \t]*:([^\r\n]*)", re.IGNORECASE)
_END_OF_VALUE = re.compile(r"""\*/|["'\\]""")
_BORDER = " \t*#/|=;!%.-"  # A banner may have these at the end of each line.
# In C or Rust, these begin like a comment of Python's but are code. `#pragma once` may come first.
_DIRECTIVE = r'(?!pragma once)[a-z\[]|[ \t]+(?:include\s*[<"]|define\s+[A-Z_]|ifn?def\s)'
_OPENING_COMMENTS = re.compile(
    rf"(?:[\s\ufeff]+|(?:#(?!{_DIRECTIVE})|//|--|[;!%])[^\r\n]*|/\*.*?\*/|r?(\"\"\"|''').*?\1)*",
    re.DOTALL,
)
# This line stands above each of a solution's files, once they are joined.
_JOINED_FILE = re.compile(r"^(?:#|//) ==> [^\n]* <==$", re.MULTILINE)
_MOST_TAGS, _LONGEST_OPENING = 200, 50_000


@dataclass(frozen=True, kw_only=True)
class TextLicense:
    """It is kept apart from its text, so that a write which needs it reads no text."""

    id: Digest
    license: str


def license_of(text: SourceText) -> TextLicense | None:
    """None unless the text leaves no doubt."""
    with suppress(Invalid):
        if declared := declared_in(text.text):
            return TextLicense(id=text.id, license=declared)
    return None


def declared_in(text: str) -> str | None:
    """None for a text without the tag. Raises `Invalid` where the licence would be a guess."""
    if not (count := text.lower().count(_TAG.lower())):
        return None
    if count > _MOST_TAGS:
        raise Invalid(f"it has {_TAG} more than {_MOST_TAGS} times")
    # A tag below the first code may be about a borrowed part, so it can only cast doubt.
    values = dict.fromkeys(filter(None, map(_value, _TAGGED.findall(text))))
    try:
        stated = list(dict.fromkeys(map(licenses.expression, values)))
    except Invalid as error:
        raise Invalid(f"its {_TAG} {error}") from None
    if len(stated) > 1:
        raise Invalid(f"it states both {quoted(stated[0])} and {quoted(stated[1])}")
    files = [each for each in _JOINED_FILE.split(text) if each.strip()]
    if not (stated and files and all(map(_opens_with_tag, files))):
        which = "each of its files" if len(files) > 1 else "the file"
        raise Invalid(f"{_TAG} must give a licence in the comments at the top of {which}")
    return stated[0]


def _value(rest_of_line: str) -> str:
    return _END_OF_VALUE.split(rest_of_line, maxsplit=1)[0].rstrip(_BORDER).strip()


def _opens_with_tag(text: str) -> bool:
    comments = _OPENING_COMMENTS.match(text, endpos=_LONGEST_OPENING)
    return comments is not None and any(map(_value, _TAGGED.findall(comments[0])))
