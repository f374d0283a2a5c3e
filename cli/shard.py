"""`kernelgraph shard`."""

from cli.common.database import with_store
from cli.common.output import say
from db.admin import sharding


def shard() -> None:
    """Spread the runs over the shards of the cluster at KERNELGRAPH_MONGO_URL."""
    shards = with_store(lambda store: sharding.shard(store.connection))
    say(f"The runs are sharded by hashed digest, over {', '.join(shards)}.")
