"""Reads the values of the flags in `catalog/publishing/flags.py`, for the readers of files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.commits import MOST_IN_A_SECOND, MOST_TAGS, Commit
from kernelgraph.catalog.publishing.flags import ResultFlags, Several, flags_of
from kernelgraph.catalog.publishing.uploads import Upload, bad_flag
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.names import token
from kernelgraph.sources.formats import BY_NAME
from kernelgraph.sources.reading import Hints
from kernelgraph.sources.tables.numbers import COMMA, POINT

_DECIMAL_MARKS = {"point": POINT, POINT: POINT, "comma": COMMA, COMMA: COMMA}
_HIGHEST_LEVEL = 99
_LONGEST_VERSION = 100
_LONGEST_ADDRESS = 2000


def _format(name: str) -> str:
    if name not in BY_NAME:
        raise Invalid(f"choose from {', '.join(BY_NAME)}")
    return name


def _better(way: str) -> units.Direction:
    try:
        return units.Direction(way.strip().lower())
    except ValueError:
        raise Invalid("choose higher or lower") from None


def _whole_number(least: int, most: int, text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 10 and least <= int(text) <= most):
        raise Invalid(f"must be from {least} to {most}, not {text[:20]}")
    return int(text)


def _decimal_mark(name: str) -> str:
    if name.lower() not in _DECIMAL_MARKS:
        raise Invalid("choose point or comma")
    return _DECIMAL_MARKS[name.lower()]


def _software(given: str) -> dict[str, str]:
    versions: dict[str, str] = {}
    for pair in filter(str.strip, given.split(",")):
        name, _, version = map(str.strip, pair.partition("="))
        if not name or not 0 < len(version) <= _LONGEST_VERSION:
            raise Invalid(f"{quoted(pair)} is not a name and a version, such as cuda=12.8")
        name = "torch" if token(name) == "pytorch" else token(name)
        if versions.setdefault(name, version) != version:
            raise Invalid(f"gives two versions of {name}")
    return versions


# Any other flag's value is its text. Each is the field of `Hints` that has its name.
_PARSERS: dict[str, Callable[[str], Any]] = {
    "format": _format,
    "unit": units.unit_token,
    "better": _better,
    "observed_at": parse_instant,
    "software": _software,
    "level": partial(_whole_number, 1, _HIGHEST_LEVEL),
    "decimal_mark": _decimal_mark,
}


def of_results(upload: Upload) -> Hints:
    values: dict[str, Any] = {}
    for name, flag in flags_of(ResultFlags).items():
        parse = _PARSERS.get(name, str)
        if any(upload.flags.get(name, ())):
            values[name] = (
                upload.all_of(name, lambda texts: parse(",".join(texts)))  # noqa: B023
                if flag.kind is Several
                else upload.one(name, parse)
            )
    return Hints(**values)


def with_commit(hints: Hints, upload: Upload) -> Hints:
    """An empty value is refused here, since it is mostly a variable that CI did not set."""
    branch, quiet = upload.one("branch", commits.branch_name), upload.is_on("no_alerts")
    sha, time = upload.one("commit", _sha), upload.one("committed_at", parse_instant)
    tags = upload.all_of("tag", _tags)
    if not sha and (time or tags):
        raise bad_flag("committed_at" if time else "tag", "it needs --commit")
    within = upload.one("within_second", partial(_whole_number, 0, MOST_IN_A_SECOND)) or 0
    return replace(
        hints,
        commit=Commit(sha, (branch,) if branch else (), time, within, quiet, tags) if sha else None,
        branch=branch,
        repository=upload.one("repository", _repository),
        no_alerts=quiet,
    )


def _tags(given: Sequence[str]) -> tuple[str, ...]:
    """No tag has white space, so one text may hold several."""
    tags = dict.fromkeys(commits.tag_name(tag) for text in given for tag in text.split() or [text])
    if len(tags) > MOST_TAGS:
        raise Invalid(f"give at most {MOST_TAGS}, not {len(tags):,}")
    return tuple(tags)


def _sha(text: str) -> str:
    if not commits.SHA.fullmatch(sha := text.strip().lower()):
        raise Invalid(f"{quoted(text)} is not a commit's 40 hex digits")
    return sha


def _repository(text: str) -> str:
    address = commits.web_address(text)
    if address is None or len(address) > _LONGEST_ADDRESS:
        raise Invalid(f"{quoted(text)} is not an address such as https://example.com/acme/kernels")
    return address


def doubts(hints: Hints) -> Iterator[str]:
    if hints.commit and not hints.branch:
        yield (
            "The commit has no branch. Unless it is recorded already, its runs join no series, and "
            "keep their ranks whatever later commits measure. Pass --branch."
        )
    elif hints.commit and not hints.commit.committed_at:
        yield (
            "The commit's time is not known, so it is placed by the time of its runs. Pass "
            "--committed-at."
        )
