"""The series that release bbfe276 cut in two, or stored without their zeros, come whole."""

import pytest

from bench.factories import benchmark_data
from kernelgraph.db.admin import rebuilding
from tests.history.test_check_names import CATALOG, NAME, at
from tests.migrations.releases import unpacked
from tests.sources.test_gpu_memory import FIRST, SECOND, report
from tests.support.checking import BRANCH, FLAGS, by_case, check, results, series

pytestmark = pytest.mark.bulk


@pytest.fixture
def released(cli, new_url, monkeypatch, tmp_path_factory):
    """Imports a file with the release's own command."""
    release = unpacked("bbfe276", tmp_path_factory.mktemp("release"))
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)

    def imports(content, *flags):
        done = release.command("import", cli.file("old.json", content), *flags, mongo_url=new_url)
        assert done.returncode == 0, done.stderr

    return imports


def values(cli):
    assert cli("verify").exit_code == 0
    return [each["plot"]["values"] for each in series(cli)]


def cut_off_after(count, store):
    """It stores so many parts of the rebuild, and then loses its connection."""

    async def first(found):
        nonlocal count
        async for findings in found:
            yield findings
            if findings and not (count := count - 1):
                raise ConnectionAbortedError

    return lambda connection, found: store(connection, first(found))


def test_a_series_that_the_catalog_cut_is_joined_though_the_step_is_cut_off(
    cli, released, monkeypatch
):
    released(benchmark_data({NAME: [100] * 8}), *FLAGS)
    released(CATALOG)
    released([{"name": NAME, "value": 101, "unit": "us"}], *FLAGS, *at(8))

    for _ in range(5):
        with monkeypatch.context() as patched, pytest.raises(ConnectionAbortedError):
            patched.setattr(rebuilding, "_store", cut_off_after(1, rebuilding._store))
            cli("verify")
    assert values(cli) == [[1e5] * 8 + [101e3]]
    [case] = check(cli, results(cli, **{NAME: 300}), *BRANCH)["cases"]
    assert (case["verdict"], case["ratio"]) == ("regression", 3)
    cli.imports(results(cli, **{NAME: 102}), *FLAGS, *at(9))
    assert values(cli) == [[1e5] * 8 + [101e3, 102e3]]


def test_a_series_that_a_driver_cut_is_joined_and_goes_on_under_either(cli, released):
    for number, memory in enumerate((FIRST, SECOND)):
        released(report(memory), "--project=acme", *at(number))
    for number, memory in enumerate((FIRST, SECOND), 2):
        cli.imports(cli.file("new.json", report(memory)), "--project=acme", *at(number))
        slower = cli.file("slower.json", report(memory, 0.003))
        [case] = check(cli, slower, "--project=acme", "--against-branch=main")["cases"]
        assert case["verdict"] == "regression"
    assert values(cli) == [[1e6] * 4]


def test_a_series_gains_its_zeros(cli, released):
    released(benchmark_data({"freed": [64, 64, 0, 0, 0], "none": [0] * 5}, "bytes"), *FLAGS)
    assert sorted(values(cli)) == [[0] * 5, [64, 64, 0, 0, 0]]
    answer = check(cli, results(cli, unit="bytes", freed=64, none=0), *BRANCH)
    assert by_case(answer) == {"freed": "regression", "none": "ok"}


def test_a_change_that_rounding_made_is_gone(cli, released):
    released(benchmark_data({"short": [1.49] * 8 + [1.51] * 8}, "ns"), *FLAGS)
    assert series(cli)[0]["changes"]["nodes"] == []


def test_an_upgrade_leaves_only_the_newest_commit_of_main_on_the_board(cli, released):
    released(benchmark_data({"a": [90, 80, 100]}), *FLAGS, "--software=cuda=12.8")
    released([{"name": "a", "value": 70, "unit": "us"}], *FLAGS, *at(3), "--software=cuda=13.0")
    branched = [*at(4), "--branch=fix", "--software=cuda=13.0"]
    released([{"name": "a", "value": 10, "unit": "us"}], *FLAGS, *branched)
    assert sorted(values(cli)) == [[1e4], [9e4, 8e4, 1e5, 7e4]]
    runs = cli.runs("rank ineligibleReasons primaryMeasurement { value }")
    assert {
        r["primaryMeasurement"]["value"]: r["rank"] or r["ineligibleReasons"] for r in runs
    } == {
        **{value: ["OLDER_COMMIT"] for value in (9e4, 8e4, 1e5)},
        7e4: 1,
        1e4: ["OTHER_BRANCH"],
    }
    assert cli.query("{ records { totalCount } }")["totalCount"] == 0
    assert (
        cli.query('{ project(slug: "acme") { commits { totalCount } } }')["commits"]["totalCount"]
        == 5
    )
