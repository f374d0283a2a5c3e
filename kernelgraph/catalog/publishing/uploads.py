"""What an import or a check is given, whether it runs in this process or on a server."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.publishing.flags import as_option

T = TypeVar("T")
_SWITCHES = {"": True, "true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class InputFile:
    name: str  # as its sender calls it, which is never opened
    path: Path
    optional: bool = False  # It was found in a folder, which may hold other things than results.
    implementation: str | None = None  # whose code it is, for a source

    def sha256(self) -> str:
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class Upload:
    files: Sequence[InputFile] = ()
    sources: Sequence[InputFile] = ()
    # Each flag has the texts that were given for it.
    flags: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def all_of(self, name: str, parse: Callable[[Sequence[str]], T]) -> T:
        """Reads a flag that may be repeated. An error blames the flag."""
        try:
            return parse(self.flags.get(name, ()))
        except Invalid as error:
            raise bad_flag(name, str(error)) from None

    def one(self, name: str, parse: Callable[[str], T]) -> T | None:
        given = set(self.flags.get(name, ()))
        if len(given) > 1:
            raise bad_flag(name, "is given twice")
        return self.all_of(name, lambda texts: parse(texts[0])) if given else None

    def is_on(self, name: str) -> bool:
        return bool(self.one(name, _switch))

    def refuse_flags_but(self, known: Collection[str]) -> None:
        """A mistyped flag would otherwise store runs in the wrong group."""
        for name in sorted(self.flags.keys() - set(known)):
            meant = "".join(f" Is it {as_option(m)}?" for m in get_close_matches(name, known, 1))
            raise Invalid(f"This server knows no flag {quoted(as_option(name))}.{meant}")


def bad_flag(name: str, cause: str) -> Invalid:
    return Invalid(f"{as_option(name)}: {cause}", field=[name])


def _switch(text: str) -> bool:
    if text.lower() not in _SWITCHES:
        raise Invalid("choose true or false")
    return _SWITCHES[text.lower()]


def as_texts(flags: Mapping[str, object]) -> dict[str, list[str]]:
    """Flags as an `Upload` has them. One that is None or False is left out."""
    texts = {name: _texts(value) for name, value in flags.items()}
    return {name: given for name, given in texts.items() if given}


def _texts(value: object) -> list[str]:
    match value:
        case None | False:
            return []
        case Mapping():
            return [f"{name}={each}" for name, each in value.items() if each is not None]
        case list() | tuple():
            return list(map(str, value))
        case datetime():
            return [value.isoformat()]
    return [str(value)]
