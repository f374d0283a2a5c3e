"""The flags that say what a result file does not.

The command's options, the fields of `ResultsInput`, the parameters of `POST /imports` and the
Python client's keywords are all made from these classes. `sources/hints.py` reads their values.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, NamedTuple, TypeAlias, TypedDict, get_args, get_type_hints

# A flag of this type may be repeated. A mapping stands for a NAME=VALUE for each of its items.
Several: TypeAlias = str | Sequence[str] | Mapping[str, object]
Time: TypeAlias = str | datetime


class ResultFlags(TypedDict, total=False):
    format: Annotated[str, "The files' format, if it is not recognised."]
    gpu: Annotated[str, "The GPU, such as B200."]
    unit: Annotated[str, "Of a table's values: ms, TFLOPS, GB/s."]
    better: Annotated[str, "higher or lower, for a unit that does not say, such as %."]
    operation: Annotated[str, "The operation's slug."]
    axes: Annotated[Several, "A table's axis columns or `none`, and fixed axes: M,N,K,dtype=bf16."]
    implementation: Annotated[str, "The name of the code that was measured."]
    harness: Annotated[str, "What took the measurements."]
    project: Annotated[
        str, "Whose code it is. By default, a held token's project or the code's name."
    ]
    observed_at: Annotated[Time, "A date or a time: 2026-08-01, 2026-08-01T12:00:00Z."]
    software: Annotated[Several, "Versions that it ran on: cuda=12.8,triton=3.4."]
    level: Annotated[int | str, "The level of KernelBench's results."]
    columns: Annotated[Several, "The columns of a table that are implementations: A,B."]
    value: Annotated[str, "The measured column, in a table where each row is a run."]
    implementation_column: Annotated[
        str, "The column that names each row's code, or several: kernel,tile."
    ]
    operation_column: Annotated[str, "The column of a table that names each row's operation."]
    gpu_column: Annotated[str, "The column of a table that names each row's GPU."]
    unit_column: Annotated[str, "The column of a table that names each row's unit."]
    skip: Annotated[Several, "Leave out a table's rows that have one of these cells."]
    parts: Annotated[str, "What else a table's names hold: {implementation}_{pass}."]
    repeats: Annotated[Several, "The columns in which a table's repeats differ: seed."]
    across: Annotated[str, "A name for the axis whose values are a table's headings."]
    header: Annotated[str, "Names for all of a table's columns: kernel,N,ms."]
    table: Annotated[Several, "Which tables of a file to read, by heading."]
    decimal_mark: Annotated[str, "point or comma, for a table's numbers such as 1,024."]
    lists: Annotated[Several, "The axis columns in which 128,256 is a list of sizes."]
    suite: Annotated[str, "Which suite of a data.js to read."]


class CommitFlags(TypedDict, total=False):
    commit: Annotated[
        str, "The hash of the commit. The command and the client also take HEAD, and ask git."
    ]
    branch: Annotated[str, "The branch whose series it joins."]
    tag: Annotated[Several, "A name to compare it by, such as v1.2. With HEAD, git gives its tags."]
    committed_at: Annotated[Time, "When it was made, which is its place in a series."]
    within_second: Annotated[int | str, "How many of its ancestors were made in that second."]
    repository: Annotated[str, "The repository's address, for links to commits."]
    no_alerts: Annotated[bool, "For filling in the past: announce no change and no leader."]


class ImportFlags(ResultFlags, CommitFlags, total=False):
    license: Annotated[
        Several,
        "The code's licence, such as MIT, or NAME=MIT for one implementation and *=MIT for all. "
        "By default, the SPDX-License-Identifier of its source.",
    ]


class BaselineFlags(TypedDict, total=False):
    against_branch: Annotated[str, "Judge by the level and noise of this branch of the project."]
    base: Annotated[str, "Use the branch's history only up to this commit."]
    base_committed_at: Annotated[Time, "It places a base that was never measured."]
    against: Annotated[
        str, "Judge by a rival in the files, a stored implementation or project, or `leader`."
    ]
    tolerance: Annotated[
        Several, "The least change that counts: 5% by default, 1us, 'gemm*=10%' or 'tiny*=1us'."
    ]
    ignore: Annotated[Several, "Report the cases that fit this pattern, and do not judge them."]
    require_all: Annotated[bool, "Fail if the files lack a case of the baseline."]


class CheckFlags(ResultFlags, BaselineFlags, total=False):
    pass


# The command has no option for these, since it asks git.
FROM_GIT = ("within_second", "base_committed_at")


class Flag(NamedTuple):
    kind: Any
    help: str


def flags_of(group: type) -> dict[str, Flag]:
    hints = get_type_hints(group, include_extras=True)
    return {name: Flag(*get_args(hint)) for name, hint in hints.items()}


def as_option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def name_of(option: str) -> str:
    return option.removeprefix("--").replace("-", "_")
