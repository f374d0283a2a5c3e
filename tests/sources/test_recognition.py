"""Recognising files, and reading them with what is stored already."""

import json
from dataclasses import replace

import pytest

from bench import factories
from kernelgraph.catalog.publishing.batch import Item, Note, Refusal
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats import FORMATS
from kernelgraph.sources.formats.export import writing
from kernelgraph.sources.reading import AlreadyStored, Format, Hints, Needs
from kernelgraph.sources.recognition import recognise_all
from tests.sources.support import (
    examples,
    examples_harnesses,
    examples_kernel_libraries,
    examples_pytorch,
)

STORED = Operation.parse(factories.operation("stored"), aliases=("001_rmsnorm",))
OTHER = Operation.parse(factories.operation("other"), aliases=("001_rmsnorm",))
KNOWN = AlreadyStored(dict.fromkeys((STORED.id, STORED.slug, *STORED.aliases), STORED))
NEED_NOTHING = {
    "export": b"".join(writing.operation(OTHER)).decode(),
    "manifests": factories.entry(),
    "solution": {"name": "a", "definition": "b", "sources": []},
    "nvbench": examples.nvbench((0.001, 0.002)),
    "nvbench-csv": examples_harnesses.TABLES["nvbench-csv"],
    "liger": examples.LIGER,
    **examples_pytorch.JSON_FILES,
    **examples_kernel_libraries.TABLES,
    **examples_kernel_libraries.JSON_FILES,
}


@pytest.fixture
def recognise(tmp_path):
    def recognise(*contents, **hints):
        paths = [tmp_path / str(number) for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return recognise_all([File(path.name, path) for path in paths], Hints(**hints))

    return recognise


def last(kind, found):
    documents = [each.document for each in found if isinstance(each, Item)]
    return [document for document in documents if isinstance(document, kind)][-1]


class Untouchable(dict):
    def _fail(self, *_):
        raise AssertionError("A format that says it needs nothing looked at what is stored")

    get = __contains__ = __getitem__ = _fail


@pytest.mark.parametrize("name", [each.name for each in FORMATS if each.needs < Needs.OPERATIONS])
def test_a_format_that_needs_no_stored_operation_never_looks(recognise, name):
    recognised = recognise(NEED_NOTHING[name], gpu="B200")
    assert [format.name for format, _ in recognised.files] == [name]
    assert recognised.needs < Needs.OPERATIONS
    found = list(recognised.read(AlreadyStored(Untouchable(), Untouchable())))
    assert found and not any(isinstance(each, Refusal) for each in found)


def test_a_format_needs_what_is_stored_unless_it_says_otherwise(recognise):
    assert Format("new", "a new format", bool, lambda *_: iter(())).needs is Needs.OPERATIONS
    assert recognise(factories.entry(), [examples.SOL]).needs is Needs.OPERATIONS


def test_a_submission_gets_the_stored_operation_and_its_largest_suite(recognise):
    def suite(cases, metric="latency"):
        spec = {
            "operationSpecDigest": STORED.id,
            "cases": [{"externalId": str(number), "axes": {}} for number in range(cases)],
            "correctness": {"comparator": "sol_execbench_eval"},
            "aggregation": {"metric": metric, "statistic": "mean"},
        }
        return Workload.parse(factories.manifest("WorkloadSuite", "suite", spec))

    known = replace(KNOWN, suites={STORED.id: [suite(1), suite(2), suite(3, "score")]})
    found = list(recognise([examples.SOL]).read(known))
    assert (last(Operation, found), last(Workload, found)) == (STORED, suite(2))
    assert not any(isinstance(each, Note) for each in found)


@pytest.mark.parametrize("name", ["stored", "001_RMSNorm", STORED.id, STORED.id[7:].upper()])
def test_the_operation_flag_finds_what_the_api_would(recognise, name):
    table = recognise("N,a (ms)\n1,2\n", gpu="B200", operation=name)
    assert last(Operation, table.read(KNOWN)) == STORED


@pytest.mark.parametrize(
    ("curated", "known", "winner"),
    [(True, KNOWN, OTHER), (False, KNOWN, STORED), (False, AlreadyStored(), OTHER)],
)
def test_only_a_curated_operation_takes_a_name_from_a_stored_one(recognise, curated, known, winner):
    export = b"".join(writing.operation(replace(OTHER, curated=curated))).decode()
    assert last(Operation, recognise([examples.SOL], export).read(known)).id == winner.id


@pytest.mark.parametrize(
    ("document", "field"),
    [
        ({**examples.SOL, "gpu_type": "x" * 201}, "spec.hardware.product"),
        ({**examples.SOL, "worker_id": "x" * 201}, "metadata.labels.worker"),
        ({**examples.SCORE, "code": "a", "file_name": "x" * 201}, "spec.source.fileName"),
        ({**examples.DEFINITION, "axes": {"B": {"type": "free"}}}, "spec.axes.b.role"),
        ({**examples.DEFINITION, "inputs": {}}, "spec.inputs"),
    ],
)
def test_a_value_that_no_manifest_can_hold_is_refused_by_its_field(recognise, document, field):
    [refusal] = recognise([document]).read(AlreadyStored())
    assert ".".join(refusal.field) == field
    assert refusal.cause.startswith(f"{field}: ")


def test_a_bad_value_that_all_runs_share_refuses_only_its_file(recognise):
    bad = {**examples.nvbench((0.001, 0.002)), "devices": [{"id": 0, "name": "x" * 201}]}
    refusal, *rest = recognise(bad, examples.LIGER).read(AlreadyStored())
    assert str(refusal) == "0: spec.hardware.product: has 201 characters, and the limit is 200"
    assert rest and all(isinstance(each, Item) for each in rest)
