"""The tool `search`."""

from pydantic import Field

from kernelgraph.server.agents.summaries import SUMMARY, left_out, mismatches, summary
from kernelgraph.server.agents.tool import Api, Json, Tool, ask, stated

_QUERY = """
query($query: String!, $first: Int!, $after: String) {
  search(query: $query) {
    problems suggestions { query } implementations { name url }
    groups(first: $first, after: $after) {
      totalCount pageInfo { hasNextPage endCursor } nodes { ...Group }
    }
    near { group { ...Group } mismatches { path values } }
  }
}
fragment Group on ComparisonGroup { url distinctions { key value } leader { ...Summary } }"""


class Search(Tool):
    """Find what has been measured: comparison groups, each with its leading run.

    Use it to learn the names of operations, axes and GPUs. For one known shape, use `resolve`.
    """

    query: str = Field(
        description="Words and filters, such as `rmsnorm B200 bf16`, `gemm m>=4096` or "
        "`model:deepseek-v3`. Filters: gpu:, dtype:, family:, operation:, model:, tag:, project:, "
        "source:, license: and AXIS=VALUE."
    )
    limit: int = Field(5, ge=1, le=20, description="The most groups.")
    after: str | None = Field(None, description="An earlier reply's `next`, for the next page.")

    async def reply(self, api: Api) -> Json:
        asked = {"query": self.query, "first": self.limit, "after": self.after}
        found = (await ask(api, _QUERY + SUMMARY, **asked))["search"]
        groups, page = found["groups"]["nodes"], found["groups"]["pageInfo"]
        near = [] if groups else found["near"]
        return {
            "total": found["groups"]["totalCount"],
            "groups": list(map(_group, groups)),
        } | stated(
            next=page["endCursor"] if page["hasNextPage"] else None,
            near=[
                _group(each["group"]) | {"differs": mismatches(each["mismatches"])}
                for each in near[: self.limit]
            ],
            more=left_out(self.limit, len(near), "near groups", "Raise `limit`."),
            kernels=found["implementations"],
            problems=found["problems"],
            suggestions=[each["query"] for each in found["suggestions"]],
        )


def _group(group: Json) -> Json:
    return stated(
        leader=group["leader"] and summary(group["leader"]),
        set_apart_by={each["key"]: each["value"] for each in group["distinctions"]},
        leaderboard=group["url"],
    )
