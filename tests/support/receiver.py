"""A webhook's receiver on 127.0.0.1."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Post(NamedTuple):
    body: bytes
    headers: dict
    at: float
    path: str


class Receiver:
    def __init__(self, answer=lambda post: 204, headers=None):
        """`answer` gives the status for each post, and may take its time."""
        self.posts, self.accepted = [], []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                post = Post(body, dict(self.headers), time.monotonic(), self.path)
                receiver.posts.append(post)
                if (status := answer(post)) < 300:
                    receiver.accepted.append(post)
                with suppress(OSError):  # The sender may have been killed.
                    self.send_response(status)
                    for name, value in (headers or {}).items():
                        self.send_header(name, value)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/secret-path"

    @property
    def messages(self):
        return [json.loads(post.body) for post in self.accepted]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
