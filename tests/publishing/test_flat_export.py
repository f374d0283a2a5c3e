"""`export --format`, as pandas and a spreadsheet read it."""

import asyncio
import csv
import json
import re
import sys

import pandas as pd
import pytest

from bench import clients
from bench.factories import at_commit, bundle, digest, entry, id_of, manifest, operation, time_of
from bench.processes import command
from kernelgraph.catalog.publishing.flat import MOST_AXIS_COLUMNS, ExportFilter, Row
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.publishing import flat_export
from tests.support.api import ROOT, open_api

READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet}


@pytest.fixture(params=READERS)
def table(request, cli):
    """Imports some entries, and gives what pandas reads of the export, by run."""

    def read(*entries):
        if entries:
            cli.imports(cli.file("runs.json", bundle(*entries)))
        result = cli("export", f"runs.{request.param}", "--format", request.param)
        assert (result.exit_code, "Warning" in result.stderr) == (0, False)
        frame = READERS[request.param](f"runs.{request.param}").set_index("run")
        return frame.astype(object).where(frame.notna(), None)

    return read


def on_workload(made, workload):
    made["workloads"] = [workload]
    made["runs"][0]["run"]["spec"]["workloadDigest"] = digest(workload)
    return made


def with_axes(name="kernel", **axes):
    made = entry(name=name)
    return on_workload(
        made, manifest("WorkloadCase", "case", made["workloads"][0]["spec"] | {"axes": axes})
    )


def test_each_run_has_the_rank_that_the_api_gives(cli, table):
    runs = [
        entry(1000, "a", interval=(990, 1020)),
        entry(1010, "b", interval=(1000, 1030)),
        entry(2000, "c"),
        entry(500, "failed", status="incorrect_numerical"),
        entry(None, "unmeasured"),
        entry(3, "slow", unit="tflops"),
        entry(9, "fast", unit="tflops"),
    ]
    rows = table(*runs)
    assert rows.loc[list(map(id_of, runs)), "rank"].tolist() == [1, 1, 2, None, None, 2, 1]
    asked = {run.pop("id"): run for run in cli.runs("id rank tied")}
    assert rows[["rank", "tied"]].to_dict("index") == asked
    assert rows.loc[id_of(runs[3]), "unranked_because"] == "not_passed"


def test_a_row_says_what_was_measured_and_whose_it_is(table):
    [row] = table(entry(1500, "fused", size=16, project="acme", license="MIT")).to_dict("records")
    assert row.items() >= {
        ("operation", "rmsnorm"),
        ("axis_batch_size", 16),
        ("dtype", "bf16"),
        ("gpu", "NVIDIA B200"),
        ("implementation", "fused"),
        ("project", "acme"),
        ("license", "MIT"),
        ("value", 1500),
        ("unit", "ns"),
        ("lower_is_better", True),
        ("harness", "example"),
    }
    assert pd.Timestamp(row["observed_at"]) == pd.Timestamp("2026-01-01T00:00:00Z")


def test_a_row_has_its_branches_its_commits_time_and_its_software(table):
    made, plain = at_commit(3, 1000, "main", "next"), entry(name="plain")
    page = made["runs"][0]
    page["environment"]["spec"]["software"] = {
        "driver": "580.1",
        "framework": {"name": "torch", "version": "2.9"},
        "libraries": {"triton": "3.5"},
    }
    page["run"]["spec"]["environmentDigest"] = digest(page["environment"])
    rows = table(made, plain)[["branch", "committed_at", "software"]]
    branch, committed_at, software = rows.loc[id_of(made)]
    assert (branch, pd.Timestamp(committed_at)) == ("main next", pd.Timestamp(time_of(3)))
    assert json.loads(software) == {"driver": "580.1", "torch": "2.9", "triton": "3.5"}
    assert rows.loc[id_of(plain)].tolist() == [None, None, "{}"]


def test_values_are_in_base_units(table):
    given = [(13.5, "us"), (2, "tflops"), (1.5, "tb_s"), (2, "kib"), (-7, "joules"), (1e308, "s")]
    runs = [entry(value, unit=unit) for value, unit in given]
    assert table(*runs).loc[list(map(id_of, runs)), ["value", "unit"]].values.tolist() == [
        [13500, "ns"],
        [2000, "gflops"],
        [1500, "gb_s"],
        [2048, "bytes"],
        [-7, "joules"],
        [1e308, "s"],
    ]


def test_a_suite_fills_only_the_axes_on_which_its_cases_agree(table):
    computed = operation()
    computed["spec"]["axes"]["hidden"] = {"role": "constant", "type": "integer", "value": 4096}
    spec = {
        "operationSpecDigest": digest(computed),
        "cases": [{"externalId": f"m{m}", "axes": {"m": m, "n": 8}} for m in (1, 2)],
        "correctness": {"comparator": "allclose"},
        "aggregation": {"metric": "latency", "statistic": "geomean"},
    }
    made = on_workload(entry(of=computed), manifest("WorkloadSuite", "suite", spec))
    [row] = table(made).to_dict("records")
    assert [row[f"axis_{name}"] for name in ("m", "n", "hidden")] == [None, 8, 4096]
    assert (row["suite"], json.loads(row["axes"])) == (True, {"hidden": 4096, "m": [1, 2], "n": 8})


def test_an_axis_may_have_the_name_of_a_column(table):
    [row] = table(with_axes(rank=64, value=-1)).to_dict("records")
    assert (row["rank"], row["axis_rank"], row["value"], row["axis_value"]) == (1, 64, 1000, -1)


