"""What the parent of all jobs' processes imports, so that none of them has to."""

import gc
from importlib import import_module

import_module("kernelgraph.resolvers.jobs.intake")
gc.freeze()
# A job makes few cycles and ends soon, so frequent collections would only slow it.
gc.set_threshold(50_000, 20, 100)
