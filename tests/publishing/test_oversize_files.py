"""Small files that would take gigabytes are refused by a process that may not have them."""

import gzip
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pytest
import zstandard
from pyarrow import parquet

from tests.support.api import counts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
ENTRY = json.dumps([{"name": "copy", "value": 1, "unit": "ms"}]).encode()


def limited_import(name, folder, stdin=None):
    """Runs the command with 500 MB of addresses, and gives the cause of its one refusal."""
    command = [sys.executable, "-m", "kernelgraph", "import", "--json", str(name)]
    done = subprocess.run(
        ["sh", "-c", 'ulimit -v 488000 && exec "$@"', "sh", *command],
        # NumPy would otherwise reserve memory for each of the machine's cores.
        env=os.environ | {"KERNELGRAPH_DATA_DIR": str(folder), "OPENBLAS_NUM_THREADS": "1"},
        input=stdin,
        capture_output=True,
        timeout=300,
    )
    assert (done.returncode, b"Traceback" in done.stderr) == (1, False), done.stderr
    [refusal] = json.loads(done.stdout)["refusals"]
    return refusal["cause"]


def braces(line_end=b"\n"):
    return zstandard.compress(b"[" + (b"{}," * 1000 + line_end) * 83_000 + b"{}]")


@pytest.mark.parametrize(("line_end", "setting"), [(b"\n", "EXPANSION"), (b"", "LINE_BYTES")])
def test_a_small_zstd_file_of_empty_objects_is_refused(tmp_path, line_end, setting):
    assert f"KERNELGRAPH_MAX_{setting}" in limited_import("-", tmp_path, stdin=braces(line_end))


def test_json_within_the_limits_is_refused_if_the_system_has_less_memory(tmp_path):
    (tmp_path / "lists.json").write_bytes(b"[" + b"[[]]," * 2_000_000 + b"[]]")
    assert "ulimit -v" in limited_import(tmp_path / "lists.json", tmp_path)


def shared_string():
    return pa.DictionaryArray.from_arrays([0] * 64, ["x" * 60_000_000])


def long_list():
    return pa.ListArray.from_arrays([0, 50_000_000], pa.repeat(pa.scalar(0, pa.int8()), 50_000_000))


@pytest.mark.parametrize(
    ("column", "as_dictionary"), [(shared_string, False), (shared_string, True), (long_list, False)]
)
def test_a_small_parquet_file_of_huge_rows_is_refused(tmp_path, column, as_dictionary):
    path = tmp_path / "rows.parquet"
    table = pa.table({"code": column()})
    parquet.write_table(table, path, compression="zstd", store_schema=as_dictionary)
    assert path.stat().st_size < 3000
    cause = limited_import(path, tmp_path)
    assert "Parquet rows that would take more than 402,653,184 bytes of memory" in cause
    assert "KERNELGRAPH_MAX_EXPANSION" in cause


@pytest.fixture
def site():
    """Redirects to a reply that is compressed in transit, and sends that with the redirect too."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/file" else 302)
            self.send_header("location", "/file")
            self.send_header("content-encoding", self.server.encoding)
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        yield server
        server.shutdown()


def test_a_download_that_swells_in_transit_is_refused(site, tmp_path):
    site.encoding, site.body = "zstd", braces()
    assert "KERNELGRAPH_MAX_EXPANSION" in limited_import(site.url, tmp_path)


def test_a_download_that_is_redirected_and_compressed_in_transit_is_read(site, cli):
    site.encoding, site.body = "gzip", gzip.compress(ENTRY)
    assert cli.imports(site.url, "--gpu", "B200")["runs"] == counts(created=1)


def test_an_endless_pipe_is_refused_before_it_fills_the_disk(cli, monkeypatch):
    monkeypatch.setenv("KERNELGRAPH_MAX_FILE_BYTES", "1000000")
    os.mkfifo("pipe")
    with subprocess.Popen(["sh", "-c", "head -c 1000000000 /dev/zero > pipe"]) as writer:
        assert "KERNELGRAPH_MAX_FILE_BYTES" in cli.imports("pipe")["refusals"][0]["cause"]
    assert writer.returncode != 0
