"""When one run takes another back, and when a new run repeats a result that was withdrawn.

A run's *marks* are stored and indexed, so that a write finds the runs that these rules relate.
"""

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.sources import source_named

_DISQUALIFIED = {RunStatus.POLICY_VIOLATION, RunStatus.SUSPECTED_REWARD_HACK, RunStatus.REVOKED}
# A result with incomplete evidence has yet to be judged, so it has not failed.
_NOT_FAILED = {RunStatus.PASSED, RunStatus.INCOMPLETE_EVIDENCE}


def _mark(*parts: object) -> str:
    return digest_of_text(repr(parts))[-32:]


def result_mark(run: Run) -> str | None:
    """It is the same for all that a source says of one result.

    The metric is no part of it, since a failure may have none. A submission's id stands for its
    code. Any other id may name only a workload, which many implementations share.
    """
    if not run.external_id:
        return None
    code = None if run.external_id.startswith("submission/") else run.implementation
    sha = run.commit and run.commit.sha
    return _mark(
        run.source, run.external_id, run.workload, run.protocol, run.environment, code, sha
    )


def value_mark(run: Run) -> str | None:
    """It is the same for the runs of a group that passed with one value."""
    if run.primary is None or run.status is not RunStatus.PASSED:
        return None
    return _mark(run.group, float(run.primary.value))


def marks_of(run: Run) -> list[str]:
    """A repeat has its withdrawal from before it was published, and hands that on to no other."""
    hands_on = any(run.upstream_id or made.at >= run.published_at for made in run.withdrawals)
    return [mark for mark in (result_mark(run), hands_on and value_mark(run)) if mark]


class Repeats:
    """Flags each run whose external id an earlier run of the same file or bundle has.

    A source that lists both takes back neither, and they may be stored in different batches.
    """

    def __init__(self) -> None:
        self._file = ""
        self._seen: set[int] = set()

    def flagged(self, item: Item) -> Item:
        run = item.document
        if item.is_repeat is not None or not (isinstance(run, Run) and run.external_id):
            return item
        if item.place.file != self._file:
            self._file, self._seen = item.place.file, set()
        key = hash((result_mark(run), run.group))
        item = replace(item, is_repeat=key in self._seen)
        self._seen.add(key)
        return item


def has_failed(run: Run) -> bool:
    return run.status not in _NOT_FAILED


def is_disqualified(run: Run) -> bool:
    return run.status in _DISQUALIFIED


def is_dated_later(run: Run, than: Run) -> bool:
    return not (run.undated or than.undated) and run.observed_at > than.observed_at


def failure_takes_back(failure: Run, run: Run) -> bool:
    """Only a disqualification holds against a later date, or at a commit, where jobs often fail."""
    if failure.primary and failure.group != run.group:
        return False
    return is_disqualified(failure) or not (failure.commit or is_dated_later(run, failure))


def is_given_again(stored: Run, offered: Run) -> bool:
    """Whether a source that took a value back has measured that very value again since."""
    made = stored.supersession
    return bool(made and not made.actor and offered.external_id) and is_dated_later(offered, stored)


def reason_given_by(run: Run) -> str:
    """Why the source took back the result that `run` replaces."""
    source = source_named(run.source or "").name
    if not has_failed(run):
        return f"Its source, {source}, corrected it to {run.primary and run.primary.display}."
    done = "disqualified it" if is_disqualified(run) else "reports that it failed"
    said = f"Its source, {source}, {done} ({run.status.replace('_', ' ')})"
    detail = run.shown.metadata.description
    return f"{said}: {cut(detail, LONGEST_LABEL)}" if detail else f"{said}."
