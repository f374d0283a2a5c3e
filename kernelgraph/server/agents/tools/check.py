"""The tool `check`."""

from pydantic import Field

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.slugs import project_slug
from kernelgraph.catalog.publishing.flags import ResultFlags
from kernelgraph.server.agents.measured import PROBLEMS, SHOWN, Measured, problems, unread
from kernelgraph.server.agents.summaries import left_out
from kernelgraph.server.agents.tool import Api, Json, ask, stated

# A project's other cases are NOT_MEASURED, and would crowd out those that the agent sent.
_VERDICTS = ("FAILED", "REGRESSION", "OK", "BETTER", "NO_MATCH", "IGNORED")
_PAGES = " ".join(f"{it}: cases(verdict: {it}, first: {SHOWN}) {{ ...Cases }}" for it in _VERDICTS)
_QUERY = f"""
query($input: ResultsInput!, $against: BaselineInput!) {{
  check(input: $input, against: $against) {{ passed summary {PROBLEMS} {_PAGES} }}
}}
fragment Cases on CheckedCaseConnection {{
  totalCount
  nodes {{
    name implementation verdict timesWorse threshold why
    result {{ display }} baseline {{ display }} baselineRun {{ id url }}
  }}
}}"""


class Check(Measured):
    """Pass or fail your results against stored ones, as CI would. It stores nothing.

    It takes the arguments of `rank` and `submit`, but the code, licence and commit change no
    verdict. Cases come worst first, and `times_worse` is above 1 where yours is worse. Only
    results of one harness, GPU and shape match. To compare with others, call `rank`.
    """

    flags = ResultFlags

    against: str | None = Field(
        None,
        description="Judge by the best run of this implementation or project, or by `leader`. "
        "By default, `project` or the token's one project, and else `leader`.",
    )
    against_branch: str | None = Field(
        None, description="Instead, judge by the level and noise of this branch of the project."
    )
    tolerance: str | list[str] | None = Field(
        None, description="The least change that counts: 5% by default, 1us, or tiny*=1us."
    )
    ignore: list[str] = Field([], description="Patterns of cases to report and not judge: flaky*.")

    async def reply(self, api: Api) -> Json:
        if self.against and self.against_branch:
            raise Invalid("Give either `against` or `against_branch`.")
        baseline = stated(branch=self.against_branch or None) or {
            "name": self.against or await _slug(api, self.given().get("project")) or "leader"
        }
        # GraphQL takes one text for a list of one.
        against = baseline | stated(tolerances=self.tolerance or None, ignore=self.ignore or None)
        found = (await ask(api, _QUERY, input=self.as_input(), against=against))["check"]
        cases = [case for verdict in _VERDICTS for case in found[verdict]["nodes"]]
        total = sum(found[verdict]["totalCount"] for verdict in _VERDICTS)
        if found["questions"] or not cases:
            return unread(found)
        return {
            "passed": found["passed"],
            "summary": found["summary"],
            "against": baseline,
            "cases": list(map(_case, cases[:SHOWN])),
            **stated(more=left_out(SHOWN, total, "cases", "These are the worst.")),
            **problems(found),
        }


async def _slug(api: Api, project: str | None) -> str | None:
    """The project that an import would give the results to."""
    if project:
        stored = await ask(api, "query($it: String!) { project(slug: $it) { id } }", it=project)
        return project if stored["project"] else project_slug(project)
    viewer = (await ask(api, "{ viewer { projects } }"))["viewer"]
    held: list[str] = (viewer and viewer["projects"]) or []
    return held[0] if len(held) == 1 else None


def _case(case: Json) -> Json:
    run = case["baselineRun"]
    return stated(
        case=case["name"],
        implementation=case["implementation"],
        verdict=case["verdict"],
        result=case["result"] and case["result"]["display"],
        baseline=case["baseline"] and case["baseline"]["display"],
        times_worse=case["timesWorse"],
        threshold=case["threshold"],
        why=case["why"],
        baseline_run=run and {"id": short(run["id"]), "url": run["url"]},
    )
