import gzip
import json

import pytest

from bench.factories import entry, operation
from kernelgraph.catalog.runs.measurements import all_measurements
from kernelgraph.catalog.runs.units import Direction
from tests.sources.support.examples_list import ENTRIES
from tests.sources.support.reading import read
from tests.support.api import counts

LOWER = Direction.LOWER_IS_BETTER


def one(name="softmax", value=10, unit="us", **more):
    return {"name": name, "value": value, "unit": unit, **more}


def figures(run):
    return [(m.statistic, m.value, m.unit) for m in all_measurements(run.document.manifest.spec)]


def test_an_entry_is_a_run(tmp_path):
    found = read(tmp_path, ENTRIES, gpu="b200")
    assert [(r.operation, r.implementation, r.parameters, r.value, r.unit) for r in found.runs] == [
        ("softmax", "triton", {"n": "4096", "dtype": "bf16"}, 12500, "ns"),
        ("array-copy", "unknown", {}, 1500, "ops_s"),
    ]
    assert {run.gpu for run in found.runs} == {"NVIDIA B200"}
    assert found.runs[1].document.manifest.metadata.description == "20 samples"


def test_lines_and_a_lone_entry_read_like_a_list(tmp_path):
    def groups(content):
        return [(run.group, run.value) for run in read(tmp_path, content, gpu="B200").runs]

    assert groups("\n".join(map(json.dumps, ENTRIES))) == groups(ENTRIES) != []
    assert groups(ENTRIES[0]) == groups(ENTRIES)[:1]


def test_it_needs_a_gpu(tmp_path):
    found = read(tmp_path, ENTRIES)
    assert found.runs == []
    assert ["--gpu NAME" in refusal for refusal in found.refusals] == [True]


def test_flags_give_what_an_entry_lacks(tmp_path):
    entries = [{"name": "softmax", "value": 2}, one(implementation="own")]
    flags = {"format": "list", "gpu": "B200", "unit": "ms", "harness": "do_bench"}
    runs = read(tmp_path, entries, **flags, implementation="main", axes="dtype=bf16").runs
    assert [(run.implementation, run.value) for run in runs] == [("main", 2e6), ("own", 1e4)]
    assert runs[0].parameters == {"dtype": "bf16"}
    assert runs[0].protocol.manifest.spec.harness.name == "do_bench"
    assert runs[0].group == runs[1].group
    assert read(tmp_path, entries, **flags, project="Mine").runs[0].implementation == "Mine"


@pytest.mark.parametrize(
    ("unit", "stored"),
    [
        ("ns/iter", (10, "ns")),
        ("ms/op", (10**7, "ns")),
        ("µs per call", (10**4, "ns")),
        ("nsec", (10, "ns")),
        ("B/op", (10, "bytes")),
        ("Megabytes", (10, "mb")),
        ("allocs/op", (10, "allocs_op")),
        ("ms/token", (10, "ms_token")),
        ("M rows/s", (10, "m_rows_s")),
        ("MB/s", (0.01, "gb_s")),
        ("%", (10, "percent")),
        ("Percent", (10, "percent")),
        ("% of peak", (10, "percent_of_peak")),
    ],
)
def test_units_are_read_as_the_actions_tools_write_them(tmp_path, unit, stored):
    [run] = read(tmp_path, [one(unit=unit)], gpu="B200", better=LOWER).runs
    assert (run.value, run.unit) == stored


@pytest.mark.parametrize(
    ("written", "unit", "spread"),
    [
        ("± 3", "us", [("range", 3000, "ns")]),
        (3, "us", [("range", 3000, "ns")]),
        ("±250 ns", "us", [("range", 250, "ns")]),
        ("+/- 2%", "ops/sec", [("range", 0.2, "ops_s")]),
        ("5%", "Percent", []),
        ("± 500", "MB/s", [("range", 0.5, "gb_s")]),
        ("stddev: 1e-1", "ms", [("std", 10**5, "ns")]),
        ("stddev: 0.1", "iter/sec", []),
        ("± 1,024", "us", []),
        ("± 3 MB", "us", []),
        ("9 - 11", "us", []),
    ],
)
def test_a_range_is_kept_and_is_a_deviation_only_if_it_says_so(tmp_path, written, unit, spread):
    [run] = read(tmp_path, [one(unit=unit, range=written)], gpu="B200", better=LOWER).runs
    assert figures(run)[1:] == spread
    assert run.document.manifest.metadata.labels["range"] == str(written)


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (one(value=None), "value"),
        (one(value="1,024"), "value"),
        (one(value=True), "value"),
        (one(value=-1), "value"),
        (one(unit=""), "--unit"),
        (one(parameters=[1]), "parameters"),
        (one(parameters={"dtype": "fp16"}), "'dtype' is given twice"),
    ],
)
def test_a_bad_entry_is_refused_alone(tmp_path, bad, said):
    found = read(tmp_path, [bad, one()], gpu="B200", axes="dtype=bf16")
    assert len(found.runs) == 1
    assert [said in refusal for refusal in found.refusals] == [True]


