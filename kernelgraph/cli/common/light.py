"""Tells the user of `kernelgraph-client` what needs the whole package."""

from importlib.util import find_spec

from kernelgraph.catalog.common.errors import ExpectedError


def is_light() -> bool:
    return find_spec("kernelgraph.db") is None


def require_whole_package(what: str) -> None:
    if is_light():
        raise ExpectedError(
            f"{what} needs the package kernelgraph, and only kernelgraph-client is installed. "
            "Run `pip uninstall kernelgraph-client`, and install the same address again without "
            "#subdirectory=client."
        )
