"""`kernelgraph secret`."""

from kernelgraph.catalog.common.errors import NotFound
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.output import say
from kernelgraph.db.access.subject_secret import SubjectSecret


def secret() -> None:
    """Print the secret that lets OpenID users keep what they own on another server.

    Set it there as KERNELGRAPH_SUBJECT_SECRET before you import this database's export.
    """
    mask = with_store(lambda store: SubjectSecret(store.connection).stored())
    if mask is None:
        raise NotFound("This database has no secret yet, since no OpenID user has been here.")
    say(mask.secret)