def test_rare_axes_past_the_limit_have_no_column_and_are_not_lost(table):
    many = {f"a{number}": number for number in range(MOST_AXIS_COLUMNS + 50)}
    rows = table(wide := with_axes(**many), with_axes("one", z=1), with_axes("two", z=2))
    columns = list(rows.filter(like="axis_"))
    assert (len(columns), columns[0]) == (MOST_AXIS_COLUMNS, "axis_z")
    assert json.loads(rows.loc[id_of(wide), "axes"]) == many


def test_a_run_whose_workload_and_code_have_not_come_has_a_row(cli, table):
    cli.imports(cli.file("run.json", entry()["runs"][0]))
    row = table(entry(size=2)).loc[id_of(entry())]
    assert (row["rank"], row["operation"], row["axis_batch_size"]) == (1, None, None)


def test_an_empty_database_gives_the_headings(table):
    rows = table()
    assert (len(rows), "rank" in rows) == (0, True)


def test_no_text_in_a_csv_begins_a_formula_and_numbers_keep_their_sign(cli):
    written = {
        "=1+1": "'=1+1",
        "+1": "'+1",
        "-1": "'-1",
        "@SUM(A1)": "'@SUM(A1)",
        " =1": "' =1",
        "\uff1d1": "'\uff1d1",
        "\t=1": "\\t=1",
        "a\r\n=1": "a\\r\\n=1",
        "a;=1": "a;'=1",
        'a",=1': 'a",=1',
        "a-b=c": "a-b=c",
    }
    runs = [entry(-2.5, name, unit="joules", gpu="=gpu", project="p") for name in written]
    cli.imports(cli.file("runs.json", bundle(*runs)))
    rows = list(csv.DictReader(cli("export", "-", "--format=csv").stdout.splitlines()))
    assert {row["implementation"] for row in rows} == set(written.values())
    assert {(row["gpu"], row["value"]) for row in rows} == {("'=gpu", "-2.5")}
    cli("export", "runs.parquet", "--format=parquet")
    assert set(pd.read_parquet("runs.parquet")["implementation"]) == set(written)


def test_the_manuals_notebook_shows_each_shapes_leader(cli, capsys):
    cli.imports(cli.file("runs.json", bundle(entry(1234, size=16), entry(5678, "slow", size=16))))
    cli("export", "runs.parquet", "--format=parquet")
    [program] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/jobs/export.md").read_text(), re.S)
    exec(program, {})
    assert capsys.readouterr().out.splitlines()[-1].split() == ["rmsnorm", "16", "1234.0"]


def test_a_csv_may_be_compressed(cli):
    cli.imports(cli.file("runs.json", entry()))
    cli("export", "runs.csv.gz", "--format=csv")
    assert pd.read_csv("runs.csv.gz")["run"].tolist() == [id_of(entry())]


@pytest.mark.parametrize(
    ("name", "format"), [("a.csv", "csv"), ("a.CSV.gz", "csv"), ("a.parquet", "parquet")]
)
def test_without_the_flag_a_tables_name_gets_json_lines_and_a_warning(cli, name, format):
    cli.imports(cli.file("runs.json", entry()))
    warned = cli("export", name).stderr
    assert f"{name} holds JSON lines" in warned and f"--format {format}" in warned
    assert cli.imports(name)["runs"]["unchanged"] == 1
    assert "Warning" not in cli("export", name, "--format=jsonl").stderr
    assert "Warning" not in cli("export", "a.csv.jsonl").stderr


@pytest.mark.parametrize(("name", "cause"), [("-", "not text"), ("a.parquet.gz", "Leave out .gz")])
def test_parquet_needs_a_plain_file(cli, name, cause):
    result = cli("export", name, "--format=parquet")
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_parquet_without_pyarrow_names_the_extra_and_keeps_the_older_file(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "kernelgraph.cli.publishing.parquet_file", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    older = cli.file("runs.parquet", "older")
    assert "kernelgraph[parquet]" in str(cli("export", older, "--format=parquet").exception)
    assert older.read_text() == "older"


async def test_a_write_during_an_export_changes_no_row(api):
    [first] = await api.publish(entry(1000))
    lines = flat_export.lines(await api.service.context(Caller()), ExportFilter())
    await anext(lines)
    await api.publish(entry(500, "faster"))
    row, _ = [json.loads(line) async for line in lines]
    assert (row[0], row[Row._fields.index("rank")]) == (first, 1)
    assert await api.ranks([first]) == [2]


async def test_the_real_catalog_has_the_apis_ranks_and_efficiencies_in_both_formats(
    catalog_url, tmp_path
):
    async with open_api(catalog_url) as api:
        runs = await clients.every_run(api, "id rank efficiency { fraction }")
    ranks = {run["id"]: run["rank"] for run in runs if run["rank"]}
    fractions = {run["id"]: run["efficiency"]["fraction"] for run in runs if run["efficiency"]}
    for format, read in READERS.items():
        arguments = ("export", tmp_path / format, "--format", format)
        assert (await asyncio.to_thread(command, *arguments, mongo_url=catalog_url)).returncode == 0
        rows = read(tmp_path / format).set_index("run")
        assert len(rows) == 7857
        assert rows["rank"].dropna().to_dict() == ranks
        assert rows["efficiency"].dropna().to_dict() == pytest.approx(fractions)
