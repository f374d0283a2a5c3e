"""A database that was served privately is not opened to everyone by a forgotten setting."""

import httpx2
import pytest

from bench.processes import Server


@pytest.mark.bulk
def test_a_server_of_a_private_database_must_say_who_may_read(new_url, tmp_path):
    with Server(tmp_path, mongo_url=new_url, read_access="token"):
        pass
    with (
        pytest.raises(RuntimeError, match="Set KERNELGRAPH_READ_ACCESS to token") as refusal,
        Server(tmp_path, mongo_url=new_url),
    ):
        pass
    assert "Traceback" not in str(refusal.value)
    with Server(tmp_path, mongo_url=new_url, read_access="public") as opened:
        assert httpx2.get(opened.url).status_code == 200
