"""FlashInfer-Bench's and SOL-ExecBench's traces, and checking one against another."""

import json

import pytest

from tests.sources.support import examples
from tests.sources.support.reading import read
from tests.sources.support.samples import partition, whole_nanoseconds
from tests.support.api import Cli, counts


def definition(expression="n", **axes):
    tensor = {"shape": ["m"], "dtype": "float16"}
    return {
        "name": "gather",
        "axes": {"n": {"type": "var"}, "m": {"type": "expr", "expression": expression}, **axes},
        "inputs": {"x": tensor},
        "outputs": {"y": tensor},
    }


def trace(ms=0.1, *, uuid=None, path=None, second=0, solution="main", environment=None):
    x = {"type": "safetensors", "path": path, "tensor_key": "x"} if path else {"type": "random"}
    return {
        "definition": "gather",
        "solution": solution,
        "workload": {"axes": {"n": 7}, "inputs": {"x": x}, "uuid": uuid},
        "evaluation": {
            "status": "PASSED",
            "environment": environment or {"hardware": "NVIDIA B200"},
            "timestamp": f"2026-09-01T10:00:{second:02}",
            "performance": {"latency_ms": ms},
        },
    }


def two_workloads(short, skewed, second=0, **more):
    return [
        trace(short, uuid="w-1", path="short.safetensors", second=second, **more),
        trace(skewed, uuid="w-2", path="skewed.safetensors", second=second + 1, **more),
    ]


def without_uuids(traces):
    return [{**each, "workload": {**each["workload"], "uuid": None}} for each in traces]


def checked(cli, traces, *flags, against="main"):
    result = cli("check", cli.file("new.json", traces), f"--against={against}", "--json", *flags)
    cases = json.loads(result.stdout)["cases"]
    return result.exit_code, [(case["verdict"], case["ratio"]) for case in cases]


def store(cli, traces, *flags):
    return cli.imports(cli.file("d.json", definition()), cli.file("t.json", traces), *flags)


def test_an_older_trace_names_its_gpu_as_the_device(tmp_path):
    older = read(tmp_path, trace(environment={"device": "NVIDIA B200"}))
    assert [run.gpu for run in older.runs] == ["NVIDIA B200"]
    assert older.ids == read(tmp_path, trace()).ids


@pytest.mark.parametrize("device", ["cuda", "cuda:1", 0])
def test_a_devices_number_is_not_a_gpu(tmp_path, device):
    [refusal] = read(tmp_path, trace(environment={"device": device})).refusals
    assert "--gpu" in refusal


@pytest.mark.parametrize(
    ("expression", "size"),
    [
        ("n / 2 * 4", 14),
        ("n // 2 * 4", 12),
        ("n ** 2", 49),
        ("2 ** -1 * (N + 1)", 4),
        ("(n + 2) ** 0.5", 3),
        ("-(-n // 2)", 4),
        ("+n % 4", 3),
        ("(n + 1) * 1.25", 10),
        ("n * 1e1 - .5 * 2.", 69),
        ("3 ** 33 - 1", 3**33 - 1),
    ],
)
def test_an_axis_expression_is_worked_out_as_sol_execbench_does(tmp_path, expression, size):
    [run] = read(tmp_path, definition(expression), trace()).runs
    assert run.workload.manifest.spec.tensors["x"].shape == [size]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("n / 2", "is 3.5, which is not a whole number"),
        ("9**9**9", "has no value"),
        ("2 ** 53", "has no value"),
        ("1e999", "has no value"),
        ("(-n) ** 0.5", "has no value"),
        ("0 ** -1", "has no value"),
        ("n % 0", "has no value"),
        ("abs(n)", "has no value"),
        ("2j", "has no value"),
        ("m + 1", "has no value"),
    ],
)
def test_an_axis_with_no_whole_value_refuses_its_workload(tmp_path, expression, cause):
    found = read(tmp_path, definition(expression), trace())
    assert found.runs == []
    [refusal] = found.refusals
    assert cause in refusal


def test_two_axes_that_differ_only_in_letter_case_are_refused(tmp_path):
    [refusal] = read(tmp_path, definition(N={"type": "const", "value": 64})).refusals
    assert "'n' and 'N' differ" in refusal


def test_workloads_with_other_input_files_share_a_group_with_a_warning(cli):
    summary = store(cli, two_workloads(0.1, 0.9))
    assert [(each["rank"], each["of"]) for each in summary["ranks"]] == [(1, 2), (2, 2)]
    assert any("differ only in their input files" in each for each in summary["warnings"])
    assert store(cli, two_workloads(0.1, 0.9))["runs"] == counts(unchanged=2)


def test_a_workloads_uuid_and_files_are_outside_every_digest(tmp_path):
    one, other = (
        read(tmp_path, definition(), trace(uuid=name, path=name * 300)) for name in ("a", "b")
    )
    assert one.ids == other.ids != []


def test_workloads_with_the_same_inputs_give_no_warning(tmp_path):
    traces = [trace(uuid="a"), trace(uuid="b"), trace(path="x"), trace(path="x", solution="two")]
    found = read(tmp_path, definition(), traces)
    assert len(found.runs) == 4
    assert not any("input files" in note for note in found.notes)


