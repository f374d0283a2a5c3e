"""Rows of GPU MODE's KernelBot dataset: its boards, per-shape results and scores."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Item, Note, Place, Skipped
from kernelgraph.catalog.publishing.questions import WHICH_GPU, Question
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.manifests.environment import Hardware
from kernelgraph.catalog.runs.manifests.implementation import SourceFile
from kernelgraph.catalog.runs.manifests.protocol import (
    Comparability,
    CorrectnessCheck,
    Harness,
    Method,
    ProtocolSpec,
)
from kernelgraph.catalog.runs.manifests.run import ReportedMeasurement, SourceNative
from kernelgraph.catalog.runs.manifests.workload import Tolerance
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.sources import KERNELBOT
from kernelgraph.sources.building import builders, environments, shapes, source_texts
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Measured, Result, deviation, timed
from kernelgraph.sources.files.files import File, lowered
from kernelgraph.sources.formats.kernelbot_rows import (
    RANKED_MODE,
    Board,
    Results,
    Shape,
    Submission,
    Submissions,
    check_whole,
    unwrapped,
)
from kernelgraph.sources.reading import Format, Found, Reading
from kernelgraph.sources.refusals import Unclear, all_or_refusal, each_entry, in_field

_COMPARATOR = "kernelbot_eval"
_REPEAT = Skipped("secret runs, and other repeats of a submission on one GPU")
_CUT_CODE = Note(
    "The dataset viewer cut some rows' code short, so their implementations have no source hash. "
    "The dataset's Parquet files hold the whole code."
)
# Do not reword these. They are part of a digest, which must match that of the catalog's protocol.
_SHAPE_NOTES = (
    "Per-case wall-clock statistics as published in the KernelBot dataset. Comparable only within "
    "one leaderboard problem and GPU type; runner software versions ride each run's labels."
)
_SCORE_NOTES = (
    "Aggregate leaderboard score in seconds over the problem's published benchmark suite, as "
    "computed by the upstream ranked run. Comparable only within one leaderboard problem and "
    "runner type."
)


def _board(place: Place, data: object, reading: Reading) -> Iterator[Found]:
    board = validated(Board, unwrapped(data))
    reading.boards[board.id] = board.name
    yield from ()


def _operation(
    reading: Reading, row: Submission, gpu: str | None
) -> tuple[str, Operation, list[Note]]:
    """Returns the board's name, its operation and any warning. It names every missing flag."""
    board = row.problem_name or reading.boards.get(row.leaderboard_id or -1)
    questions = [] if gpu else [WHICH_GPU]
    if not board and not reading.hints.operation:
        text = (
            f"Which problem does leaderboard {row.leaderboard_id} set? Or import the dataset's "
            "leaderboards table in the same command."
        )
        questions.append(Question("--operation", text))
    if questions:
        raise Unclear(*questions)
    notes = [_CUT_CODE] if "code" in row.truncated_cells else []
    if board:
        operation, more = builders.catalog_operation(reading, board, f"gpumode-{slugify(board)}")
        return board, operation, notes + more
    operation = builders.hinted_operation(reading, reading.hints.operation or "")
    return next(iter(operation.aliases), operation.slug), operation, notes


def _protocol(statistic: str, notes: str) -> Protocol:
    spec = ProtocolSpec(
        harness=Harness(
            name="reference-kernels eval.py",
            repository="https://github.com/gpu-mode/reference-kernels",
        ),
        measurement=Method(timer="wall_clock", primary_statistic=statistic),
        correctness=CorrectnessCheck(
            reference="problem reference implementation", comparator=_COMPARATOR
        ),
        comparability=Comparability(family="gpumode_kernelbot", notes=notes),
    )
    return builders.protocol(f"KernelBot {statistic}", spec)


def _entrant(row: Submission, board: str, operation: Operation, gpu: Hardware) -> builders.Entrant:
    user = row.user_name or f"KernelBot user {row.user_id}"
    source = None
    if isinstance(row.code, str):
        source = SourceFile(
            content_digest=digest_of_text(row.code),
            file_name=row.file_name,
            size_bytes=len(row.code.encode()),
        )
    id = row.submission_id
    return builders.entrant(
        builders.project(user, f"kernelbot-user-{slugify(row.user_id)}"),
        builders.metadata(f"{board} · submission {id}", name=f"kernelbot-{id}"),
        builders.submission_spec(operation, id, gpu, "python", source),
    )


def _code(place: Place, row: Submission) -> Iterator[Found]:
    """It follows the row's runs, since a held token may send only its implementations' code."""
    if isinstance(row.code, str):
        yield source_texts.beside_results(place.at("code"), row.code)


def _native(row: Submission, benchmark: str, **metrics: float | None) -> SourceNative:
    return SourceNative(
        source=KERNELBOT.id,
        benchmark=benchmark,
        external_id=f"submission/{row.submission_id}",
        metrics={name: value for name, value in metrics.items() if value is not None} or None,
    )


def _results(
    submissions: Submissions, place: Place, data: object, reading: Reading
) -> Iterator[Found]:
    row = validated(Results, unwrapped(data))
    if row.mode == RANKED_MODE:
        check_whole(row)
    cases: dict[int, dict[str, object]] = {}
    for key, value in lowered(row.run_result).items():
        if (match := re.fullmatch(r"benchmark\.([0-9]{1,6})\.(\w+)", key)) and value is not None:
            cases.setdefault(int(match[1]), {})[match[2]] = value
    if row.mode != RANKED_MODE or not cases:
        yield Skipped("rows that are not leaderboard runs, or that measured no shape")
        return
    if submissions.is_repeat(row):
        yield _REPEAT
        return
    row = row.model_copy(update={"passed": submissions.passed(row)})
    for index, fields in sorted(cases.items()):
        at = place.at("run_result", f"benchmark.{index}")
        found = all_or_refusal(at, _shape(at, row, index, fields, reading), is_run=True)
        yield from _as_repeats(found, row)
    yield from _code(place, row)


