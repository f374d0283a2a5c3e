"""Importing through a server's `runsPublish`."""

from collections.abc import Sequence
from typing import Any

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.publishing.batch import Item, Outcome, Refusal
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import RemovedText, SourceText
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.cli.common.api import Api
from kernelgraph.cli.publishing.ranks import PLACE, Placed, fetch_ranks
from kernelgraph.resolvers.publishing import batches
from kernelgraph.sources.building import directions
from kernelgraph.sources.building.commits import commit_json

_PUBLISH = """
mutation($bundle: JSON!, $dryRun: Boolean!, $countOnce: Boolean!) {
  runsPublish(bundle: $bundle, dryRun: $dryRun, countOnce: $countOnce) {
    runs @include(if: $dryRun) { ...Place }
    createdIds possibleCorrections { run maySupersede } withdrawn { run reason }
    userErrors { code field message }
  }
}"""
_LISTS: dict[type, str] = {
    Project: "projects",
    Operation: "operations",
    Workload: "workloads",
    Implementation: "implementations",
    Protocol: "protocols",
    Environment: "environments",
}
_NEEDS_THE_DATABASE = "the API takes only manifests, so import this where the database is"
_EXPORT_NOTE = (
    "Through the API an export gives only its manifests. Its UUIDs, dates of publication, slugs, "
    "aliases, display names and sources' terms need an import where the database is."
)


class ServerDestination:
    def __init__(self, api: Api, *, dry_run: bool) -> None:
        self.api, self._dry_run = api, dry_run
        # The server stores a bundle whole, and its other writers wait meanwhile.
        self.batch_bytes: float = 200_000 if dry_run else batches.SMALL_BYTES
        self.notes: set[str] = set()
        self._dry_run_ranks: dict[str, Placed] = {}
        # These protocols and environments go with every batch, since a dry run stores none.
        self._settings: dict[str, Any] = {}

    async def store(self, items: Sequence[Item]) -> Outcome:
        outcome, bundle = Outcome(), dict[str, list[Any]]()
        runs: list[tuple[Item, Run]] = []
        texts: list[tuple[Item, SourceText]] = []
        for item in items:
            document: Any = item.document
            if getattr(document, "curated", False):
                self.notes.add(_EXPORT_NOTE)
            if isinstance(document, Run) and document.withdrawn:
                done = "retracted" if document.retraction else "superseded"
                cause = f"the run is {done}, and {_NEEDS_THE_DATABASE}"
                outcome.waiting.append((item, Refusal(item.place, cause, is_run=True)))
            elif isinstance(document, Run):
                runs.append((item, document))
            elif isinstance(document, SourceText):
                texts.append((item, document))
            elif isinstance(document, RemovedText):
                cause = f"the text {document.id} is removed, and {_NEEDS_THE_DATABASE}"
                outcome.waiting.append((item, Refusal(item.place, cause)))
            elif isinstance(document, Protocol | Environment):
                self._settings[document.id] = document
            elif type(document) in _LISTS:
                bundle.setdefault(_LISTS[type(document)], []).append(_entry(document))
        for document in self._settings.values():
            bundle.setdefault(_LISTS[type(document)], []).append(document.json())
        reply = await self._publish(bundle, runs, texts, outcome)
        created = set(reply["createdIds"])
        for _, run in runs:
            (outcome.created if run.id in created else outcome.unchanged).append(run)
            created.discard(run.id)
        outcome.may_supersede = {c["run"]: c["maySupersede"] for c in reply["possibleCorrections"]}
        outcome.withdrawn = {each["run"]: each["reason"] for each in reply["withdrawn"]}
        self._dry_run_ranks |= {run["id"]: Placed.from_answer(run) for run in reply.get("runs", ())}
        return outcome

    async def store_if_quiet(self, items: Sequence[Item]) -> Outcome:
        return await self.store(items)

    async def _publish(
        self,
        bundle: dict[str, list[Any]],
        runs: list[tuple[Item, Run]],
        texts: list[tuple[Item, SourceText]],
        outcome: Outcome,
    ) -> Any:
        """A bundle is all or nothing, so it is sent again without its refused runs and texts."""
        while True:
            entries = {"runs": [_run_entry(run, item.is_repeat) for item, run in runs]}
            if texts:
                entries["sourceTexts"] = [{"digest": t.id, "text": t.text} for _, t in texts]
            data = await self.api.data(
                _PUBLISH + PLACE,
                bundle=bundle | entries,
                dryRun=self._dry_run,
                countOnce=any(item.count_once for item, _ in runs),
            )
            refused: dict[tuple[str, int], str] = {}
            for error in data["runsPublish"]["userErrors"]:
                match error["field"]:
                    case ["bundle", "runs" | "sourceTexts" as name, index, *_]:
                        refused[name, int(index)] = error["message"].partition(": ")[2]
                    case _ if error["code"] == "UNAUTHENTICATED":
                        advice = "Set KERNELGRAPH_TOKEN to a token with the scope publish."
                        raise ExpectedError(f"The server refused. {error['message']}. {advice}")
                    case _ if error["code"] == "RATE_LIMITED":
                        advice = "What it took before is kept, and importing again adds the rest."
                        raise ExpectedError(f"The server refused. {error['message']}. {advice}")
                    case _:
                        raise ExpectedError(f"The server refused. {error['message']}.")
            if not refused:
                return data["runsPublish"]
            for (name, index), cause in sorted(refused.items(), reverse=True):
                if name == "runs":
                    item, _ = runs.pop(index)
                    outcome.waiting.append((item, Refusal(item.place, cause, is_run=True)))
                else:
                    item, _ = texts.pop(index)
                    outcome.texts_refused.append(Refusal(item.place, f"is not kept. {cause}"))

    async def restore(self, items: Sequence[Item]) -> list[Refusal]:
        cause = f"a supersession, rerun or attestation is left out: {_NEEDS_THE_DATABASE}"
        return [Refusal(item.place, cause) for item in items]

    async def ranks(self, ids: Sequence[str]) -> list[Placed]:
        if self._dry_run:
            return [self._dry_run_ranks[id] for id in ids]
        return await fetch_ranks(self.api, ids)


def _entry(document: ManifestDocument[Any]) -> Any:
    if not isinstance(document, Implementation):
        return document.json()
    facts = {"projectSlug": document.project, "license": document.licensed_at and document.license}
    stated = {name: fact for name, fact in facts.items() if fact}
    return {"manifest": document.json(), **stated} if stated else document.json()


def _run_entry(run: Run, is_repeat: bool | None) -> Any:
    manifest = run.json()
    if run.primary and not units.tells_direction(run.primary.unit):
        # A run from an earlier export has a direction, but does not state it.
        manifest = directions.stating(run.manifest, run.primary.direction).as_json()
    facts = {"commit": run.commit and commit_json(run.commit), "repeat": is_repeat}
    stated = {name: fact for name, fact in facts.items() if fact is not None}
    return {"run": manifest, **stated} if stated else manifest
