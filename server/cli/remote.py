"""Importing through a server's `runsPublish`."""

from collections.abc import Sequence
from typing import Any

from catalog import records
from catalog.batch import Item, Outcome, Refusal
from catalog.digests import short
from catalog.errors import ExpectedError
from catalog.runs import Run
from resolvers.importing import Placed
from server.cli.api import Api

_PLACE = """
fragment Place on Run {
  id rank implementationDigest implementation { name } primaryMeasurement { display }
  comparisonGroup { title rankedCount }
}"""
_PUBLISH = """
mutation($bundle: JSON!, $dryRun: Boolean!, $countOnce: Boolean!) {
  runsPublish(bundle: $bundle, dryRun: $dryRun, countOnce: $countOnce) {
    runs @include(if: $dryRun) { ...Place }
    createdIds possibleCorrections { run maySupersede } userErrors { code field message }
  }
}"""
_LISTS: dict[type, str] = {
    records.Project: "projects",
    records.Operation: "operations",
    records.Workload: "workloads",
    records.Implementation: "implementations",
    records.Protocol: "protocols",
    records.Environment: "environments",
}
_NEEDS_THE_DATABASE = "the API takes only manifests, so import this where the database is"
EXPORT_NOTE = (
    "Through the API an export gives only its manifests. Its UUIDs, dates of publication, slugs, "
    "aliases, display names and sources' terms need an import where the database is."
)


class Server:
    batch_bytes: float = 200_000

    def __init__(self, api: Api, *, dry_run: bool) -> None:
        self._api, self._dry_run = api, dry_run
        self._rehearsed: dict[str, Placed] = {}
        # Sent with every batch, since a dry run keeps nothing from one to the next.
        self._settings: dict[str, Any] = {}
        self.lost_something = False

    async def store(self, items: Sequence[Item]) -> Outcome:
        outcome, bundle = Outcome(), dict[str, list[Any]]()
        runs: list[tuple[Item, Run]] = []
        for item in items:
            record: Any = item.record
            self.lost_something |= getattr(record, "curated", False)
            if isinstance(record, Run) and record.retraction:
                cause = f"the run is retracted, and {_NEEDS_THE_DATABASE}"
                outcome.waiting.append((item, Refusal(item.place, cause, is_run=True)))
            elif isinstance(record, Run):
                runs.append((item, record))
            elif isinstance(record, records.Protocol | records.Environment):
                self._settings[record.id] = record
            elif type(record) in _LISTS:
                bundle.setdefault(_LISTS[type(record)], []).append(_entry(record))
        for record in self._settings.values():
            bundle.setdefault(_LISTS[type(record)], []).append(record.json())
        reply = await self._publish(bundle, runs, outcome)
        created = set(reply["createdIds"])
        for _, run in runs:
            (outcome.created if run.id in created else outcome.unchanged).append(run)
            created.discard(run.id)
        outcome.may_supersede = {c["run"]: c["maySupersede"] for c in reply["possibleCorrections"]}
        self._rehearsed |= {run["id"]: _placed(run) for run in reply.get("runs", ())}
        return outcome

    async def _publish(
        self, bundle: dict[str, list[Any]], runs: list[tuple[Item, Run]], outcome: Outcome
    ) -> Any:
        """A bundle is all or nothing, so refused runs leave `runs` and the rest go again."""
        while True:
            data = await self._api.data(
                _PUBLISH + _PLACE,
                bundle={**bundle, "runs": [run.json() for _, run in runs]},
                dryRun=self._dry_run,
                countOnce=any(item.count_once for item, _ in runs),
            )
            refused: dict[int, str] = {}
            for error in data["runsPublish"]["userErrors"]:
                match error["field"]:
                    case ["bundle", "runs", index, *_]:
                        refused[int(index)] = error["message"].partition(": ")[2]
                    case _ if error["code"] == "UNAUTHENTICATED":
                        advice = "Set KERNELGRAPH_TOKEN to a token with the scope publish."
                        raise ExpectedError(f"The server refused. {error['message']}. {advice}")
                    case _:
                        raise ExpectedError(f"The server refused. {error['message']}.")
            if not refused:
                return data["runsPublish"]
            for index in sorted(refused, reverse=True):
                item, _ = runs.pop(index)
                outcome.waiting.append((item, Refusal(item.place, refused[index], is_run=True)))

    async def annotate(self, items: Sequence[Item]) -> list[Refusal]:
        cause = f"a supersession, rerun or attestation is left out: {_NEEDS_THE_DATABASE}"
        return [Refusal(item.place, cause) for item in items]

    async def place(self, ids: Sequence[str]) -> list[Placed]:
        if self._dry_run or not ids:
            return [self._rehearsed[id] for id in ids]
        fields = " ".join(f'r{n}: run(id: "{id}") {{ ...Place }}' for n, id in enumerate(ids))
        return [_placed(run) for run in (await self._api.data(f"{{ {fields} }}{_PLACE}")).values()]


def _entry(record: records.Stored[Any]) -> Any:
    if isinstance(record, records.Implementation) and record.project:
        return {"projectSlug": record.project, "manifest": record.json()}
    return record.json()


def _placed(run: dict[str, Any]) -> Placed:
    group = run["comparisonGroup"]
    return Placed(
        run["id"],
        (run["implementation"] or {}).get("name") or short(run["implementationDigest"]),
        (run["primaryMeasurement"] or {}).get("display"),
        group["title"],
        run["rank"],
        group["rankedCount"],
    )
