"""`import --source`: decides whose code each file is, and stores it."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.publishing.batch import Item, Refusal
from kernelgraph.catalog.publishing.summaries import SHOWN
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests.implementation import SourceFile
from kernelgraph.catalog.runs.names import implementation_name
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.publishing.imports.destination import Destination
from kernelgraph.resolvers.runs import implementations, source_texts
from kernelgraph.sources.code_files import Given
from kernelgraph.sources.reading import CodeOwner, Found

_Commits = dict[CodeOwner, set[str | None]]


@dataclass(frozen=True)
class Plan:
    files: Sequence[Given]
    # What each implementation that a result file only names is to state as its code.
    code: dict[CodeOwner, SourceFile]
    stated: set[str]  # the digests that the inputs' implementations state, with those of `code`
    names: list[str]  # of all the inputs' implementations
    names_of: dict[str, set[str]]  # for each file's digest, those of them whose code it is
    # For each file's digest, the first implementation with it that the import has offered.
    offered: dict[str, str] = field(default_factory=dict)
    projects: dict[str, set[str | None]] = field(default_factory=dict)  # of all such, by digest

    def watching(self, found: Iterator[Found]) -> Iterator[Found]:
        for each in found:
            match each:
                case Item(document=Implementation() as code) if self.names_of:
                    if code.content_digest in self.names_of:
                        self.offered.setdefault(code.content_digest, code.id)
                        self.projects.setdefault(code.content_digest, set()).add(code.project)
            yield each


async def plan(given: Sequence[Given], found: Iterator[Found]) -> Plan:
    """Decides whose code each file is, from a first reading of the inputs."""
    by_digest, bare = await asyncio.to_thread(_implementations_in, found)
    names = sorted({name for each in by_digest.values() for name in each})
    stated = {digest for digest in by_digest if digest}
    code: dict[CodeOwner, SourceFile] = {}
    for each in given:
        for owner in _owners(each, stated, list(bare)):
            if len(bare[owner]) > 1:
                raise Invalid(
                    f"--source {each.place}: the results have {quoted(owner.name)} at "
                    f"{len(bare[owner]):,} commits, and a file is the code of one. "
                    "Nothing was imported."
                )
            if code.setdefault(owner, each.described) != each.described:
                raise Invalid(
                    f"--source gives {quoted(owner.name)} two files, and it can have one."
                )
    for owner, file in code.items():
        by_digest.setdefault(file.content_digest, set()).add(owner.name)
        stated.add(file.content_digest)
    texts = (text.id for each in given for text in (each.text, each.entry) if text)
    return Plan(given, code, stated, names, {id: by_digest[id] for id in texts if id in stated})


def _implementations_in(found: Iterable[Found]) -> tuple[dict[str | None, set[str]], _Commits]:
    """Their names by the digest of their code, and those of them that the flag may give code."""
    names: dict[str | None, set[str]] = {}
    without_code: dict[str, Implementation] = {}
    bare: _Commits = {}
    for each in found:
        match each:
            case Item(document=Implementation() as implementation):
                digest = implementation.content_digest
                names.setdefault(digest, set()).add(implementation_name(implementation))
                if digest is None:
                    without_code[implementation.id] = implementation
            # Only a result file's runs count once. A manifest's implementation cannot be changed.
            case Item(document=Run() as run, count_once=True) if run.implementation in without_code:
                its = without_code[run.implementation]
                owner = CodeOwner.of(its, run.manifest.spec.source_native)
                bare.setdefault(owner, set()).add(its.commit)
    return names, bare


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:SHOWN])) + (", ..." if len(names) > SHOWN else "")


def _owners(given: Given, stated: set[str], bare: list[CodeOwner]) -> list[CodeOwner]:
    fitting = [each for each in bare if given.definition in (None, each.benchmark)]
    names = list(dict.fromkeys(each.name for each in fitting))
    wanted = (given.implementation or "").casefold()
    if named := [each for each in fitting if each.name.casefold() == wanted]:
        return named
    if not fitting or given.optional or given.text.id in stated:
        return []
    if len(names) == 1 and not wanted:
        return fitting
    doubt = (
        f"the results have no implementation named {quoted(given.implementation)}"
        if wanted
        else "the results have several implementations"
    )
    raise Invalid(
        f"--source {given.place}: {doubt}. Write --source NAME={given.place.file}, where NAME is "
        f"one of {listed(names)}. Nothing was imported."
    )


async def attach(context: Context, planned: Plan, destination: Destination) -> None:
    """Stores each file that an implementation names by now, and refuses the others."""
    summary, dry_run = destination.summary, destination.dry_run
    for each in planned.files:
        owners = {
            text: owner
            for text in dict.fromkeys(filter(None, (each.text, each.entry)))
            if (owner := await _named_by(context, text, each, planned))
        }
        # A dry run has stored no implementation, but one comes with each new run.
        is_due = dry_run and summary.created if each.text.id in planned.stated else each.optional
        if not (owners or is_due):
            summary.take(Refusal(each.place, _why_unnamed(each, planned)))
        for text, owner in owners.items():
            if await source_texts.removed_at(context, owner):
                summary.note(f"{each.place} is not kept, because its text has been removed.")
                continue
            if dry_run:
                continue
            is_own = owner.id == planned.offered.get(text.id)
            sent_for = owner.project if is_own and len(planned.projects[text.id]) == 1 else None
            item = Item(each.place, text, is_part=text != each.text)
            outcome = await destination.store([item], project=sent_for)
            for refusal in outcome.texts_refused:
                summary.take(refusal)
            if not outcome.texts_refused:
                summary.code_pages.setdefault(str(each.place), implementations.url(context, owner))


async def _named_by(
    context: Context, text: SourceText, given: Given, planned: Plan
) -> Implementation | None:
    """The import's own implementation, or else another that has this code."""
    if id := planned.offered.get(text.id):
        if own := await context.cache[IMPLEMENTATIONS].load(id):
            return own
        # Only a leaderboard's or a trace's result may be stored for another implementation.
        if any(not o.benchmark for o, f in planned.code.items() if f.content_digest == text.id):
            return None
    wanted = (given.implementation or min(planned.names_of.get(text.id, [""]))).casefold()
    naming = await source_texts.implementations_naming(context, text.id)
    return min(naming, key=lambda e: implementation_name(e).casefold() != wanted, default=None)


def _why_unnamed(given: Given, planned: Plan) -> str:
    if given.text.id in planned.stated:
        return (
            "is not kept, because its runs were refused, or are stored already without this code. "
            "A stored implementation never changes, so import a new measurement with it"
        )
    return (
        f"is not kept, because no implementation has its digest, {given.text.id}, as its "
        "contentDigest. Every byte counts, line ends too. Import it with its results or manifest"
    )
