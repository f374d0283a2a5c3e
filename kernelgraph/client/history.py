"""The requests about a project's commits, which both a command and the Python client make."""

from collections.abc import Sequence

from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.publishing.replies import CheckReply
from kernelgraph.client import git
from kernelgraph.client.api import Api, Json
from kernelgraph.client.queries import stored_slug

_KNOWN = """
query($slug: String!, $revision: String!) {
  project(slug: $slug) { commit(revision: $revision) { sha } }
}"""
_COMPARE = """
query($slug: String!, $base: String!, $head: String!, $tolerances: [String!], $ignore: [String!]) {
  project(slug: $slug) {
    compareCommits(base: $base, head: $head, tolerances: $tolerances, ignore: $ignore) { json }
  }
}"""
_DONE = "seriesCount project { slug mainBranch historyUrl } userErrors { code message }"


def _revision(api: Api, slug: str, name: str) -> str:
    """Git may know what the server does not: HEAD, or a tag that came after the measurement."""
    project = api.data(_KNOWN, slug=slug, revision=name)["project"]
    if project is None:
        raise NotFound(f"No project has the slug {quoted(slug)}.")
    found = None if project["commit"] else git.find_if_known(name)
    return found.sha if found else name


def compare(
    api: Api, project: str, base: str, head: str, tolerances: Sequence[str], ignore: Sequence[str]
) -> CheckReply:
    slug = stored_slug(api, project)
    sides = {"base": _revision(api, slug, base), "head": _revision(api, slug, head)}
    found = api.data(_COMPARE, slug=slug, tolerances=list(tolerances), ignore=list(ignore), **sides)
    reply: CheckReply = found["project"]["compareCommits"]["json"]
    return reply


def accept(api: Api, project: str, commit: str, reason: str, cases: str | None) -> Json:
    mutation = f"""mutation($slug: String!, $commit: String!, $reason: String!, $cases: String) {{
      levelAccept(project: $slug, commit: $commit, reason: $reason, cases: $cases) {{ {_DONE} }}
    }}"""
    slug = stored_slug(api, project)
    commit = _revision(api, slug, commit)
    return api.mutate(mutation, slug=slug, commit=commit, reason=reason, cases=cases)


def rename(api: Api, project: str, old: str, new: str) -> Json:
    mutation = f"""mutation($slug: String!, $old: String!, $new: String!) {{
      benchmarkRename(project: $slug, from: $old, to: $new) {{ {_DONE} }}
    }}"""
    return api.mutate(mutation, slug=stored_slug(api, project), old=old, new=new)


def set_main_branch(api: Api, project: str, branch: str) -> Json:
    mutation = f"""mutation($slug: String!, $branch: String!) {{
      projectSetMainBranch(slug: $slug, branch: $branch) {{ {_DONE} }}
    }}"""
    return api.mutate(mutation, slug=stored_slug(api, project), branch=branch)
