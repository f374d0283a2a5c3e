"""Makes visible the characters with which a stranger's text could move or forge other text.

These are the control characters, the line and paragraph separators, and the marks, embeddings,
overrides and isolates that set a direction. The joiners that many scripts need are left alone.
"""

import re

_DIRECTION = "\u061c\u200e\u200f\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_UNSAFE = re.compile(f"[\x00-\x1f\x7f-\x9f\ud800-\udfff{_DIRECTION}]")
# JSON text has the controls below a space escaped already, and its own line breaks must stay.
_UNSAFE_IN_JSON = re.compile(f"[\x7f-\x9f{_DIRECTION}]")
_UNSAFE_IN_XML = re.compile(f"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff{_DIRECTION}]")
# An underscore inside a word means nothing to Markdown.
_MARKDOWN = re.compile(r"[\\|*`<\[&~$]|(?<![^\W_])_|_(?![^\W_])")


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode()


def as_line(text: str) -> str:
    """Text that stays on one line of a terminal or a log."""
    return _UNSAFE.sub(lambda found: _escape(found[0]), text)


def as_lines(text: str) -> str:
    """For text of several lines. Each after the first is marked, so none can pass for another."""
    return "\n  | ".join(map(as_line, text.split("\n")))


def as_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", as_line(text))


def in_json(text: str) -> str:
    """JSON text that gives the same value."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def in_html(page: str) -> str:
    """A browser obeys only the direction characters. A search for each is quicker than a regex."""
    for character in _DIRECTION:
        page = page.replace(character, _escape(character))
    return page


def in_xml(text: str) -> str:
    """One control character, even as an entity, makes a parser refuse a whole feed."""
    return _UNSAFE_IN_XML.sub(lambda found: _escape(found[0]), text)
