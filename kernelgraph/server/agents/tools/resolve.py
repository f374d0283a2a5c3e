"""The tool `resolve`."""

from pydantic import Field

from kernelgraph.server.agents.summaries import SUMMARY, left_out, mismatches, summary
from kernelgraph.server.agents.tool import Api, Json, Tool, ask, stated

_QUERY = """
query($ask: Ask!) {
  resolve(asks: [$ask]) { problems exact { ...Candidate } near { ...Candidate } }
}
fragment Candidate on Candidate {
  run { ...Summary commit { sha committedAt } } mismatches { path values } isFar
}"""


class Resolve(Tool):
    """Find the best known GPU kernel for an operation, a shape and a GPU. Start here.

    `exact` has the best run of each comparison group that measured that very shape, best first.
    `near` has the closest others, each with what differs: a suite's score, or another shape,
    type, GPU or operation. Read `problems` before you rely on one.
    """

    operation: str = Field(description="Such as rmsnorm, gemm or paged decode, or a slug.")
    gpu: str = Field(description="Such as B200, H100 or MI300X.")
    dtype: str | None = Field(None, description="Such as bf16, fp16 or fp8.")
    axes: dict[str, int] = Field(
        {}, description='The shape, such as {"batch_size": 16, "hidden_size": 4096}.'
    )
    license: str | None = Field(None, description="Only code under this SPDX id, or `permissive`.")
    source_available: bool = Field(False, description="Only kernels whose code can be had.")
    limit: int = Field(3, ge=1, le=10, description="The most runs in each of the two lists.")

    async def reply(self, api: Api) -> Json:
        asked = stated(
            operation=self.operation,
            gpu=self.gpu,
            dtype=self.dtype,
            axes=[{"name": name, "value": value} for name, value in self.axes.items()],
            by=stated(license=self.license, sourceAvailable=self.source_available or None),
        )
        [found] = (await ask(api, _QUERY + SUMMARY, ask=asked))["resolve"]
        exact, near = found["exact"][: self.limit], found["near"][: self.limit]
        total = len(found["exact"]) + len(found["near"])
        return {"exact": list(map(_candidate, exact))} | stated(
            near=list(map(_candidate, near)),
            problems=found["problems"],
            more=left_out(len(exact) + len(near), total, "runs", "Raise `limit`, or add axes."),
        )


def _candidate(found: Json) -> Json:
    commit = found["run"]["commit"] or {}
    return summary(found["run"]) | stated(
        commit=commit.get("sha"),
        committed_at=commit.get("committedAt"),
        differs=mismatches(found["mismatches"]),
        far_off=found["isFar"] or None,
    )
