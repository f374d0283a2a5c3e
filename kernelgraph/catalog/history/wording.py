"""Puts the API's changes and series in a reader's words."""

from typing import Any

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.words import times_worse_in_words
from kernelgraph.catalog.finding.wording import commit_in_words

# It has all that the functions here read of a change.
CHANGE = """
fragment Change on Change {
  timesWorse regression before after gradual recovered open transition diffUrl
  reducedTo stillTimesWorse acceptance { at by reason }
  run { id commit { sha committedAt url } }
  previous { id commit { sha committedAt url } }
}"""


def size(change: dict[str, Any]) -> str:
    return times_worse_in_words(change["timesWorse"], change["before"], change["after"])


def state(change: dict[str, Any]) -> str | None:
    """What has become of it since, if anything has."""
    if accepted := change["acceptance"]:
        by = f" by {accepted['by']}" if accepted["by"] else ""
        return f"accepted{by}: {accepted['reason']}"
    if level := change["before"] and change["reducedTo"]:
        left = times_worse_in_words(change["stillTimesWorse"], change["before"], level)
        return f"since reduced to {left}"
    return ("recovered" if change["regression"] else "lost again") if change["recovered"] else None


def change_in_words(change: dict[str, Any]) -> str:
    commit = commit_in_words(change["run"]["commit"])
    since = short(change["previous"]["commit"]["sha"])
    where = f"drifting from {since} to {commit}" if change["gradual"] else f"at {commit}"
    notes = "; ".join(filter(None, [change["transition"], state(change)]))
    return f"{size(change)} {where}" + (f" ({notes})" if notes else "")


def label(series: dict[str, Any]) -> str:
    """Its case, with what tells it from other series of that name."""
    apart = (f"{each['key'].rpartition('.')[2]} {each['value']}" for each in series["distinctions"])
    return " · ".join([series["group"]["caseName"], *apart])
