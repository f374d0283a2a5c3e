"""The one place that decides whether a viewer may do something."""

from dataclasses import dataclass
from enum import Enum, auto

from kernelgraph.catalog.access.tokens import Token
from kernelgraph.catalog.access.viewers import Scope, Viewer, holder_key
from kernelgraph.catalog.common.errors import Forbidden, quoted
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.publishing.imports import Import
from kernelgraph.catalog.review.attestations import Attestation
from kernelgraph.catalog.runs.runs import Run

SUSPENDED = "A moderator has suspended your account"


class Act(Enum):
    READ_PRIVATE_SERVER = auto()
    ATTEST = auto()
    HIDE_ATTESTATION = auto()
    PUBLISH = auto()
    WITHDRAW_RUN = auto()
    NAME_SUCCESSOR = auto()
    REINSTATE_RUN = auto()
    UNDO_IMPORT = auto()
    REINSTATE_IMPORT = auto()
    RECORD_RERUN = auto()
    RENAME_PROJECT = auto()
    MANAGE_HISTORY = auto()  # to accept a level, rename a benchmark or choose the main branch
    REMOVE_ALIAS = auto()
    REMOVE_TEXT = auto()
    HANDLE_REPORTS = auto()
    MANAGE_TOKENS = auto()  # to list and revoke them
    MAKE_TOKEN = auto()
    REUSE_TOKEN_NAME = auto()  # Its subject is an earlier token of that name.
    MANAGE_WEBHOOKS = auto()
    CREATE_PROJECT = auto()
    JOIN_PROJECT = auto()
    MANAGE_MEMBERS = auto()  # to invite and remove them
    SUSPEND = auto()  # and to reinstate, and to list people
    MANAGE_CONTESTS = auto()
    READ_HIDDEN_CODE = auto()


@dataclass(frozen=True)
class OfProject:
    """A subject of which only the owner matters. `what` names it in a refusal."""

    what: str
    project: str | None


@dataclass(frozen=True)
class OfProjects:
    """A subject that several projects may share, in which case none of them owns it."""

    what: str
    projects: set[str | None]
    needs_moderator: bool = False  # A person created its project, and no member sent it first.


# Any one of an act's scopes is enough.
_SCOPES = {
    Act.READ_PRIVATE_SERVER: [Scope.READ],
    Act.ATTEST: [Scope.ATTEST],
    Act.HIDE_ATTESTATION: [Scope.ATTEST, Scope.MODERATE],
    Act.PUBLISH: [Scope.PUBLISH],
    Act.WITHDRAW_RUN: [Scope.MODERATE],
    Act.NAME_SUCCESSOR: [Scope.MODERATE],
    Act.REINSTATE_RUN: [Scope.MODERATE],
    Act.UNDO_IMPORT: [Scope.PUBLISH, Scope.MODERATE],
    Act.REINSTATE_IMPORT: [Scope.PUBLISH, Scope.MODERATE],
    Act.RECORD_RERUN: [Scope.RERUN],
    Act.RENAME_PROJECT: [Scope.MODERATE],
    Act.MANAGE_HISTORY: [Scope.MODERATE],
    Act.REMOVE_ALIAS: [Scope.MODERATE],
    Act.REMOVE_TEXT: [Scope.MODERATE],
    Act.HANDLE_REPORTS: [Scope.MODERATE],
    Act.MANAGE_TOKENS: [Scope.ADMIN],
    Act.MAKE_TOKEN: [Scope.ADMIN],
    Act.REUSE_TOKEN_NAME: [Scope.ADMIN],
    Act.MANAGE_WEBHOOKS: [Scope.ADMIN],
    Act.SUSPEND: [Scope.MODERATE],
    Act.MANAGE_CONTESTS: [Scope.MODERATE],
    Act.READ_HIDDEN_CODE: [Scope.MODERATE],
}
# A held viewer may do these to what is their own, with the scope publish or moderate.
_OWNERS_ACTS = {
    Act.WITHDRAW_RUN,
    Act.NAME_SUCCESSOR,
    Act.REINSTATE_RUN,
    Act.UNDO_IMPORT,
    Act.REINSTATE_IMPORT,
    Act.RENAME_PROJECT,
    Act.MANAGE_HISTORY,
    Act.REMOVE_TEXT,
    Act.READ_HIDDEN_CODE,
}
_MEMBERS_ACTS = {
    *_OWNERS_ACTS,
    *(Act.PUBLISH, Act.MANAGE_TOKENS, Act.MAKE_TOKEN, Act.REUSE_TOKEN_NAME),
}
# No scope of a held token gives these. Otherwise a leaked one could let its thief in for good.
_PEOPLES_ACTS = {Act.CREATE_PROJECT, Act.JOIN_PROJECT, Act.MANAGE_MEMBERS}


def check(viewer: Viewer, act: Act, subject: object = None) -> Viewer:
    """Gives the role in which they may do it: their own, or else `as_member`. Raises `Forbidden`.

    Without a subject, it checks only what is the same for all subjects.
    """
    if viewer.suspended and act is not Act.READ_PRIVATE_SERVER:
        raise Forbidden(SUSPENDED)
    if act in _PEOPLES_ACTS:
        _check_person(viewer, act, subject)
        return viewer
    try:
        _check_role(viewer, act, subject)
    except Forbidden:
        if viewer.member_of and act in _MEMBERS_ACTS:
            _check_role(viewer.as_member, act, subject)
            return viewer.as_member
        if viewer.is_person and act is Act.PUBLISH and not viewer.has(Scope.PUBLISH):
            raise Forbidden("You are a member of no project. See your account's page") from None
        raise
    return viewer


