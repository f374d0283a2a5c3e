import hashlib
import io
import json
import os
import signal
import socket
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.processes import command
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.admin.mongod import find_mongod
from tests.support.api import serving_files
from tests.support.forking import UNFORKED

PROGRAM = b"#!/bin/sh\necho db version v8.0.1\n"


@pytest.fixture(autouse=True)
def _no_mongod_on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


def channel_with(folder, name):
    """Gives the URL of a conda channel with one package, which holds `bin/mongod`."""
    index = {"name": name, "version": "8.0.1", "build": "0", "build_number": 0, "subdir": "noarch"}
    digest = hashlib.sha256(PROGRAM).hexdigest()
    path = {"_path": "bin/mongod", "path_type": "hardlink", "sha256": digest}
    files = {
        "info/index.json": json.dumps(index).encode(),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": [path]}).encode(),
        "bin/mongod": PROGRAM,
    }
    package = folder / f"noarch/{name}-8.0.1-0.tar.bz2"
    package.parent.mkdir()
    with tarfile.open(package, "w:bz2") as archive:
        for file, content in files.items():
            member = tarfile.TarInfo(file)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    package.with_name("repodata.json").write_text(json.dumps({"packages": {package.name: index}}))
    return folder.as_uri()


def test_commands_that_start_together_share_one_download_and_later_ones_keep_it(tmp_path):
    channel, cache = channel_with(tmp_path, "mongodb"), tmp_path / "new/cache"
    with ThreadPoolExecutor() as threads:
        [found] = set(threads.map(lambda _: find_mongod(None, cache, channel), range(3)))
    assert found.read_bytes() == PROGRAM
    assert find_mongod(None, cache, (tmp_path / "no-channel").as_uri()) == found


def test_a_failed_download_gets_advice(tmp_path):
    nowhere = (tmp_path / "no-channel").as_uri()
    done = command(
        "verify", data_dir=tmp_path, cache_dir=tmp_path, conda_channel=nowhere, mongod=""
    )
    assert done.returncode == 1
    assert "Could not download MongoDB" in done.stderr
    assert "KERNELGRAPH_MONGO_URL" in done.stderr


def test_a_failed_download_names_its_cause_and_is_tried_again(tmp_path):
    with pytest.raises(ExpectedError, match="No candidates were found for mongodb"):
        find_mongod(None, tmp_path, channel_with(tmp_path, "other"))
    (mirror := tmp_path / "mirror").mkdir()
    assert find_mongod(None, tmp_path, channel_with(mirror, "mongodb")).read_bytes() == PROGRAM


def test_a_mirrors_password_and_token_are_not_printed(tmp_path, capfd):
    (mirror := tmp_path / "t/hunter2/forge").mkdir(parents=True)
    channel_with(mirror, "mongodb")
    next(mirror.glob("noarch/*.bz2")).unlink()
    with serving_files(tmp_path) as url, pytest.raises(ExpectedError, match="404") as failure:
        find_mongod(None, tmp_path, url.replace("//", "//me:hunter2@") + "/t/hunter2/forge")
    assert "hunter2" not in f"{failure.value} {capfd.readouterr()}"


def test_an_interrupted_download_is_no_failure_of_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mirror:
        mirror.settimeout(60)
        channel = f"http://127.0.0.1:{mirror.getsockname()[1]}/forge"
        given = {"DATA_DIR": str(tmp_path), "CACHE_DIR": str(tmp_path), "CONDA_CHANNEL": channel}
        env = {f"KERNELGRAPH_{name}": value for name, value in given.items()} | {
            "PATH": str(tmp_path)
        }
        with (
            subprocess.Popen(
                [*UNFORKED, "verify"], env=env, stderr=subprocess.PIPE, start_new_session=True
            ) as child,
            mirror.accept()[0],
        ):
            os.killpg(child.pid, signal.SIGINT)
            assert b"Could not" not in child.communicate(timeout=60)[1]
    assert child.returncode == 130


@pytest.mark.bulk
def test_no_download_crashes_as_it_ends(tmp_path):
    """The crash comes from a race, so one download would seldom show it."""
    channel = channel_with(tmp_path, "mongodb")
    for each in range(30):
        assert find_mongod(None, tmp_path / str(each), channel).read_bytes() == PROGRAM
