"""The one place that decides whether a viewer may do something."""

from enum import Enum, auto

from catalog.access import Scope, Viewer
from catalog.attestations import Attestation
from catalog.errors import Forbidden


class Act(Enum):
    ATTEST = auto()
    HIDE_ATTESTATION = auto()
    PUBLISH = auto()
    CORRECT_RUN = auto()
    RECORD_RERUN = auto()
    HANDLE_REPORTS = auto()


# Any one of an act's scopes is enough.
_SCOPES = {
    Act.ATTEST: [Scope.ATTEST],
    Act.HIDE_ATTESTATION: [Scope.ATTEST, Scope.MODERATE],
    Act.PUBLISH: [Scope.PUBLISH],
    Act.CORRECT_RUN: [Scope.MODERATE],
    Act.RECORD_RERUN: [Scope.RERUN],
    Act.HANDLE_REPORTS: [Scope.MODERATE],
}


def check(viewer: Viewer, act: Act, subject: object = None) -> None:
    """Raises `Forbidden`. Without a subject, it checks only what is the same for all subjects."""
    if not any(scope in viewer.scopes for scope in _SCOPES[act]):
        needed = " or ".join(_SCOPES[act])
        raise Forbidden(f"This needs the scope {needed}, which the token lacks")
    match act, subject:
        case Act.HIDE_ATTESTATION, Attestation(holder=author):
            if author != viewer.id and Scope.MODERATE not in viewer.scopes:
                raise Forbidden("Only its author or a moderator may hide an attestation")
