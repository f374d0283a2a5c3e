"""One GPU is one environment, whatever its driver reserves."""

import json

import pytest

from bench.factories import sha_of
from bench.processes import command
from kernelgraph.catalog.runs.manifests.environment import Hardware
from kernelgraph.sources.building import builders
from tests.sources.support import examples
from tests.support.api import counts

FIRST, SECOND, THIRD = 85_017_493_504, 85_029_027_840, 84_987_740_160


def report(memory, seconds=0.001):
    made = examples.nvbench((seconds,))
    made["devices"][0]["global_memory_size"] = memory
    return made


def environment(memory):
    gpu = Hardware(
        vendor="nvidia", product="NVIDIA H100", architecture="sm_90", memory_bytes=memory
    )
    return builders.environment(gpu).json()


def memories(cli):
    runs = cli.runs("environment { hardware { memoryBytes } }")
    return sorted(run["environment"]["hardware"]["memoryBytes"] for run in runs)


@pytest.mark.parametrize("together", [False, True])
def test_totals_that_drivers_vary_share_a_group_and_add_nothing_again(cli, together):
    files = [cli.file("a.json", report(FIRST)), cli.file("b.json", report(SECOND, 0.002))]
    for given in [files] if together else [files[:1], files[1:]]:
        cli.imports(*given)
    assert memories(cli) == [FIRST, FIRST]
    assert cli.imports(*reversed(files))["runs"] == counts(unchanged=2, skipped=2)


def test_a_card_or_a_slice_of_half_the_size_ranks_apart(cli):
    cli.imports(cli.file("a.json", report(FIRST)), cli.file("b.json", report(FIRST // 2)))
    assert memories(cli) == [FIRST // 2, FIRST]


def test_a_stored_total_is_kept_and_a_new_one_joins_the_oldest(cli):
    for memory in (SECOND, FIRST):
        cli.imports(cli.file("stored.json", environment(memory)))
    cli.imports(cli.file("a.json", report(FIRST)), cli.file("c.json", report(THIRD, 0.002)))
    assert memories(cli) == [FIRST, SECOND]


def test_a_series_and_its_check_go_on_under_a_new_driver(cli):
    for number, memory in enumerate((FIRST, SECOND), 1):
        at = [f"--commit={sha_of(number)}", "--branch=main", f"--committed-at=2026-01-0{number}"]
        cli.imports(cli.file("r.json", report(memory)), "--project=acme", *at)
    assert len({run["series"][0]["id"] for run in cli.runs("series { id }")}) == 1
    slower = cli.file("new.json", report(THIRD, 0.003))
    checked = cli("check", slower, "--project=acme", "--against-branch=main", "--json")
    assert [case["verdict"] for case in json.loads(checked.stdout)["cases"]] == ["regression"]


def test_they_share_a_group_through_a_server(server, tmp_path):
    for place, memory in enumerate((FIRST, SECOND), 1):
        path = tmp_path / "r.json"
        path.write_text(json.dumps(report(memory, place / 1000)))
        done = command("import", path, "--json", "--url", server.url, token=server.admin)
        assert json.loads(done.stdout)["ranks"][0]["of"] == place