def _as_repeats(found: Iterable[Found], row: Submission, is_likely: bool = True) -> Iterator[Found]:
    """A row that may be the secret run has other figures, and corrects nothing."""
    is_repeat = is_likely and row.secret is not False
    return (replace(f, is_repeat=True) if is_repeat and isinstance(f, Item) else f for f in found)


def _shape(
    place: Place, row: Results, index: int, fields: dict[str, object], reading: Reading
) -> Iterator[Found]:
    system, shape = row.run_system_info, validated(Shape, fields)
    gpu_name = system.gpu or reading.hints.gpu
    board, operation, notes = _operation(reading, row, gpu_name)
    environment = environments.named(reading, gpu_name or "")
    with in_field("spec"):
        parameters = _parameters(shape.spec)
    tensors = shapes.input_tensors(operation.manifest.spec, parameters.axes)
    passed = row.passed and shape.status.lower() != "fail"
    if passed and shape.mean is None:
        raise Invalid("mean: required, but missing", field=["mean"])
    metrics = {"mean_ns": shape.mean, "best_ns": shape.best, "leaderboard_score_s": row.score}
    yield from notes
    yield from Result(
        operation=operation,
        workload=builders.case(operation, parameters, Tolerance(comparator=_COMPARATOR), tensors),
        protocol=_protocol("mean", _SHAPE_NOTES),
        environment=environment,
        entrant=_entrant(row, board, operation, environment.manifest.spec.hardware),
        status=RunStatus.PASSED if passed else RunStatus.INCORRECT_NUMERICAL,
        observed_at=row.submission_time,
        measured=_measured(shape),
        source_native=_native(row, f"{board}/{index}", **metrics),
        title=f"{board} · submission {row.submission_id} · case {index}",
        labels={"torch": system.torch, "platform": system.platform},
    ).documents(place, reading)


def _parameters(spec: str) -> Parameters:
    pairs = [part.partition(":") for part in spec.split(";") if part.strip()]
    if not all(colon for _, colon, _ in pairs):
        raise Invalid(f"{quoted(spec)} is not a list such as 'm: 1024; n: 512'")
    return Parameters.of(*({name: value} for name, _, value in pairs))


def _measured(shape: Shape) -> Measured:
    if shape.mean is None:
        return Measured()
    samples = shape.runs or None
    figures = timed("mean", "ns", samples, mean=shape.mean, minimum=shape.best, maximum=shape.worst)
    return figures if shape.std is None else figures.plus(deviation(shape.std, samples))


def _score(
    submissions: Submissions, place: Place, data: object, reading: Reading
) -> Iterator[Found]:
    row = validated(Submission, unwrapped(data))
    runner = row.runner or reading.hints.gpu
    if row.mode != RANKED_MODE or (row.score is None and not (row.passed is not None and runner)):
        yield Skipped("rows that are not leaderboard runs, or that have no score and no runner")
        return
    if row.score is None and row.passed:
        raise Invalid("score: a row that passed needs one", field=["score"])
    if submissions.is_repeat(row):
        yield _REPEAT
        return
    check_whole(row)
    board, operation, notes = _operation(reading, row, runner)
    environment = environments.of_runner(reading, runner or "")
    suite, statistic = builders.suite(reading, operation, "score", _COMPARATOR)
    score = partial(ReportedMeasurement, metric="score", statistic=statistic, unit="s")
    yield from notes
    result = Result(
        operation=operation,
        workload=suite,
        protocol=_protocol(statistic, _SCORE_NOTES),
        environment=environment,
        entrant=_entrant(row, board, operation, environment.manifest.spec.hardware),
        status=RunStatus.PASSED if submissions.passed(row) else RunStatus.INCORRECT_NUMERICAL,
        observed_at=row.submission_time,
        measured=Measured(measurements=[] if row.score is None else [score(value=row.score)]),
        source_native=_native(row, board, leaderboard_score_s=row.score),
        title=f"{board} · submission {row.submission_id} · leaderboard score",
    )
    # A page of the dataset may end between a submission's public run and its secret one.
    key = row.submission_id, environment.id
    yield from _as_repeats(result.documents(place, reading), row, key in reading.scored)
    reading.scored.add(key)
    yield from _code(place, row)


def _has_keys(file: File, *keys: str) -> bool:
    return any(lowered(unwrapped(row)).keys() >= set(keys) for row in file.first_entries("rows"))


def _format(
    name: str, key: str, read: Callable[[Submissions, Place, object, Reading], Iterator[Found]]
) -> Format:
    return Format(
        name,
        f"KernelBot dataset rows with {key}",
        lambda file: _has_keys(file, "submission_id", key),
        lambda file, reading: each_entry(
            file.entries("rows"), partial(read, Submissions(file)), reading
        ),
        takes=("operation",),
    )


BOARDS = Format(
    "kernelbot-boards",
    "KernelBot dataset rows that name its boards",
    lambda file: _has_keys(file, "id", "name", "deadline"),
    lambda file, reading: each_entry(file.entries("rows"), _board, reading, is_run=False),
)
RESULTS = _format("kernelbot", "run_result", _results)
SCORES = _format("kernelbot-scores", "score", _score)
