"""Rows of GPU MODE's KernelBot dataset: its boards, per-shape results and scores."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Final, Literal

import orjson
from pydantic import BeforeValidator

from catalog.batch import Place
from catalog.digests import digest_of_text
from catalog.errors import Invalid, quoted
from catalog.manifests import RunStatus
from catalog.names import slugify
from catalog.origins import KERNELBOT
from catalog.records import Implementation, Operation, Protocol
from catalog.validation import validated
from sources import building, hardware, shapes
from sources.files import File, lowered
from sources.parameters import Parameters
from sources.reading import (
    FlagsNeeded,
    Format,
    Found,
    Note,
    Reading,
    Skipped,
    each_record,
    guarded,
    within,
)
from sources.rows import Instant, Number, Row, Text, Time, Whole

_COMPARATOR = "kernelbot_eval"
_RANKED_MODE: Final = "leaderboard"
# These words are part of the digests, and so of the groups that the catalog's runs are in.
_SHAPE_NOTES = (
    "Per-case wall-clock statistics as published in the KernelBot dataset. Comparable only within "
    "one leaderboard problem and GPU type; runner software versions ride each run's labels."
)
_SCORE_NOTES = (
    "Aggregate leaderboard score in seconds over the problem's published benchmark suite, as "
    "computed by the upstream ranked run. Comparable only within one leaderboard problem and "
    "runner type."
)


def _object(value: object) -> object:
    """Parquet tools write a nested object as JSON text, or as a list of pairs."""
    value = orjson.loads(value) if isinstance(value, str) else value
    pairs = isinstance(value, list) and all(isinstance(p, list) and len(p) == 2 for p in value)
    return {str(k): v for k, v in value} if pairs and isinstance(value, list) else value


_Mode = Annotated[
    Literal["leaderboard", "test", "benchmark", "profile", "private", "script", "reference"],
    BeforeValidator(lambda mode: str(mode).strip().lower()),
]


class _Board(Row):
    id: Whole
    name: Text


class _System(Row):
    gpu: Text | None = None
    torch: str | None = None
    platform: str | None = None


class _Submission(Row):
    submission_id: Whole
    user_id: Text
    user_name: str | None = None
    problem_name: Text | None = None
    leaderboard_id: Whole | None = None
    submission_time: Instant | None = None
    file_name: str | None = None
    code: Any = None


class _Results(_Submission):
    run_mode: _Mode = _RANKED_MODE
    run_passed: bool
    run_score: Number | None = None
    run_result: Annotated[dict[str, Any], BeforeValidator(_object)] = {}
    run_system_info: Annotated[_System, BeforeValidator(_object)] = _System()


class _Shape(Row):
    spec: Text
    status: str = "pass"
    mean: Time | None = None
    best: Time | None = None
    worst: Time | None = None
    std: Time | None = None
    runs: Whole | None = None


class _Score(_Submission):
    mode: _Mode = _RANKED_MODE
    passed: bool
    score: Number | None = None
    runner: Text | None = None


def _unwrapped(data: Any) -> Any:
    """The dataset viewer's API puts each row under `row`."""
    return lowered(data).get("row", data)


def _board(place: Place, data: Any, reading: Reading) -> Iterator[Found]:
    board = validated(_Board, _unwrapped(data))
    reading.boards[board.id] = board.name
    yield from ()


def _operation(
    reading: Reading, row: _Submission, gpu: str | None
) -> tuple[str, Operation, list[Note]]:
    board = row.problem_name or reading.boards.get(row.leaderboard_id or -1)
    needed = {} if gpu else {"--gpu NAME": "the GPU, since a row does not name it"}
    if not board and not reading.hints.operation:
        needed["--operation SLUG"] = (
            f"the problem of leaderboard {row.leaderboard_id}. Or import the dataset's "
            "leaderboards table in the same command"
        )
    if needed:
        raise FlagsNeeded(needed)
    if board:
        return board, *building.catalog_operation(reading, board, f"gpumode-{slugify(board)}")
    operation = building.hinted_operation(reading, reading.hints.operation or "")
    return next(iter(operation.aliases), operation.slug), operation, []


def _protocol(reading: Reading, statistic: str, notes: str) -> Protocol:
    spec = {
        "harness": {
            "name": "reference-kernels eval.py",
            "repository": "https://github.com/gpu-mode/reference-kernels",
        },
        "measurement": {"timer": "wall_clock", "primaryStatistic": statistic},
        "correctness": {"reference": "problem reference implementation", "comparator": _COMPARATOR},
        "comparability": {"family": "gpumode_kernelbot", "notes": notes},
    }
    return building.protocol(reading, f"KernelBot {statistic}", spec)


def _entrant(
    reading: Reading, row: _Submission, board: str, operation: Operation, gpu: dict[str, str]
) -> building.Entrant:
    name = row.user_name or f"KernelBot user {row.user_id}"
    owner = building.project(reading, name, f"kernelbot-user-{slugify(row.user_id)}")
    spec = building.submission_spec(operation, row.submission_id, gpu)
    spec["callable"] = {"language": "python"}
    if isinstance(row.code, str):
        spec["source"] = {
            "contentDigest": digest_of_text(row.code),
            "fileName": row.file_name,
            "sizeBytes": len(row.code.encode()),
        }
    title, name = f"{board} · submission {row.submission_id}", f"kernelbot-{row.submission_id}"
    built = building.manifest("ImplementationRevision", title, spec, name=name)
    return reading.build(Implementation, built, project=owner.id), owner


