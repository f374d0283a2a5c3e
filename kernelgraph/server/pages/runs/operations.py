"""The list of operations, and the pages of the models that use them."""

from collections.abc import Callable
from typing import Any

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.plots.plots import Data
from kernelgraph.server.transport.replies import Reply

_MEASURED = {"yes": True, "no": False}
_MODEL_KEYS: dict[str, Callable[[Data], int]] = {
    "name": lambda model: 0,
    "operations": lambda model: -model["operations"]["totalCount"],
    "measured": lambda model: -model["measured"]["totalCount"],
}


async def operations(visit: Visit) -> Reply:
    given = visit.parameters
    wanted: dict[str, Any] = {name: given.get(name) for name in ("family", "tag")}
    measured = _MEASURED.get(visit.choice("measured", _MEASURED) or "")
    await visit.ask("operations", **wanted, gpu=visit.gpu, measured=measured, **visit.paging(50))
    return visit.page("operations")


async def models(visit: Visit) -> Reply:
    order = visit.choice("order", _MODEL_KEYS) or "name"
    every = (await visit.ask("models", gpu=visit.gpu))["models"]
    wanted = _squeezed(visit.parameters.get("name", ""))
    rows = [each for each in every if wanted in _squeezed(each["slug"])]
    return visit.page("models", rows=sorted(rows, key=_MODEL_KEYS[order]), order=order)


def _squeezed(name: str) -> str:
    """`Llama 3.1` must find `llama-3-1-8b`."""
    return "".join(filter(str.isalnum, name.casefold()))


async def model(visit: Visit) -> Reply:
    if not (slug := visit.request.path_params["slug"]):
        return visit.redirect("/models")
    if (await visit.ask("model", slug=slug, gpu=visit.gpu, **visit.paging(50)))["model"] is None:
        raise Problem(
            404, f"No model has the slug {quoted(slug)}", "The list of models has them all."
        )
    return visit.page("model")
