"""Tunes Python's garbage collector."""

import gc


def collect_garbage_rarely() -> None:
    """We keep many objects for long and make few cycles, so frequent collections find little."""
    gc.freeze()
    gc.set_threshold(30_000, 20, 20)
