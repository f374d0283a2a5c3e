"""The `data.js` in which github-action-benchmark keeps a project's results, commit by commit.

Of a commit it reads only the hash and the time, so no name, message or e-mail address is kept.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.commits import MOST_IN_A_SECOND, Commit
from kernelgraph.catalog.publishing.batch import Note, Place, Refusal
from kernelgraph.catalog.publishing.questions import Question
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.sources.building.results import Result
from kernelgraph.sources.files import text
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats import plain_list
from kernelgraph.sources.formats.aggregates import without_aggregates
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear, each_entry, parsed
from kernelgraph.sources.rows import Instant, Row

_ASSIGNMENT = re.compile(r"\s*window\s*\.\s*BENCHMARK_DATA\s*=")
_DEFAULT_BRANCH = "main"
_DIRECTIONS = {
    "customBiggerIsBetter": Direction.HIGHER_IS_BETTER,
    "customSmallerIsBetter": Direction.LOWER_IS_BETTER,
}
_SUITES_SHOWN = 20
_NEWS_UPLOADS = 6  # So a file that is imported again after a few commits still causes alerts.


class _History(Row):
    repourl: str | None = None
    entries: dict[str, list[object]]


class _Commit(Row):
    id: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{40}$"), AfterValidator(str.lower)]
    timestamp: Instant | None = None


class _Upload(Row):
    commit: _Commit
    date: Instant | None = None
    tool: str | None = None
    benches: list[object]


def _recognises(file: File) -> bool:
    return bool(_ASSIGNMENT.match(file.head[0])) or file.has_keys("entries", "lastupdate")


def _parse(file: File) -> _History:
    script = file.whole()
    if match := re.match(_ASSIGNMENT.pattern.encode(), script):
        # Spaces take the assignment's place, so that an error names the right line and column.
        script = script.replace(match[0], re.sub(rb"\S", b" ", match[0]), 1)
        script = script.rstrip().removesuffix(b";")
    return validated(_History, text.parse_json(script, file.limits))


def _suite(history: _History, asked: str | None) -> str:
    if asked in history.entries or (asked is None and len(history.entries) == 1):
        return asked or next(iter(history.entries))
    if not history.entries:
        raise Invalid("has no suite under `entries`")
    question = Question("--suite", "Which suite?", tuple(map(cut, history.entries))[:_SUITES_SHOWN])
    doubt = f"has no suite {quoted(asked)}" if asked else f"has {len(history.entries):,} suites"
    raise Unclear(question, doubt=doubt)


def _read(file: File, reading: Reading) -> Iterator[Found]:
    hints, history = reading.hints, _parse(file)
    suite = _suite(history, hints.suite)
    if hints.commit:
        raise Invalid("names its own commits, so leave out --commit")
    yield from plain_list.check_flags(file, reading)
    if not (hints.project or hints.implementation):
        yield Note(f"{file.name} names no project, so its runs go to `unknown`. Pass --project.")
    if len(history.entries) > 1:
        yield Note(
            f"Benchmarks of one name join one series, whichever suite of {file.name} they are in. "
            "To keep suites apart, give each its own --gpu, --harness or --implementation."
        )
    place = file.place.at("entries", cut(suite))
    rows = ((place.at(index), each) for index, each in enumerate(history.entries[suite]))
    uploads = []
    for found in parsed(rows, partial(validated, _Upload)):
        if isinstance(found, Refusal):
            yield found
        else:
            uploads.append(found)
    known = _commits([upload for _, upload in uploads], reading)
    repository = commits.web_address(history.repourl or "")
    for place, upload in uploads:
        read = partial(_bench, upload, known[upload.commit.id], repository)
        benches = ((place.at("benches", index), each) for index, each in enumerate(upload.benches))
        entries = without_aggregates(benches, of_google=upload.tool == "googlecpp")
        yield from each_entry(entries, read, reading)


def _commits(uploads: list[_Upload], reading: Reading) -> dict[str, Commit]:
    """All but the last few commits are the project's past, which causes no alert."""
    hints, known, at_time = reading.hints, dict[str, Commit](), Counter[object]()
    newest = {upload.commit.id for upload in uploads[-_NEWS_UPLOADS:]}
    for upload in uploads:
        sha, time = upload.commit.id, upload.commit.timestamp
        if sha not in known:
            quiet = hints.no_alerts or sha not in newest
            earlier = min(at_time[time], MOST_IN_A_SECOND) if time else 0
            known[sha] = Commit(sha, (hints.branch or _DEFAULT_BRANCH,), time, earlier, quiet)
            at_time[time] += 1
    return known


def _bench(
    upload: _Upload,
    commit: Commit,
    repository: str | None,
    place: Place,
    data: object,
    reading: Reading,
) -> Iterator[Found]:
    result = plain_list.result_of(validated(plain_list.Entry, data), reading)
    result = replace(
        result,
        better=result.better or reading.hints.better or _DIRECTIONS.get(upload.tool or ""),
        observed_at=upload.date or upload.commit.timestamp,
        commit=commit,
        repository=repository,
    )
    yield from plain_list.doubts(place, data, result, reading)
    yield from _doubts_on_direction(place, upload, result)
    yield from result.documents(place, reading)


def _doubts_on_direction(place: Place, upload: _Upload, result: Result) -> Iterator[Note]:
    unit = "ns" if result.measured.timing else result.measured.measurements[0].unit
    ours = units.direction_of(unit) if units.tells_direction(unit) else result.better
    if _DIRECTIONS.get(upload.tool or "", ours) is not ours:
        what = "a time" if result.measured.timing else units.symbol_of(unit)
        yield Note(f"{place.file} says {upload.tool}, but for {what} {ours} counts as better.")


FORMAT = Format(
    "github-action-benchmark",
    "the data.js in which github-action-benchmark keeps a history",
    _recognises,
    _read,
)