def _check_person(viewer: Viewer, act: Act, subject: object) -> None:
    if viewer.has(Scope.MODERATE) and act is not Act.JOIN_PROJECT:
        return
    if not viewer.is_person:
        raise Forbidden("This is for a person who has signed in with an account, and not a token")
    if act is Act.CREATE_PROJECT and not viewer.signed_up:
        raise Forbidden("On this server only moderators create projects. Ask one to invite you")
    if isinstance(subject, OfProject) and subject.project not in viewer.member_of:
        raise Forbidden(f"Only a moderator or a member of {quoted(subject.project)} may do this")


def _check_role(viewer: Viewer, act: Act, subject: object) -> None:
    _check_scope(viewer, act)
    if isinstance(subject, Attestation) and act is Act.HIDE_ATTESTATION:
        if subject.holder != viewer.id and not viewer.has(Scope.MODERATE):
            raise Forbidden("Only its author or a moderator may hide an attestation")
    elif isinstance(subject, Import):
        _check_import(viewer, act, subject)
    elif isinstance(subject, Token):
        _check_reach(viewer, act, subject)
    elif viewer.projects is not None:
        _check_hold(viewer, act, subject)


def allows(viewer: Viewer | None, act: Act, subject: object = None) -> bool:
    if viewer is None:
        return False
    try:
        check(viewer, act, subject)
    except Forbidden:
        return False
    return True


def _check_scope(viewer: Viewer, act: Act) -> None:
    if viewer.projects is not None and act in _OWNERS_ACTS:
        if not {Scope.PUBLISH, Scope.MODERATE} & set(viewer.scopes):
            raise Forbidden("This needs the scope publish or moderate, which the token lacks")
    elif not any(map(viewer.has, _SCOPES[act])):
        needed = " or ".join(_SCOPES[act])
        if set(_SCOPES[act]) & set(viewer.scopes):
            raise Forbidden(f"This needs the scope {needed} in a token that is held to no project")
        raise Forbidden(f"This needs the scope {needed}, which the token lacks")


def _check_reach(viewer: Viewer, act: Act, token: Token) -> None:
    held = viewer.projects
    if held is not None and not (token.projects and set(token.projects) <= set(held)):
        own = ", ".join(map(quoted, held)) or "none"
        cause = f"The token must be held to projects that yours is held to: {own}"
        raise Forbidden(cause, field=["projects"])
    if act is Act.MANAGE_TOKENS:
        return
    if lacking := [scope for scope in token.scopes if scope not in viewer.scopes]:
        cause = f"Your token lacks the scope {' and '.join(lacking)}, so it cannot give that"
        raise Forbidden(cause, field=["scopes"])
    if act is Act.MAKE_TOKEN and viewer.is_person and held and Scope.ADMIN in token.scopes:
        raise Forbidden("A token that acts as you cannot have the scope admin", field=["scopes"])
    end = viewer.expires_at
    if act is Act.MAKE_TOKEN and end and not (token.expires_at and token.expires_at <= end):
        cause = f"The token must expire no later than yours, at {format_instant(end)}"
        raise Forbidden(cause, field=["expiresAt"])


def _check_hold(viewer: Viewer, act: Act, subject: object) -> None:
    if act is Act.MANAGE_WEBHOOKS:
        raise Forbidden("This needs the scope admin in a token that is held to no project")
    if act is Act.PUBLISH and not viewer.projects:
        # Or any stranger with a token of a public issuer could store operations and workloads.
        raise Forbidden("The token's claims name no project that this server knows")
    match subject:
        case OfProject(what, project) if project not in (viewer.projects or ()):
            owner = f"the project {quoted(project)}" if project else "no project"
            held = ", ".join(map(quoted, viewer.projects or ())) or "none"
            who = "you may act only for" if viewer.is_person else "the token is held to"
            advice = ". Name one with --project" if act is Act.PUBLISH and viewer.member_of else ""
            raise Forbidden(f"{what} belongs to {owner}, and {who} {held}{advice}")
        case OfProjects(what, projects) if len(projects) > 1:
            raise Forbidden(f"{what} is not one project's alone, so only a moderator may do this")
        case OfProjects(what, needs_moderator=True):
            raise Forbidden(f"{what} was not first sent by its project, so this needs a moderator")
        case OfProjects(what, projects):
            _check_hold(viewer, act, OfProject(what, next(iter(projects), None)))
        case Run():
            _check_hold(viewer, act, OfProject("The run", subject.project))
            if act in (Act.WITHDRAW_RUN, Act.REINSTATE_RUN):
                _check_correction(viewer, act, subject)


def _check_correction(viewer: Viewer, act: Act, run: Run) -> None:
    if run.publisher != holder_key(viewer.id) and Scope.MODERATE not in viewer.scopes:
        raise Forbidden("Another holder published the run, so only they or a moderator may do this")
    if act is Act.REINSTATE_RUN and any(each.actor != viewer.id for each in run.withdrawals):
        raise Forbidden("A moderator withdrew the run, so only a moderator may reinstate it")


def _check_import(viewer: Viewer, act: Act, subject: Import) -> None:
    if viewer.has(Scope.MODERATE):
        return
    moderates_it = Scope.MODERATE in viewer.scopes and subject.projects
    if subject.sender != holder_key(viewer.id) and not moderates_it:
        raise Forbidden("Another holder sent the import, so only they or a moderator may do this")
    for project in subject.projects if viewer.projects is not None else ():
        _check_hold(viewer, act, OfProject("The import", project))
    if act is Act.REINSTATE_IMPORT and subject.retraction and subject.retraction.actor != viewer.id:
        raise Forbidden("A moderator undid the import, so only a moderator may reinstate it")
