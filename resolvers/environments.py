"""Environments, and the GPUs that they name."""

from catalog import digests, names
from catalog.environments import Environment
from db import environments
from db.environments import ENVIRONMENTS
from resolvers.cache.cache import Summary
from resolvers.common.context import Context
from resolvers.common.noun import Noun, Public, rows_by
from sources.formats.export import writing

NOUN = Noun[Environment](
    table=ENVIRONMENTS,
    cache_share=0.01,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=rows_by(writing.setting),
)
GPUS = Summary(ENVIRONMENTS, lambda cache: environments.gpus(cache.reader))


async def gpus_named(context: Context, name: str) -> list[str]:
    return [each for each in await context.cache.get(GPUS) if names.gpu_matches(name, each)]
