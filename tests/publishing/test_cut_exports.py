"""An export shows whether it is whole, and a withdrawn run never comes back from a part of one."""

import asyncio
import gzip
import json
import subprocess
import sys

import pytest
import zstandard

from bench.factories import entry
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.resolvers.publishing import exporting
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import AlreadyStored
from kernelgraph.sources.recognition import recognise_all
from tests.sources.support.reading import read
from tests.support.api import counts

CUT = "is an export that is cut off or lacks lines"
FIELDS = "id rank retraction { reason } supersession { by { id } } attestations { totalCount }"


class Exported:
    """The lines of an export, and the runs of the database that it came from."""

    def __init__(self, lines, runs, cheat, old, older):
        self.lines, self.runs, self.cheat, self.old, self.older = lines, runs, cheat, old, older
        self.whole = b"".join(lines)
        self.unmarked = [line for line in lines if b'"table":"export_' not in line]

    def before(self, table, lines):
        return b"".join(lines[: [json.loads(line)["table"] for line in lines].index(table)])


@pytest.fixture
async def exported(api, cli, new_url, monkeypatch):
    """The commands that follow get an empty database."""
    cheat, older, old, new = await api.publish(*(entry(v, f"k{v}") for v in (1, 40, 50, 60)))
    await api.retract(cheat)
    await api.supersede(older, old)
    await api.supersede(old, new)
    await api.attest(new)
    text = (await asyncio.to_thread(cli, "export", "-")).stdout_bytes
    runs = await asyncio.to_thread(cli.runs, FIELDS)
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    return Exported(text.splitlines(keepends=True), runs, cheat, old, older)


def test_every_line_of_an_export_is_a_table_and_a_row(exported):
    rows = list(map(json.loads, exported.lines))
    assert all(row.keys() == {"table", "row"} for row in rows)
    assert rows[-1] == {"table": "export_end", "row": {"rows": len(rows) - 2}}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
def test_an_export_that_is_cut_anywhere_gives_no_run(exported, tmp_path, pack):
    for count in range(1, len(exported.lines)):
        kept = b"".join(exported.lines[:count])
        for content in (kept, kept[:-9], exported.whole.removeprefix(kept)):
            found = read(tmp_path, pack(content))
            assert found.runs == []
            assert "cut off" in found.refusals[0]


def test_an_export_that_lacks_any_one_line_gives_no_run(exported, tmp_path):
    for line in exported.lines:
        found = read(tmp_path, exported.whole.replace(line, b""))
        assert (found.runs, CUT in found.refusals[0]) == ([], True)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_cut_export_exits_with_1_and_stores_nothing(exported, cli, flags):
    result = cli("import", cli.file("cut", exported.before("corrections", exported.lines)), *flags)
    assert (result.exit_code, CUT in result.stderr) == (1, True)
    assert cli.runs("id") == []


def test_a_cut_export_on_standard_input_exits_with_1(exported, cli):
    cut = exported.before("attestations", exported.lines)
    command = [sys.executable, "-m", "kernelgraph", "import", "-"]
    done = subprocess.run(command, input=cut, capture_output=True)
    assert (done.returncode, CUT in done.stderr.decode()) == (1, True)


@pytest.mark.parametrize(
    "saved",
    [
        lambda export: export.whole.replace(b"\n", b"\r\n\r\n"),
        lambda export: export.whole * 2,
        lambda export: b"".join(export.unmarked) + export.whole,
        lambda export: b"".join(export.unmarked),
        lambda export: "\n".join(json.dumps(json.loads(x), sort_keys=True) for x in export.lines),
    ],
    ids=["CRLF", "joined", "joined to an earlier one", "an earlier one", "printed again"],
)
def test_a_whole_export_is_restored_however_it_was_saved(exported, cli, saved):
    summary = cli.imports(cli.file("export", saved(exported)))
    assert (summary["refusals"], summary["notRead"]) == ([], {})
    assert cli.runs(FIELDS) == exported.runs
    assert cli("verify").exit_code == 0


def test_a_whole_export_does_not_hide_a_cut_one_that_is_joined_to_it(exported, tmp_path):
    cut = exported.before("corrections", exported.lines)
    for content in (cut + exported.whole, cut[:-9] + exported.whole, exported.whole + cut):
        found = read(tmp_path, content)
        assert (found.runs, CUT in found.refusals[0]) == ([], True)


def test_the_export_of_an_empty_database_imports(cli):
    assert cli("export", "empty.jsonl").exit_code == 0
    assert cli("import", "empty.jsonl").exit_code == 0


def test_an_earlier_export_is_known_to_be_cut_by_its_retracted_run(exported, tmp_path):
    for content in (exported.before("corrections", exported.unmarked), exported.unmarked[0] + b"{"):
        found = read(tmp_path, content)
        assert (found.runs, CUT in found.refusals[0]) == ([], True)


def test_an_earlier_export_that_lost_its_corrections_ranks_no_superseded_run(exported, cli):
    lines = [line for line in exported.unmarked if exported.cheat.encode() not in line]
    summary = cli.imports(cli.file("cut", exported.before("corrections", lines)))
    assert summary["runs"] == counts(created=1, refused=2)
    assert {exported.old, exported.older}.isdisjoint(run["id"] for run in cli.runs("id"))


def test_an_import_that_stops_after_any_run_has_stored_no_withdrawn_run_as_ranked(exported, cli):
    file = File("export", cli.file("export", exported.whole))
    seen = set()
    for each in recognise_all([file]).read(AlreadyStored()):
        if isinstance(each, Item) and isinstance(run := each.document, Run):
            assert run.withdrawn == (run.id in (exported.cheat, exported.old, exported.older))
            assert not run.supersession or run.supersession.by in seen
            seen.add(run.id)
    assert len(seen) == 4


def test_a_dry_run_gives_a_superseded_run_no_rank(exported, cli):
    ranks = cli.imports(cli.file("export", exported.whole), "--dry-run")["ranks"]
    assert {run["id"]: run["rank"] for run in ranks} == {r["id"]: r["rank"] for r in exported.runs}


@pytest.mark.parametrize("name", ["all.jsonl", "all.jsonl.zst"])
def test_a_failed_export_leaves_the_older_file_and_no_other(cli, monkeypatch, name):
    async def failing(store, write, show):
        write(b"{}\n")
        raise ExpectedError("MongoDB went away")

    older = cli.file(name, "older")
    monkeypatch.setattr(exporting, "export", failing)
    assert cli("export", name).exit_code == 1
    assert (list(cli.folder.iterdir()), older.read_text()) == ([older], "older")


def test_an_export_keeps_the_link_and_the_permissions_of_the_file_that_it_replaces(cli):
    older = cli.file("backups/all.jsonl", "older")
    older.chmod(0o600)
    (cli.folder / "latest.jsonl").symlink_to(older)
    cli("export", "latest.jsonl")
    assert "export_end" in older.read_text()
    assert older.stat().st_mode & 0o777 == 0o600
