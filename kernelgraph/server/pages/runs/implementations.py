"""An implementation's page, with its code."""

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply


async def implementation(visit: Visit) -> Reply:
    name = visit.request.path_params["name"]
    found = (await visit.ask("implementation", name=name, **visit.paging(100)))["implementation"]
    if found is None:
        missing = f"No implementation has the digest {quoted(name)}"
        raise Problem(404, missing, "Try searching for it.")
    html = visit.worker.highlighter.html
    highlighted = {
        file["digest"]: await html(file["name"], found["language"], file["digest"], file["text"])
        for file in found["files"]
    }
    return visit.page("implementation", highlighted=highlighted)
