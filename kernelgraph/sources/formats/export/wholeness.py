"""Looks through an export before any of it is imported, and refuses one that is not whole."""

import re
from dataclasses import dataclass, field

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.publishing.batch import Refusal
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.export.rows import END, START

# Parsing is slow, so only the few lines that may matter here are parsed.
_MATTERS = re.compile(rf'"(?:{START}"|{END}"|corrections"|retractedBy":\s*"|supersedesId":\s*")')


@dataclass
class Survey:
    """Each run is named by its digest, or in KernelIndex's rows by its UUID."""

    superseded: set[str] = field(default_factory=set)
    successors: set[str] = field(default_factory=set)
    has_unmarked_rows: bool = False  # KernelIndex and our earlier releases mark no start or end.


def survey(file: File) -> Survey:
    found, retracted, corrected = Survey(), set[str](), set[str]()
    start, rows, last = None, 0, (0, "")
    for number, line in file.lines():
        if not line.strip():
            continue
        last = number, line
        match file.value_of(number, line) if _MATTERS.search(line) else None:
            case Refusal(cause=cause) if file.is_json_lines:
                raise _not_whole(f"at line {number}, {cause}")
            case _, {"table": str(table)} if table == START:
                if start:
                    raise _not_whole(f"the export that starts at line {start} has no last line")
                start, rows = number, 0
                continue
            case _, {"table": str(table), "row": row} if table == END:
                _check_end(number, row, rows if start else None)
                start = None
                continue
            case _, {"table": "corrections", "row": {"runDigest": str(run)} as row}:
                corrected.add(run)
                if successor := row.get("supersededBy"):
                    found.superseded.add(run)
                    found.successors.add(str(successor))
            case _, {"table": "benchmark_runs", "row": {"supersedesId": str(run)}}:
                found.superseded.add(run.lower())
            case _, {"row": {"retractedBy": str(), "runDigest": str(run)}}:
                retracted.add(run)
        rows += 1
        found.has_unmarked_rows |= not start
    if start:
        raise _not_whole(f"it stops at line {last[0]}, and no `{END}` row follows")
    if file.is_json_lines and isinstance(broken := file.value_of(*last), Refusal):
        raise _not_whole(f"at line {last[0]}, {broken.cause}")
    # Every release has written a correction for each retraction, after all of the runs.
    if found.has_unmarked_rows and (lost := retracted - corrected):
        raise _not_whole(f"the retracted run {min(lost)} has no row in `corrections`")
    return found


def _check_end(line: int, row: object, rows: int | None) -> None:
    if rows is None:
        raise _not_whole(f"the export that ends at line {line} has no `{START}` row")
    stated = row.get("rows") if isinstance(row, dict) else None
    if stated != rows:
        raise _not_whole(f"it has {rows:,} rows, but line {line} says that it had {quoted(stated)}")


def _not_whole(cause: str) -> Invalid:
    return Invalid(
        f"is an export that is cut off or lacks lines: {cause}. Nothing of it was imported. "
        "Copy or export it again"
    )
