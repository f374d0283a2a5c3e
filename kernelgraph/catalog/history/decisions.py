"""What a project has settled about its history: its main branch, renames and accepted levels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from kernelgraph.catalog.common.digests import digest_of_text

USUAL_MAINS = ("main", "master")
_RELEASES = "tags"  # The action records tags on this branch, which may be before main's first push.
MOST_RENAMES = 10_000


@dataclass(frozen=True, kw_only=True)
class MainBranch:
    """The branch by whose newest commits a project ranks. Its id is the project's slug."""

    id: str
    name: str
    chosen: bool = False

    def having_recorded(self, branches: Iterable[str]) -> Self:
        """Retractions never move it, or undoing an import could give an unmerged branch a rank."""
        known = [each for each in (self.name, *branches) if each != _RELEASES] or [self.name]
        usual = next((each for each in USUAL_MAINS if each in known), known[0])
        return self if self.chosen else replace(self, name=usual)

    def merged_with(self, offered: Self) -> Self:
        """An export's runs come in another order, so only its row knows which branch was first."""
        return self if self.chosen else offered.having_recorded([self.name])


@dataclass(frozen=True, kw_only=True)
class Rename:
    """An operation or an implementation got a new name. One taken back has `old` as its `new`."""

    id: str
    project: str
    old: str
    new: str

    @classmethod
    def of(cls, project: str, old: str, new: str) -> Self:
        return cls(id=digest_of_text(f"{project}\0{old}"), project=project, old=old, new=new)


class Renames:
    """Gives one name for all that a benchmark has gone by."""

    def __init__(self, renames: Iterable[Rename] = ()) -> None:
        pairs = [(each.old, each.new) for each in renames]
        self._names = _classes(pairs)
        self._codes = _classes((old.casefold(), new.casefold()) for old, new in pairs)

    def of(self, name: str) -> str:
        return self._names.get(name, [name])[0]

    def of_code(self, key: str) -> str:
        """An implementation's name is matched whatever its letter case."""
        return self._codes.get(key, [key])[0]

    def with_others(self, names: Iterable[str]) -> set[str]:
        return {other for name in names for other in self._names.get(name, [name])}


def _classes(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The names that are linked share one list."""
    classes: dict[str, list[str]] = {}
    for pair in pairs:
        small, large = sorted((classes.setdefault(name, [name]) for name in pair), key=len)
        if small is not large:
            large += small
            classes |= dict.fromkeys(small, large)
    return classes


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    """What one commit measured is the new level of some series."""

    id: str
    project: str
    sha: str
    legs: tuple[str, ...]
    reason: str
    at: datetime
    by: str | None = None  # a name that may be shown
