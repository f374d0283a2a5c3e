"""Slugs: the forms of names that go into ids and addresses."""

import re
import unicodedata

from kernelgraph.catalog.common.digests import digest_of_text, short

_WORD = re.compile(r"[a-z0-9]+")


def slugify(text: str, separator: str = "-", limit: int = 100) -> str:
    """Text with no Latin letter or digit becomes a hash, so such names get distinct slugs."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = _WORD.findall(plain.lower())
    return separator.join(words)[:limit].rstrip(separator) or f"x{short(digest_of_text(text))}"


def project_slug(name: str) -> str:
    """Spells out + and #, so that `CUDA C++` and `CUDA C` get different slugs."""
    return slugify(name.replace("+", "p").replace("#", "sharp"))
