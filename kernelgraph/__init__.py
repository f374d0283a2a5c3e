"""GPU kernel benchmark evidence: import it, rank it, and serve it over GraphQL.

Imports run one way: cli, server, graph, resolvers, then db, sources and client, then catalog. `db`,
`graph` and `resolvers` are links to the folders at the top of the repository.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernelgraph.catalog.common.errors import ExpectedError
    from kernelgraph.client.client import Client

__version__ = "0.3.0"
__all__ = ["Client", "ExpectedError"]
_HOMES = {"Client": "client.client", "ExpectedError": "catalog.common.errors"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """They are imported when first used, so that the command starts fast."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
