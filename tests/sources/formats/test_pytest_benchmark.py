"""pytest-benchmark's JSON."""

import json

import pytest

from tests.sources.support import examples
from tests.sources.support.examples_harnesses import (
    GOOGLE,
    PYTEST,
    figures,
    pytest_report,
    pytest_test,
)
from tests.sources.support.reading import read
from tests.support.api import counts

SUM = "tests/test_array.py::test_sum"


@pytest.fixture
def runs(tmp_path):
    def runs(*tests, node="runner-1", **hints):
        found = read(tmp_path, pytest_report(*tests, node=node), gpu="T4", **hints)
        assert not found.refusals
        return found.runs

    return runs


def test_a_test_is_a_run_with_its_params_as_axes(runs):
    [run] = runs(pytest_test(SUM, "8-shape0", size=8, shape=[2, 4]))
    assert (run.value, run.unit, figures(run)) == (2_000_000, "ns", (7, 100_000))
    assert (run.operation, run.implementation) == ("test-array-test-sum", "arrays")
    assert run.parameters == {"size": "8", "shape": "[2, 4]"}
    assert run.document.manifest.spec.timing.latency_ns.median == 1_500_000


def test_a_param_can_name_the_implementation_so_that_libraries_rank_together(cli):
    arguments = cli.file("out.json", PYTEST), "--gpu=T4", "--implementation-column=module"
    ranks = [(each["value"], each["rank"]) for each in cli.imports(*arguments)["ranks"]]
    assert sorted(ranks) == [("1.00 ms", 1), ("2.00 ms", 2)]
    names = {run["implementation"]["name"] for run in cli.runs("implementation { name }")}
    assert names == {"numpy", "cupy"}
    assert cli.imports(*arguments)["runs"] == counts(unchanged=2)


def test_a_test_without_that_param_needs_the_implementation_flag(tmp_path, runs):
    test = pytest_test(SUM, "8", size=8)
    [refusal] = read(tmp_path, pytest_report(test), gpu="T4", implementation_column="lib").refusals
    assert "has no parameter 'lib' for --implementation-column. It has size" in refusal
    [run] = runs(test, implementation_column="lib", implementation="main")
    assert run.implementation == "main"


def test_tests_of_one_name_rank_apart_unless_the_operation_flag_joins_them(runs):
    functions = (SUM, "other/test_array.py::test_sum", "tests/test_array.py::TestA::test_sum")
    assert len({run.group for run in runs(*map(pytest_test, functions))}) == 3
    first, second = runs(pytest_test(SUM), pytest_test(f"{SUM}_fused"), operation="sum")
    assert (first.group, second.implementation) == (second.group, "test_array::test_sum_fused")


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("<function softmax at {}>", "softmax"),
        ("<module 'cupy' from '/venv-{}/cupy/__init__.py'>", "cupy"),
        ("<class 'numpy.float32'>", "numpy.float32"),
        ("torch.float16", "torch.float16"),
        ("<models.Net object at {}>", "value0 <models.Net object>"),
    ],
)
def test_addresses_paths_and_the_machines_name_split_no_group(runs, printed, shown):
    def run(address):
        value = f"UNSERIALIZABLE[{printed.format(address)}]"
        return runs(pytest_test(SUM, "value0", value=value), node=address)[0]

    assert run("0x7f01").group == run("0x7f02").group
    assert run("0x7f01").parameters == {"value": shown}


@pytest.mark.parametrize(
    "value", ["<function <lambda> at 0x7f01>", "<Net object at 0x7f01>", "array([0, ..., 9])"]
)
def test_values_that_print_alike_share_no_group(runs, value):
    tests = (pytest_test(SUM, id, value=f"UNSERIALIZABLE[{value}]") for id in ("small", "large"))
    assert len({run.group for run in runs(*tests)}) == 2


def test_implementations_rank_together_on_an_object_that_has_no_name(runs):
    net = "UNSERIALIZABLE[<Net object at 0x7f01>]"
    tests = [pytest_test(SUM, f"net0-{name}", net=net, lib=name) for name in ("numpy", "cupy")]
    assert len({run.group for run in runs(*tests, implementation_column="lib")}) == 1


@pytest.mark.parametrize("value", ["<Net object at 0x7f01>", "array([0, ..., 9])", "Net()"])
def test_the_implementations_part_of_an_id_stays_out_of_the_workload(runs, value):
    tests = [
        pytest_test(SUM, f"{net}-8-{lib}", net=f"UNSERIALIZABLE[{value}]", n=8, lib=lib)
        for net in ("llama-7b", "llama-70b")
        for lib in ("numpy", "cupy")
    ]
    first, second, third, fourth = (run.group for run in runs(*tests, implementation_column="lib"))
    assert first == second != third == fourth


def test_a_random_array_is_known_by_its_id(runs):
    tests = (pytest_test(SUM, "rand", x=f"UNSERIALIZABLE[tensor([{n}])]") for n in (0.3, 0.7))
    assert [runs(test)[0].parameters for test in tests] == [{"x": "rand tensor"}] * 2


def test_odd_params_are_kept(runs):
    [run] = runs(pytest_test(SUM, "None-inf-8-3", axis=None, norm=float("inf"), K=8, k=3))
    assert run.parameters == {"axis": "None", "norm": "inf", "k": "8", "k_2": "3"}
    assert runs(pytest_test(SUM, "a-b"))[0].parameters == {"id": "a-b"}


def test_another_timer_is_another_protocol(runs):
    on_cpu = pytest_test(SUM) | {"options": {"timer": "process_time"}}
    assert len({run.group for run in runs(pytest_test(SUM), on_cpu)}) == 2


def test_a_bad_test_is_refused_alone_and_a_file_needs_its_gpu(tmp_path):
    report = pytest_report(pytest_test(SUM, mean="abc"), pytest_test(f"{SUM}_fused"))
    found = read(tmp_path, report, gpu="T4")
    [refusal] = found.refusals
    assert (len(found.runs), "stats.mean" in refusal) == (1, True)
    assert "--gpu NAME" in read(tmp_path, report).refusals[0]


def test_the_three_formats_with_a_list_of_benchmarks_are_told_apart(tmp_path):
    extra = {"devices": [], "context": {}}
    found = read(tmp_path, PYTEST | extra, extra | GOOGLE, examples.nvbench((0.001,)), gpu="T4")
    harnesses = sorted(run.protocol.manifest.spec.harness.name for run in found.runs)
    assert harnesses == ["Google Benchmark", "NVBench", "pytest-benchmark", "pytest-benchmark"]


def test_the_sample_has_the_values_and_groups_of_its_file(tmp_path, shared):
    path = shared / "samples/pytest-benchmark/array.json"
    tests = json.loads(path.read_text())["benchmarks"]
    assert len({run.group for run in read(tmp_path, path, gpu="V100").runs}) == 48
    found = read(tmp_path, path, gpu="V100", implementation_column="module").runs
    cases = set()
    for run, test in zip(found, tests, strict=True):
        stats, params = test["stats"], test["params"]
        assert (run.value, run.unit) == (pytest.approx(stats["mean"] * 1e9, abs=0.5), "ns")
        assert figures(run) == pytest.approx((stats["rounds"], stats["stddev"] * 1e9), abs=0.5)
        assert run.implementation == params["module"]
        assert run.parameters == {"shape": str(params["shape"])}
        cases.add((run.group, test["name"].partition("[")[0], str(params["shape"])))
    assert len(cases) == len({run.group for run in found}) == 24
