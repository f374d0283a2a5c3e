"""The tools, by name. Each one goes through the GraphQL schema, so its limits and rights hold."""

from kernelgraph.server.agents.tool import Tool
from kernelgraph.server.agents.tools.check import Check
from kernelgraph.server.agents.tools.compare import Compare
from kernelgraph.server.agents.tools.history import History
from kernelgraph.server.agents.tools.query import Query
from kernelgraph.server.agents.tools.rank import Rank
from kernelgraph.server.agents.tools.resolve import Resolve
from kernelgraph.server.agents.tools.run import Run
from kernelgraph.server.agents.tools.search import Search
from kernelgraph.server.agents.tools.source import Source
from kernelgraph.server.agents.tools.submit import Submit

TOOLS: dict[str, type[Tool]] = {
    "resolve": Resolve,
    "search": Search,
    "run": Run,
    "compare": Compare,
    "source": Source,
    "history": History,
    "check": Check,
    "rank": Rank,
    "submit": Submit,
    "graphql": Query,
}
