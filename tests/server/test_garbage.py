import subprocess
import sys

from tests.support.api import ROOT

# Each round fills a cache anew. With "cycles", what it drops can be freed only by a collection.
SCRIPT = """
import gc, sys
from kernelgraph.catalog.common import garbage

garbage._FULL_COLLECTIONS._most_blocks = garbage._FULL_CACHE_BLOCKS = 1_000_000
garbage.collect_garbage_rarely()
before, kept = gc.get_stats()[2]["collections"], []
for _ in range(12):
    kept = [[] for _ in range(300_000)]
    for each in kept if sys.argv[1] == "cycles" else ():
        each.append(each)
print(gc.get_stats()[2]["collections"] - before, sys.getallocatedblocks())
"""


def after_filling(kind):
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, kind], cwd=ROOT)
    return tuple(map(int, printed.split()))


def test_a_cache_that_turns_over_causes_no_full_collection():
    assert after_filling("lists")[0] == 0


def test_old_cycles_are_still_collected():
    collections, blocks = after_filling("cycles")
    assert collections > 0
    assert blocks < 3_000_000  # Never collected, they would take over seven million.
