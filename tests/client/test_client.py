"""`from kernelgraph import Client`."""

import json
from enum import Enum

import numpy as np
import pytest

from bench.factories import sha_of
from kernelgraph import Client, ExpectedError
from kernelgraph.client.client import Refused
from tests.support.api import counts
from tests.support.importing import cases, result
from tests.support.repository import Repository


@pytest.fixture
def client(server, request):
    project = request.node.originalname.removeprefix("test_")[:30].strip("_")
    with Client(server.url, server.token(project, "publish", projects=[project])) as opened:
        opened.project = project
        yield opened


def test_results_and_files_are_recorded_and_ranked(client, tmp_path):
    (path := tmp_path / "old.json").write_text(
        json.dumps([result("gelu", 30, parameters={"n": 8})])
    )
    (code := tmp_path / "a=b.py").write_text("pass\n")
    assert client.record(path, gpu="B200", implementation="old")["runs"] == counts(created=1)
    new = result("gelu", np.float32(12.5), parameters={"n": np.int64(8)})
    reply = client.record(new, gpu="B200", implementation="new", source=code, license="MIT")
    [placed] = reply["ranks"]
    assert (placed["value"], placed["rank"], placed["of"]) == ("12.5 µs", 1, 2)
    asking = "query($id: ID!) { run(id: $id) { implementation { license files { text } } } }"
    assert client.query(asking, id=placed["id"])["run"]["implementation"] == {
        "license": "MIT",
        "files": [{"text": "pass\n"}],
    }
    [best] = client.resolve("gelu", gpu="B200", axes={"n": 8})["exact"]
    assert best["run"]["id"] == placed["id"]
    assert client.undo(reply["id"])["state"] == "RETRACTED"
    assert client.resolve("gelu", gpu="B200")["exact"][0]["run"]["id"] != placed["id"]


def test_a_check_gives_its_verdicts_at_gits_commit(client, tmp_path, monkeypatch):
    repository = Repository(tmp_path / "kernels")
    sha = repository.commit(speed=1)
    monkeypatch.chdir(repository.folder)
    client.record((each for each in cases(2)), gpu="L4", commit="HEAD")
    checked = client.check([*cases(1, 20), cases(2)[1]], gpu="L4", against_branch="main", base=sha)
    assert not checked["passed"]
    assert [each["verdict"] for each in checked["cases"]] == ["regression", "ok"]
    assert client.check(cases(2, 20), gpu="L4", against_branch="main", tolerance="150%")["passed"]


def test_runs_come_as_a_typed_frame(client):
    commit = {"commit": sha_of(1), "branch": "main", "committed_at": "2026-02-01"}
    measured = [result("sum", 2, parameters={"n": 2**53 - 1}), result("max", 3)]
    client.record(measured, gpu="A2", software={"cuda": "12.8"}, **commit)
    frame = client.runs(project=client.project, branch="main").set_index("operation")
    assert frame["value"].to_dict() == {"sum": 2000, "max": 3000}
    assert frame["axis_n"]["sum"] == 2**53 - 1 and frame["axis_n"].isna()["max"]
    assert frame["committed_at"]["sum"].isoformat() == "2026-02-01T00:00:00+00:00"
    assert "12.8" in frame["software"]["sum"]
    assert list(client.runs(project="nobody").columns[:2]) == ["run", "operation"]


def test_what_is_refused_raises_with_its_cause(client, server):
    with pytest.raises(Refused, match="Which GPU") as refused:
        client.record(cases(1))
    assert refused.value.reply["questions"][0]["flag"] == "--gpu"
    with pytest.raises(Refused, match=r"missing\.json: cannot be read") as refused:
        client.record(["missing.json", result("a", float("nan")), result("b", 1)], gpu="T4")
    assert refused.value.reply["runs"] == counts(created=1, refused=1)
    with pytest.raises(ExpectedError, match="no flag '--gpus'"):
        client.record(cases(1), gpus="T4")
    with pytest.raises(ExpectedError, match="Cannot query field 'nothing'"):
        client.query("{ nothing }")
    with (
        Client(server.url, "") as stranger,
        pytest.raises(ExpectedError, match="KERNELGRAPH_TOKEN"),
    ):
        stranger.record(cases(1), gpu="T4")


def test_nothing_to_send_is_refused(client, tmp_path):
    (tmp_path / "results.dat").write_text(json.dumps(cases(1)))
    for given, cause in (([], "No file or result"), (tmp_path, "no file that is named like")):
        with pytest.raises(Refused, match=cause) as refused:
            client.record(given, gpu="T4")
        assert refused.value.reply["refusalCount"] == 1


def test_software_that_is_none_is_left_out_and_any_number_is_sent(client):
    measured = result("odd", 5, flops=2**70, parameters={1: Enum("Layout", {"ROW": "row"}).ROW})
    first = client.record(measured, gpu="T4", software={"cuda": None})
    assert first["runs"] == counts(created=1)
    assert client.record(measured | {"parameters": {"1": "row"}}, gpu="T4")["runs"] == counts(
        unchanged=1
    )
    with pytest.raises(Refused, match="finite"):
        client.record(result("odd", float("nan")), gpu="T4")
