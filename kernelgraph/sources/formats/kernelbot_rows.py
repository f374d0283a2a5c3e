"""The fields of KernelBot's rows, and which of a submission's rows counts."""

import math
import re
from contextlib import suppress
from typing import Annotated, Final, Literal

import orjson
from pydantic import AliasChoices, BeforeValidator, Field, ValidationError

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.batch import Refusal
from kernelgraph.sources.files.files import File, lowered
from kernelgraph.sources.rows import Instant, Number, Row, Text, Time, Whole

RANKED_MODE: Final = "leaderboard"
_NEEDED_WHOLE = ("problem_name", "run_result", "run_system_info")


def _object(value: object) -> object:
    """Parquet tools write a nested object as JSON text, or as a list of pairs."""
    value = orjson.loads(value) if isinstance(value, str) else value
    pairs = isinstance(value, list) and all(isinstance(p, list) and len(p) == 2 for p in value)
    return {str(k): v for k, v in value} if pairs and isinstance(value, list) else value


def _unless_nan(value: object) -> object:
    """A failed run has no score, which pandas writes as NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value


_Score = Annotated[Number | None, BeforeValidator(_unless_nan)]
_Mode = Annotated[
    Literal["leaderboard", "test", "benchmark", "profile", "private", "script", "reference"],
    # A profile has a row for each shape: profile.0, profile.1 and so on.
    BeforeValidator(
        lambda mode: re.sub(r"^profile\.[0-9]+$", "profile", str(mode).strip().lower())
    ),
]


class Board(Row):
    id: Whole
    name: Text


class _System(Row):
    gpu: Text | None = None
    torch: str | None = None
    platform: str | None = None


class _Attempt(Row):
    """How a row of either layout ended. The older layout starts these names with `run_`."""

    submission_id: Whole
    mode: _Mode = Field(RANKED_MODE, validation_alias=AliasChoices("run_mode", "mode"))
    passed: bool | None = Field(None, validation_alias=AliasChoices("run_passed", "passed"))
    score: _Score = Field(None, validation_alias=AliasChoices("run_score", "score"))
    secret: bool | None = Field(None, validation_alias=AliasChoices("run_secret", "secret"))
    runner: Text | None = None
    run_system_info: Annotated[_System, BeforeValidator(_object)] = _System()


class Submission(_Attempt):
    user_id: Text
    user_name: str | None = None
    problem_name: Text | None = None
    leaderboard_id: Whole | None = None
    submission_time: Instant | None = None
    file_name: str | None = None
    code: object = None
    truncated_cells: list[str] = []


class Results(Submission):
    run_result: Annotated[dict[str, object], BeforeValidator(_object)] = {}


class Shape(Row):
    spec: Text
    status: str = "pass"
    mean: Time | None = None
    best: Time | None = None
    worst: Time | None = None
    std: Time | None = None
    runs: Whole | None = None


class Submissions:
    """What a file's rows say of each submission on each GPU, whatever their order.

    KernelBot runs a submission twice, the second time with a secret seed. It ranks the public
    score, unless the secret run failed. Most of the dataset does not say which row is which.
    """

    def __init__(self, file: File) -> None:
        self._failed: set[tuple[int, str]] = set()
        self._best: dict[tuple[int, str], float] = {}
        for entry in file.entries("rows"):
            if not isinstance(entry, Refusal):
                # A bad row is refused later, when it is read for its runs.
                with suppress(ValidationError):
                    self._add(_Attempt.model_validate(unwrapped(entry[1])))

    @staticmethod
    def _key(row: _Attempt) -> tuple[int, str]:
        return row.submission_id, (row.runner or row.run_system_info.gpu or "").casefold()

    def _add(self, row: _Attempt) -> None:
        key = self._key(row)
        if row.passed is False:
            self._failed.add(key)
        if row.mode == RANKED_MODE and row.score is not None and not row.secret:
            self._best[key] = min(row.score, self._best.get(key, math.inf))

    def is_repeat(self, row: _Attempt) -> bool:
        """Among rows that are not marked, the best one counts, as it does in the catalog."""
        best = self._best.get(self._key(row))
        if best is None:
            # With no public score to carry it, a secret run's failure has to stand for itself.
            return bool(row.secret) and row.score is not None
        return bool(row.secret) or row.score != best

    def passed(self, row: _Attempt) -> bool:
        if row.passed is None:
            raise Invalid("passed: required, but missing", field=["passed"])
        return self._key(row) not in self._failed


def unwrapped(data: object) -> object:
    """The dataset viewer's API puts each row under `row`, and lists the cells that it cut short."""
    row, cut = lowered(data).get("row", data), lowered(data).get("truncated_cells")
    if not isinstance(row, dict) or not isinstance(cut, list):
        return row
    names = {str(name).lower() for name in cut}
    return lowered(row) | dict.fromkeys(names) | {"truncated_cells": sorted(names)}


def check_whole(row: Submission) -> None:
    if lost := [name for name in row.truncated_cells if name in _NEEDED_WHOLE]:
        raise Invalid(
            f"{lost[0]}: the dataset viewer cut it short. Import the dataset's Parquet file",
            field=[lost[0]],
        )
