"""Tunes Python's garbage collector."""

import gc
import sys

# We make few cycles, so frequent collections find little. Rarer ones would make longer pauses.
_YOUNG, _MIDDLE = 10_000, 1
_NEVER = 2**30
# This is about 400 MB, which a long series of costly queries can reach.
_FULL_CACHE_BLOCKS = 3_000_000


class FullCollections:
    """Allows one only once memory has grown by half, since it stops everything for up to a second.

    Python starts one when enough objects have grown old, even if the caches have dropped as many.
    """

    def __init__(self) -> None:
        self._most_blocks = _FULL_CACHE_BLOCKS

    def __call__(self, phase: str, collection: dict[str, int]) -> None:
        if phase == "stop" and collection["generation"] > 0:
            blocks = sys.getallocatedblocks()
            if collection["generation"] == 2:
                self._most_blocks = max(_FULL_CACHE_BLOCKS, blocks * 3 // 2)
            gc.set_threshold(_YOUNG, _MIDDLE, 0 if blocks > self._most_blocks else _NEVER)


_FULL_COLLECTIONS = FullCollections()


def collect_garbage_rarely() -> None:
    gc.freeze()
    gc.set_threshold(_YOUNG, _MIDDLE, _NEVER)
    if _FULL_COLLECTIONS not in gc.callbacks:
        gc.callbacks.append(_FULL_COLLECTIONS)
