"""`kernelgraph shard`."""

from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.output import say
from kernelgraph.db.admin import sharding


def shard() -> None:
    """Spread the runs over the shards of the cluster at KERNELGRAPH_MONGO_URL."""
    shards = with_store(lambda store: sharding.shard(store.connection))
    say(f"The runs are sharded by hashed digest, over {', '.join(shards)}.")
