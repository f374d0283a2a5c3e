"""Ends the threads that read files, which a process would otherwise wait for on its way out."""

import signal
import threading

asked = threading.Event()


def check() -> None:
    if asked.is_set():
        raise SystemExit(128 + signal.SIGTERM)