def test_a_field_or_a_flag_that_is_not_read_is_named(tmp_path):
    notes = read(tmp_path, [one(batch=1), one(batch=2)], gpu="B200", operation="other").notes
    assert sum("'batch'" in note for note in notes) == 1
    assert sum("name their operations" in note for note in notes) == 1


def test_entries_that_only_their_extra_tells_apart_get_a_warning(tmp_path):
    def warned(*entries):
        return sum("one case" in note for note in read(tmp_path, entries, gpu="B200").notes)

    assert warned(one(extra="N=1"), one(value=20, extra="N=2")) == 1
    assert warned(one(parameters={"N": 1}), one(value=20, parameters={"N": 2})) == 0


@pytest.mark.parametrize("names", [["a+b", "a-b", "A-B"], ["a-b", "A-B", "a+b"]])
def test_names_whose_slugs_agree_stay_apart(cli, tmp_path, names):
    together = read(tmp_path, [one(name) for name in names], gpu="B200")
    assert len({run.group for run in together.runs}) == 3
    assert sum("ranks apart" in note for note in together.notes) == 2
    for outcome in (counts(created=1), counts(unchanged=1)):
        for name in names:
            assert cli.imports(cli.file("a.json", [one(name)]), "--gpu=B200")["runs"] == outcome
    stored = {run["comparisonGroup"]["id"] for run in cli.runs("comparisonGroup { id }")}
    assert stored == {run.group for run in together.runs}


def test_a_stored_operation_is_found_by_its_slug_or_alias(cli):
    known = operation("rmsnorm")
    renamed = known | {"metadata": {"name": "rms-norm"}}
    for manifest in (known, renamed):
        cli.imports(cli.file("known.json", entry(of=manifest)))
    listed = cli.file("list.json", [one("rmsnorm"), one("rms-norm", 11)])
    assert cli.imports(listed, "--gpu=B200")["runs"] == counts(created=2)
    assert cli.query("{ operations { totalCount } }") == {"totalCount": 1}


def test_a_list_ranks_with_a_table_and_adds_nothing_the_second_time(cli):
    table = cli.file("table.csv", "N,Torch (ms)\n64,0.02\n")
    cli.imports(table, "--gpu=B200", "--operation=softmax")
    entries = [
        one(parameters={"N": 64}, implementation="Triton"),
        one("decode", 5, "ops/sec", implementation="Slow"),
        one("decode", 9, "ops/sec", implementation="Fast"),
        one("load", 50, "Percent", better="lower"),
    ]
    first = cli.imports(cli.file("list.json", entries), "--gpu=B200")
    assert first["runs"] == counts(created=4)
    runs = cli.runs("rank implementation { name }")
    ranks = {run["implementation"]["name"]: run["rank"] for run in runs}
    assert ranks == {"Triton": 1, "Torch": 2, "Fast": 1, "Slow": 2, "unknown": 1}
    moved = cli.file("elsewhere/other.json", entries)
    assert cli.imports(moved, "--gpu=b200")["runs"] == counts(unchanged=4)


def test_the_entries_of_a_real_history_keep_their_values_and_a_group_each(shared, tmp_path):
    text = gzip.decompress((shared / "samples/history/data.js.gz").read_bytes()).decode()
    [commits] = json.loads(text.partition("=")[2])["entries"].values()
    entries = [*commits[0]["benches"], *commits[-1]["benches"]]
    runs = read(tmp_path, entries, gpu="A100").runs
    assert {each["unit"] for each in entries} == {run.unit for run in runs} == {"ns"}
    assert [run.value for run in runs] == [int(each["value"] + 0.5) for each in entries]
    pairs = {(each["name"], run.group) for each, run in zip(entries, runs, strict=True)}
    assert len(pairs) == len({name for name, _ in pairs}) == len({group for _, group in pairs}) > 50
