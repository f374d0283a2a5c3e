"""The replies to an import and to a check.

`--json` prints these, `POST /imports` and `POST /checks` send them, and the Python client returns
them. Programs read them by name, so no field is ever renamed.
"""

from typing import Any, Literal, TypedDict


class Counts(TypedDict):
    created: int
    unchanged: int
    skipped: int
    refused: int


class Elsewhere(TypedDict):
    """The best result for the same operation, shape and GPU in another group."""

    run: str
    url: str
    implementation: str
    result: str
    timesBehind: float
    differences: list[dict[str, Any]]
    warnings: list[str]


class Placed(TypedDict):
    id: str
    url: str
    implementation: str
    value: str | None
    group: str
    rank: int | None
    ineligibleReasons: list[str]
    of: int
    efficiency: float | None
    warnings: list[dict[str, str]]
    elsewhere: Elsewhere | None


class Table(TypedDict):
    file: str
    implementations: list[str]
    implementationCount: int
    cases: int
    firstCase: str
    firstValues: dict[str, str]


class Question(TypedDict):
    flag: str
    text: str
    choices: list[str]
    suggestion: str | None


class Refusal(TypedDict):
    file: str
    line: int | None
    path: str
    cause: str  # Advice follows it, a line at a time.
    lines: list[str]  # all of this in words


class Problems(TypedDict):
    warnings: list[str]
    skipped: dict[str, int]
    questions: list[Question]
    refusals: list[Refusal]  # the first thousand
    refusalCount: int


class ImportReply(Problems):
    # These three are null for a dry run, and where the files held nothing to store.
    id: str | None
    url: str | None
    state: Literal["running", "done", "interrupted", "retracted"] | None
    progress: float
    error: str | None  # what interrupted it, unless its process died
    runs: Counts
    otherRecordsCreated: int
    dryRun: bool
    ranks: list[Placed]  # of the first 20 new runs
    alreadyStored: list[str]  # the ids of the first 20 unchanged runs
    codePages: dict[str, str]
    maySupersede: dict[str, str]
    withdrawn: dict[str, str]
    notRead: dict[str, int]
    tables: list[Table]


class CheckedCase(TypedDict):
    case: str
    implementation: str
    result: str | None
    verdict: Literal["ok", "better", "regression", "failed", "no match", "not measured", "ignored"]
    baseline: str | None
    baselineRun: str | None
    baselineProject: str | None
    ratio: float | None
    threshold: float | None
    limit: str | None
    deviation: float | None
    noise: float | None
    seriesUrl: str | None
    diffUrl: str | None
    why: str | None
    new: bool | None
    tooNoisy: bool
    elsewhere: Elsewhere | None


class CheckReply(Problems):
    passed: bool
    summary: str
    geomeanTimesWorse: float | None
    tolerance: float
    oneThreshold: bool  # Whether `tolerance` alone decided every case.
    tooNoisy: int
    cases: list[CheckedCase]
    notMeasured: list[CheckedCase]
