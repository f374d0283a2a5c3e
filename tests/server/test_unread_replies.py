"""A client that stops reading cannot hold a connection and its reply for ever."""

import socket

import pytest

from kernelgraph.cli import serve


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="Only Linux has it")
def test_a_connection_whose_client_reads_nothing_is_closed(monkeypatch):
    monkeypatch.setattr(serve, "_UNREAD_SECONDS", 1)
    with serve._listen("127.0.0.1", 0) as listener:
        listener.listen()
        with socket.create_connection(listener.getsockname()), listener.accept()[0] as accepted:
            accepted.settimeout(60)
            # The system's own timeout has an error number, and that of `settimeout` has none.
            with pytest.raises(TimeoutError, match="Errno"):
                accepted.sendall(bytes(100_000_000))