def _native(row: _Submission, benchmark: str, metrics: dict[str, Any]) -> dict[str, Any]:
    return {
        "source": KERNELBOT.id,
        "benchmark": benchmark,
        "externalId": f"submission/{row.submission_id}",
        "metrics": building.pruned(metrics) or None,
    }


def _results(place: Place, data: Any, reading: Reading) -> Iterator[Found]:
    row = validated(_Results, _unwrapped(data))
    cases: dict[int, dict[str, Any]] = {}
    for key, value in lowered(row.run_result).items():
        if (match := re.fullmatch(r"benchmark\.([0-9]{1,6})\.(\w+)", key)) and value is not None:
            cases.setdefault(int(match[1]), {})[match[2]] = value
    if row.run_mode != _RANKED_MODE or not cases:
        yield Skipped("rows that are not leaderboard runs, or that measured no shape")
        return
    for index, fields in sorted(cases.items()):
        at = place.at("run_result", f"benchmark.{index}")
        yield from guarded(at, _shape(at, row, index, fields, reading), is_run=True)


def _shape(
    place: Place, row: _Results, index: int, fields: dict[str, Any], reading: Reading
) -> Iterator[Found]:
    system, shape = row.run_system_info, validated(_Shape, fields)
    gpu_name = system.gpu or reading.hints.gpu
    board, operation, notes = _operation(reading, row, gpu_name)
    gpu = hardware.named(gpu_name or "")
    parameters = within("spec", lambda: _parameters(shape.spec))
    tensors = shapes.input_tensors(operation.manifest.spec, parameters.axes)
    passed = row.run_passed and shape.status.lower() != "fail"
    if passed and shape.mean is None:
        raise Invalid("mean: required, but missing", field=["mean"])
    metrics = {"mean_ns": shape.mean, "best_ns": shape.best, "leaderboard_score_s": row.run_score}
    yield from notes
    yield from building.Result(
        operation=operation,
        workload=building.case(
            reading, operation, parameters, {"comparator": _COMPARATOR}, tensors
        ),
        protocol=_protocol(reading, "mean", _SHAPE_NOTES),
        environment=building.environment(reading, gpu),
        entrant=_entrant(reading, row, board, operation, gpu),
        status=RunStatus.PASSED if passed else RunStatus.INCORRECT_NUMERICAL,
        observed_at=row.submission_time,
        spec={**_timing(shape), "sourceNative": _native(row, f"{board}/{index}", metrics)},
        metadata={
            "title": f"{board} · submission {row.submission_id} · case {index}",
            "labels": {"torch": system.torch, "platform": system.platform},
        },
    ).found(place, reading)


def _parameters(spec: str) -> Parameters:
    pairs = [part.partition(":") for part in spec.split(";") if part.strip()]
    if not all(colon for _, colon, _ in pairs):
        raise Invalid(f"{quoted(spec)} is not a list such as 'm: 1024; n: 512'")
    return Parameters.of(*({name: value} for name, _, value in pairs))


def _timing(shape: _Shape) -> dict[str, Any]:
    if shape.mean is None:
        return {}
    spec = building.measured(shape.mean, "ns", "mean", shape.runs or None)
    for name, value in (("minimum", shape.best), ("maximum", shape.worst)):
        if value is not None:
            spec["timing"]["latencyNs"][name] = building.nanoseconds(value, "ns")
    if shape.std is not None:
        spread = building.figure("latency", "std", shape.std, "ns")
        spec["measurements"] = [building.pruned(spread | {"sampleCount": shape.runs or None})]
    return spec


def _score(place: Place, data: Any, reading: Reading) -> Iterator[Found]:
    row = validated(_Score, _unwrapped(data))
    if row.mode != _RANKED_MODE or (row.score is None and not row.passed):
        yield Skipped("rows that are not leaderboard runs, or that failed without a score")
        return
    if row.score is None:
        raise Invalid("score: a row that passed needs one", field=["score"])
    runner = row.runner or reading.hints.gpu
    board, operation, notes = _operation(reading, row, runner)
    gpu = hardware.of_runner(runner or "")
    suite = building.suite(reading, operation, "score", _COMPARATOR)
    statistic = suite.json()["spec"]["aggregation"]["statistic"]
    yield from notes
    yield from building.Result(
        operation=operation,
        workload=suite,
        protocol=_protocol(reading, statistic, _SCORE_NOTES),
        environment=building.environment(reading, gpu),
        entrant=_entrant(reading, row, board, operation, gpu),
        status=RunStatus.PASSED if row.passed else RunStatus.INCORRECT_NUMERICAL,
        observed_at=row.submission_time,
        spec={
            "measurements": [building.figure("score", statistic, row.score, "s")],
            "sourceNative": _native(row, board, {"leaderboard_score_s": row.score}),
        },
        metadata={"title": f"{board} · submission {row.submission_id} · leaderboard score"},
    ).found(place, reading)


def _format(
    name: str, description: str, keys: set[str], read: Callable[..., Iterator[Found]]
) -> Format:
    def recognises(file: File) -> bool:
        return any(lowered(_unwrapped(row)).keys() >= keys for row in file.first_records("rows"))

    return Format(
        name,
        f"KernelBot dataset rows {description}",
        recognises,
        lambda file, reading: each_record(
            file.records("rows"), read, reading, is_run=read is not _board
        ),
    )


BOARDS = _format("kernelbot-boards", "that name its boards", {"id", "name", "deadline"}, _board)
RESULTS = _format("kernelbot", "with run_result", {"submission_id", "run_result"}, _results)
SCORES = _format("kernelbot-scores", "with score", {"submission_id", "score"}, _score)
