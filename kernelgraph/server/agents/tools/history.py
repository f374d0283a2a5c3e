"""The tool `history`."""

from pydantic import Field

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.catalog.history import wording
from kernelgraph.catalog.history.series import PREFIX
from kernelgraph.catalog.runs import units
from kernelgraph.server.agents.summaries import left_out
from kernelgraph.server.agents.tool import Api, Json, Tool, ask, stated

_OF_PROJECT = """
query($slug: String!, $branch: String, $gpu: String, $name: String, $first: Int!) {
  project(slug: $slug) {
    historyUrl
    series(branch: $branch, gpu: $gpu, name: $name, orderBy: NEWEST_REGRESSION, first: $first) {
      totalCount
      nodes { ...Series changes(open: true, first: 1) { nodes { ...Change } } }
    }
  }
}"""
_OF_SERIES = """
query($id: ID!, $first: Int!) {
  series(id: $id) {
    ...Series
    plot(commits: $first) { shas times values runIds }
    changes(first: $first) { totalCount nodes { ...Change } }
  }
}"""
_FRAGMENTS = """
fragment Series on Series {
  id url implementationName branch group { caseName unit } level { value noise }
  distinctions { key value } commitsBehind
}"""
_FRAGMENTS += wording.CHANGE
_NO_SERIES = "No series fits. Only runs that were published with a commit and a branch are in one."


class History(Tool):
    """Follow benchmarks from commit to commit, to find the commit that made one slower.

    A project gives its series, open regressions first. A series gives its latest commits,
    and its lasting changes.
    """

    of: str = Field(description="A project's slug, or a series' id.")
    branch: str | None = Field(None, description="Only a project's series on this branch.")
    gpu: str | None = Field(None, description="Only a project's series on this GPU.")
    name: str | None = Field(None, description="Only those whose name has these words.")
    limit: int = Field(10, ge=1, le=30, description="The most series, or commits and changes.")

    async def reply(self, api: Api) -> Json:
        return await (self._series if self.of.startswith(PREFIX) else self._project)(api)

    async def _project(self, api: Api) -> Json:
        asked = {"slug": self.of, "branch": self.branch, "gpu": self.gpu, "first": self.limit}
        project = (await ask(api, _OF_PROJECT + _FRAGMENTS, name=self.name, **asked))["project"]
        if project is None:
            raise NotFound(f"No project has the slug {quoted(self.of)}.")
        total, advice = project["series"]["totalCount"], "Raise `limit`, or add `name` or `gpu`."
        return {
            "series": [
                _heading(each)
                | stated(newest_regression=next(map(_change, each["changes"]["nodes"]), None))
                for each in project["series"]["nodes"]
            ],
            **stated(
                more=left_out(self.limit, total, "series", advice),
                problems=[] if total else [_NO_SERIES],
            ),
            "url": project["historyUrl"],
        }

    async def _series(self, api: Api) -> Json:
        if self.branch or self.gpu or self.name:
            raise Invalid("A series has one branch, GPU and name. Leave out those filters.")
        series = (await ask(api, _OF_SERIES + _FRAGMENTS, id=self.of, first=self.limit))["series"]
        if series is None:
            raise NotFound(f"No series has the id {quoted(self.of)}.")
        plot, changes, unit = series["plot"], series["changes"], series["group"]["unit"]
        points = zip(plot["shas"], plot["times"], plot["values"], plot["runIds"], strict=True)
        return _heading(series) | stated(
            latest_commits=[
                {"commit": sha, "at": at, "result": units.display(value, unit), "run": short(run)}
                for sha, at, value, run in points
            ],
            changes=list(map(_change, changes["nodes"])),
            more=left_out(self.limit, changes["totalCount"], "changes", "The page has them all."),
        )


def _heading(series: Json) -> Json:
    level = series["level"]
    return stated(
        id=series["id"],
        case=wording.label(series),
        implementation=series["implementationName"],
        branch=series["branch"],
        level=level and units.display(level["value"], series["group"]["unit"]),
        noise=None if not level or level["noise"] is None else f"{level['noise']:.1%}",
        commits_since_measured=series["commitsBehind"] or None,
        url=series["url"],
    )


def _change(change: Json) -> Json:
    commit, since = change["run"]["commit"], change["previous"]["commit"]["sha"]
    where = {"commit": commit["sha"], "commit_url": commit["url"], "measured_before": since}
    if change["gradual"]:  # No one commit is to blame.
        where = {"drifted_from": since, "drifted_to": commit["sha"]}
    return stated(
        size=wording.size(change),
        **where,
        at=commit["committedAt"],
        came_with=change["transition"],
        since_then=wording.state(change),
        run=short(change["run"]["id"]),
        diff_url=change["diffUrl"],
    )
