"""Chooses what a command works through: the server of `--url`, or the database itself."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from types import ModuleType

from kernelgraph.cli.common.light import require_whole_package
from kernelgraph.client.api import Api
from kernelgraph.client.inputs import Reach
from kernelgraph.client.remote import Remote


@contextmanager
def open_api(
    url: str | None, *, as_operator: bool = False, caught_up: bool = False
) -> Iterator[Api]:
    """The other arguments are those of `Local`, and a server has no need of them."""
    api = Remote(url) if url else local().Local(as_operator=as_operator, caught_up=caught_up)
    with closing(api):
        yield api


def reach_of(url: str | None) -> Reach:
    reach: Reach = Reach() if url else local().reach()
    return reach


def local(what: str = "Without --url, this command") -> ModuleType:
    """It is imported by name, since it is slow to load and the light client lacks its parts."""
    require_whole_package(what)
    return import_module("kernelgraph.cli.common.local")
