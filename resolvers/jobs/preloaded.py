"""What the parent of all jobs' processes imports and builds, so that none of them has to."""

import gc
from importlib import import_module

from pydantic import BaseModel

from kernelgraph.resolvers.nouns import NOUNS


def _build_validators(model: type[BaseModel]) -> None:
    for each in model.__subclasses__():
        if each.__module__.startswith("kernelgraph."):
            each.model_rebuild()
        _build_validators(each)


import_module("kernelgraph.resolvers.jobs.intake")
import_module("kernelgraph.cli.main")  # Each process runs the top of the server's script again.
_build_validators(BaseModel)
ADAPTERS = [noun.table.adapter for noun in NOUNS]
gc.freeze()
# A job makes few cycles and ends soon, so frequent collections would only slow it.
gc.set_threshold(200_000, 20, 100)
