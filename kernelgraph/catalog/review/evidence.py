"""Evidence levels, which are derived and never submitted."""

from collections.abc import Mapping
from decimal import Decimal

from kernelgraph.catalog.runs.runs import EvidenceLevel, IneligibleReason, Run, unconfirmed_level

RERUN_TOLERANCE = Decimal("0.1")


def confirms(rerun: Run, original: Run) -> bool:
    """Sound, of the same implementation and group, and at most 10% worse."""
    # A suspension takes out both runs, so it need not undo the evidence.
    if set(rerun.faults) - {IneligibleReason.PROJECT_SUSPENDED} or original.primary is None:
        return False
    if (rerun.implementation, rerun.group) != (original.implementation, original.group):
        return False
    # In decimal, so that exactly 10% is within the tolerance.
    claimed, found = Decimal(repr(original.score)), Decimal(repr(rerun.score))
    return found - claimed <= abs(claimed) * RERUN_TOLERANCE


def evidence_level(run: Run, reruns: Mapping[str, Run]) -> EvidenceLevel:
    """`reruns` holds, by id, every run that `run.reruns` names."""
    holders = {each.holder for each in run.reruns if confirms(reruns[each.run], run)}
    if holders:
        return EvidenceLevel.REPLICATED if len(holders) > 1 else EvidenceLevel.VERIFIED
    return unconfirmed_level(run.source_available, run.has_artifacts)