@pytest.mark.parametrize("against", ["main", "leader"])
def test_check_pairs_runs_by_their_workloads_uuid(cli, against):
    store(cli, two_workloads(0.1, 0.9))
    assert checked(cli, two_workloads(0.1, 0.9), against=against) == (0, [("ok", 1), ("ok", 1)])
    swapped = checked(cli, two_workloads(0.9, 0.1, second=10), against=against)
    assert swapped == (1, [("regression", 9), ("better", pytest.approx(1 / 9))])
    assert checked(cli, two_workloads(0.1, 0.9, second=10)[1:], against=against) == (0, [("ok", 1)])
    assert "· w-2 ·" in cli("check", "t.json", f"--against={against}").stdout


@pytest.mark.parametrize("mode", ["--against-branch=main", "--against=main"])
def test_workloads_that_share_a_group_are_judged_and_missed_apart(cli, mode):
    at = [f"--commit={'a' * 40}", "--branch=main", "--committed-at=2026-01-01"]
    store(cli, two_workloads(0.1, 0.9), "--project=acme", *at)
    skewed = cli.file("new.json", two_workloads(0.1, 1.8, second=10)[1:])
    answer = json.loads(cli("check", skewed, "--project=acme", mode, "--json").stdout)
    assert [(case["verdict"], case["ratio"]) for case in answer["cases"]] == [("regression", 2)]
    assert [case["baseline"] for case in answer["notMeasured"]] == ["100.0 µs"]


def test_check_finds_a_workloads_baseline_past_the_first_page(cli):
    fast = [trace(0.1 + n / 1000, uuid="w-1", path="short.safetensors") for n in range(101)]
    store(cli, [*fast, two_workloads(0.1, 0.9)[1]])
    assert checked(cli, two_workloads(0.1, 0.9, second=10)) == (0, [("ok", 1), ("ok", 1)])


def test_check_pairs_by_uuid_through_a_server(server, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELGRAPH_TOKEN", server.admin)
    cli, remote = Cli(tmp_path), f"--url={server.url}"
    store(cli, two_workloads(0.1, 0.9), remote)
    monkeypatch.delenv("KERNELGRAPH_TOKEN")
    assert checked(cli, two_workloads(0.1, 0.9, second=10), remote) == (0, [("ok", 1), ("ok", 1)])


def test_a_new_uuid_has_a_baseline_only_if_its_inputs_are_generated(cli):
    store(cli, [trace(0.1, uuid="old"), *two_workloads(0.1, 0.9)])
    new = [trace(0.9, uuid="new"), trace(0.5, uuid="w-3", path="third.safetensors")]
    assert checked(cli, new) == (1, [("regression", 9), ("no match", None)])


def test_baselines_without_a_uuid_are_paired_in_order_of_speed(cli):
    twice = [*two_workloads(0.1, 0.9), *two_workloads(0.101, 0.901, second=2)]
    store(cli, without_uuids([*twice, *two_workloads(0.2, 0.3, solution="other")]))
    for against in ("main", "leader"):
        assert checked(cli, two_workloads(0.1, 0.9), against=against) == (0, [("ok", 1), ("ok", 1)])
    assert checked(cli, two_workloads(0.9, 0.9, second=10)) == (1, [("regression", 9), ("ok", 1)])
    assert checked(cli, two_workloads(0.1, 8.1, second=10)) == (1, [("ok", 1), ("regression", 9)])
    assert "in order of speed" in cli("check", "new.json", "--against=main").stderr


def test_a_better_baseline_without_a_uuid_still_counts(cli):
    store(cli, [trace(0.1), trace(0.9, uuid="w-1", second=1)])
    assert checked(cli, [trace(0.9, uuid="w-1", second=2)]) == (1, [("regression", 9)])


@pytest.mark.parametrize("name", ["flashinfer-gemm", "flashinfer-rmsnorm", "sol-linear-backward"])
def test_a_real_trace_gives_its_values_shapes_and_groups(tmp_path, shared, name):
    folder = shared / "samples/trace" / name
    paths = sorted(folder.glob("*trace.jsonl"))
    rows = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    defined = json.loads((folder / "definition.json").read_text())
    found = read(tmp_path, folder / "definition.json", *paths)
    assert found.refusals == []
    for run, row in zip(found.runs, rows, strict=True):
        evaluation = row["evaluation"]
        ms = (evaluation["performance"] or {}).get("latency_ms")
        assert (run.value, run.unit) == ((whole_nanoseconds(ms), "ns") if ms else (None, None))
        assert (run.implementation, run.status.name) == (row["solution"], evaluation["status"])
        assert run.gpu == evaluation["environment"]["hardware"]
        sizes = {key: axis.get("value") for key, axis in defined["axes"].items()}
        sizes |= row["workload"]["axes"]
        assert {key: each.shape for key, each in run.workload.manifest.spec.tensors.items()} == {
            key.lower(): [sizes[axis] for axis in each["shape"]]
            for key, each in defined["inputs"].items()
        }
    settings = [(row["workload"]["axes"], row["evaluation"]["environment"]) for row in rows]
    assert partition(run.group for run in found.runs) == partition(settings)


def test_a_trace_takes_the_definition_in_its_own_folder(cli):
    for folder, size in (("narrow", 8), ("wide", 64)):
        axes = examples.DEFINITION["axes"] | {"H": {"type": "const", "value": size}}
        cli.file(f"{folder}/definition.json", examples.DEFINITION | {"axes": axes})
        cli.file(f"{folder}/trace.json", examples.TRACE)
    assert cli.imports("narrow", "wide")["runs"] == counts(created=2)
    workloads = [run["workload"]["manifest"] for run in cli.runs("workload { manifest }")]
    assert sorted(each["spec"]["tensors"]["x"]["shape"] for each in workloads) == [[6, 4], [6, 32]]
