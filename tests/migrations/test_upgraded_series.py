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


def cut_off_after(part):
    async def cut_off(*arguments):
        await part(*arguments)
        raise ConnectionAbortedError

    return cut_off


def test_a_series_that_the_catalog_cut_is_joined_though_the_step_is_cut_off(
    cli, released, monkeypatch
):
    released(benchmark_data({NAME: [100] * 8}), *FLAGS)
    released(CATALOG)
    released([{"name": NAME, "value": 101, "unit": "us"}], *FLAGS, *at(8))

    # It is cut off before the runs move, and then before the series are counted again.
    for name in ("_take_over", "_join"):
        with monkeypatch.context() as patched, pytest.raises(ConnectionAbortedError):
            patched.setattr(rebuilding, name, cut_off_after(getattr(rebuilding, name)))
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
