"""Runs."""

from datetime import date, datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.runs import measurements, names
from kernelgraph.catalog.runs import runs as catalog_runs
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.runs import EvidenceLevel, IneligibleReason
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, COPY, LOOKUP, QUERY, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import (
    LazyAttestation,
    LazyCommit,
    LazyComparison,
    LazyElsewhere,
    LazyGroup,
    LazyImport,
    LazyRun,
    LazySeries,
    LazyWorkload,
)
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.common.scalars import JSON, Digest
from kernelgraph.graph.common.values import KeyValue, key_values
from kernelgraph.graph.finding import elsewhere as graph_elsewhere
from kernelgraph.graph.hardware.efficiency import Efficiency
from kernelgraph.graph.history import commits as graph_commits
from kernelgraph.graph.history import series as graph_series
from kernelgraph.graph.publishing import imports as graph_imports
from kernelgraph.graph.ranking import comparisons as graph_comparisons
from kernelgraph.graph.ranking import groups as graph_groups
from kernelgraph.graph.review import attestations as graph_attestations
from kernelgraph.graph.review.moderation import ModerationAct, Retraction, Supersession
from kernelgraph.graph.runs import workloads as graph_workloads
from kernelgraph.graph.runs.environments import Environment
from kernelgraph.graph.runs.implementations import Implementation
from kernelgraph.graph.runs.measurements import Artifact, Correctness, Measurement, SourceNative
from kernelgraph.graph.runs.protocols import Protocol
from kernelgraph.graph.runs.sources import Source
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.finding import elsewhere
from kernelgraph.resolvers.hardware import efficiency
from kernelgraph.resolvers.history import conditions, series
from kernelgraph.resolvers.ranking import ranks
from kernelgraph.resolvers.review import attestations, reruns
from kernelgraph.resolvers.runs import runs, sources

strawberry.enum(
    IneligibleReason,
    description="Why a run has no rank. A series ranks only by its newest commit on its project's "
    "main branch, so its other runs have OLDER_COMMIT or OTHER_BRANCH.",
)


@strawberry.type(name="Warning", description="Why a rank may mislead. It never changes one.")
class RankWarning:
    code: str = described(
        "FASTER_THAN_HARDWARE, UNCONTESTED, SELF_REPORTED, OUTLIER, WITHIN_NOISE or DISPUTED. "
        "More may be added."
    )
    message: str = described("A sentence with the figures.")


@strawberry.type(description="Counts authors, each by their latest verdict.")
class AttestationSummary:
    reproduced: int = described("Authors who reproduced it.")
    could_not_reproduce: int = described("Authors who could not.")
    regression_observed: int = described("Authors who saw it get slower.")


@strawberry.type(description="One measurement of one implementation.")
class Run(Node):
    noun = runs.NOUN
    document: strawberry.Private[catalog_runs.Run]

    @classmethod
    def of(cls, document: catalog_runs.Run) -> Self:
        return cls(document=document, id=strawberry.ID(document.id))

    def made_from(self) -> catalog_runs.Run:
        return self.document

    @strawberry.field(description="The hash of its manifest, in which `metadata` never counts.")
    def digest(self) -> Digest:
        return Digest(self.document.id)

    @strawberry.field(description="Its UUID, where it came from an export.")
    def upstream_id(self) -> strawberry.ID | None:
        return strawberry.ID(cut(self.document.upstream_id)) if self.document.upstream_id else None

    @strawberry.field(description="How it ended.")
    def status(self) -> RunStatus:
        return self.document.status

    @strawberry.field(description="When it was measured, as its manifest states.")
    def observed_at(self) -> datetime:
        return self.document.observed_at

    @strawberry.field(
        description="Its time among records, ties and the newest runs. That is `publishedAt` for a "
        "held token's run, and otherwise the earlier of `observedAt` and `publishedAt`."
    )
    def counts_from(self) -> datetime:
        return self.document.counts_from

    @strawberry.field(description="When it was first published, here or in an export.")
    def published_at(self) -> datetime:
        return self.document.published_at

    @strawberry.field(
        description="The name of the token's holder. Null for an import on the server's own "
        "machine, and where the issuer gave no display name."
    )
    def published_by(self) -> str | None:
        return self.document.published_by and cut(self.document.published_by)

    @strawberry.field(
        name="import",
        description="The import that created it. Null where `runsPublish` or an earlier release "
        "stored it.",
        metadata=cost(LOOKUP),
    )
    async def import_(self, info: Info) -> LazyImport | None:
        id = self.document.import_id
        return await graph_imports.Import.require(info, id) if id else None

    @strawberry.field(description="Its source's id for it, such as `submission/15494`.")
    def external_id(self) -> str | None:
        return self.document.external_id

    @strawberry.field(description="How well it is backed. Attestations never count.")
    def evidence_level(self) -> EvidenceLevel:
        return self.document.evidence

    @strawberry.field(description="The workload that it names.")
    def workload_digest(self) -> Digest:
        return Digest(self.document.workload)

    @strawberry.field(description="The implementation that it names.")
    def implementation_digest(self) -> Digest:
        return Digest(self.document.implementation)

    @strawberry.field(description="Its manifest's name.")
    def name(self) -> str:
        return self.document.heading.name

    @strawberry.field(description="Its manifest's title.")
    def title(self) -> str | None:
        return self.document.heading.title

    @strawberry.field(description="Its manifest's labels.", metadata=cost(items=5))
    def labels(self) -> list[KeyValue]:
        return key_values(names.labels(self.document.shown.metadata).items())

    @strawberry.field(description="The figure that it is ranked by.")
    def primary_measurement(self) -> Measurement | None:
        return (
            Measurement.of(self.document.primary, self.document) if self.document.primary else None
        )

    @strawberry.field(
        description="Every figure that it reports, the primary one first.", metadata=cost(items=5)
    )
    def measurements(self) -> list[Measurement]:
        return [
            Measurement.of(each, self.document)
            for each in measurements.all_measurements(self.document.shown.spec)
        ]

    @strawberry.field(description="Null where the source published no more than a status.")
    def correctness(self) -> Correctness | None:
        stated = self.document.shown.spec.correctness
        return Correctness.of(stated) if stated else None

    @strawberry.field(description="What its source says of it.")
    def source_native(self) -> SourceNative | None:
        stated = self.document.shown.spec.source_native
        return SourceNative.of(stated) if stated else None

    @strawberry.field(description="Its logs and raw samples.", metadata=cost(items=2))
    def artifacts(self) -> list[Artifact]:
        return [
            Artifact(role=role, digest=Digest(file.digest), uri=file.uri)
            for role, file in self.document.shown.spec.artifacts()
        ]

    @strawberry.field(
        description="The leaderboard or benchmark that it comes from. Null for a held token's run.",
        metadata=cost(LOOKUP),
    )
    async def source(self, info: Info) -> Source | None:
        found = await sources.of_run(info.context, self.document)
        return Source.of(found) if found else None

    @strawberry.field(description="How it was measured.", metadata=cost(LOOKUP))
    async def protocol(self, info: Info) -> Protocol:
        return await Protocol.require(info, self.document.protocol)

    @strawberry.field(description="Where it was measured.", metadata=cost(LOOKUP))
    async def environment(self, info: Info) -> Environment:
        return await Environment.require(info, self.document.environment)

    @strawberry.field(
        description="What it was measured on. Null until that is imported.", metadata=cost(LOOKUP)
    )
    async def workload(self, info: Info) -> LazyWorkload | None:
        return await graph_workloads.Workload.find(info, self.document.workload)

    @strawberry.field(
        description="The code that was measured. Null until that is imported.",
        metadata=cost(LOOKUP),
    )
    async def implementation(self, info: Info) -> Implementation | None:
        return await Implementation.find(info, self.document.implementation)

    @strawberry.field(
        description="The commit that was measured. Null where its implementation names none.",
        metadata=cost(LOOKUP),
    )
    async def commit(self, info: Info) -> LazyCommit | None:
        found = await runs.commit_of(info.context, self.document)
        return graph_commits.Commit.of(*found, self.document.project) if found else None

    @strawberry.field(
        description="One for each branch of its commit. Empty where it failed or was withdrawn.",
        metadata=cost(LOOKUP, items=2),
    )
    async def series(self, info: Info) -> list[LazySeries]:
        found = await series.of_legs(info.context, list(self.document.legs))
        return list(map(graph_series.Series.of, found))

    @strawberry.field(
        description="For OLDER_COMMIT and OTHER_BRANCH, the run by which its benchmark stands on "
        "the main branch. Null where that has none.",
        metadata=cost(QUERY),
    )
    async def stands_instead(self, info: Info) -> LazyRun | None:
        return Run.maybe(await conditions.run_that_stands(info.context, self.document))

    @strawberry.field(
        description="For a run of a series, its benchmark's last run on the main branch at an "
        "earlier commit.",
        metadata=cost(QUERY),
    )
    async def previous_on_main(self, info: Info) -> LazyRun | None:
        return Run.maybe(await conditions.run_before(info.context, self.document))

    @strawberry.field(description="The runs that it can be ranked against.", metadata=cost(LOOKUP))
    async def comparison_group(self, info: Info) -> LazyGroup:
        return await graph_groups.ComparisonGroup.require(info, self.document.group)

    @strawberry.field(
        description="KernelIndex's key for its group. Null while `workload` is.",
        metadata=cost(LOOKUP),
    )
    async def comparison_key(self, info: Info) -> Digest | None:
        key = (await info.context.cache[GROUPS].require(self.document.group)).comparison_key
        return Digest(key) if key else None

    @strawberry.field(
        description="Its dense rank in its group. Null where it is not eligible.",
        metadata=cost(LOOKUP),
    )
    async def rank(self, info: Info) -> int | None:
        return await ranks.rank_of(info.context, self.document)

    @strawberry.field(description="Whether another run shares its rank.", metadata=cost(LOOKUP))
    async def tied(self, info: Info) -> bool:
        return await ranks.is_tied(info.context, self.document)

    @strawberry.field(
        description="Its rank among the runs observed by then. Null before it was.",
        metadata=cost(AGGREGATE),
    )
    async def rank_as_of(
        self, info: Info, at: Annotated[datetime, about("The time to look back to.")]
    ) -> int | None:
        return await ranks.rank_as_of(info.context, self.document, at)

    @strawberry.field(
        description="Why it has no rank. Empty where it has one.", metadata=cost(items=1)
    )
    async def ineligible_reasons(self, info: Info) -> list[IneligibleReason]:
        return await ranks.why_none(info.context, self.document)

    @strawberry.field(description="Why its rank may mislead.", metadata=cost(QUERY, items=2))
    async def warnings(self, info: Info) -> list[RankWarning]:
        found = await ranks.warnings(info.context, self.document)
        return [RankWarning(code=each.code, message=each.message) for each in found]

    @strawberry.field(
        description="How near it is to its GPU's limit. Null where its work or the GPU's peaks "
        "are not known.",
        metadata=cost(LOOKUP),
    )
    async def efficiency(self, info: Info) -> Efficiency | None:
        found = await efficiency.of_run(info.context, self.document)
        return Efficiency.of(found) if found else None

    @strawberry.field(
        description="Why `efficiency` is null, in a sentence. Null where it is not.",
        metadata=cost(LOOKUP),
    )
    async def why_no_efficiency(self, info: Info) -> str | None:
        return await efficiency.why_none(info.context, self.document)

    @strawberry.field(
        description="Where no other project ranks in its group, the best result for the same "
        "operation, shape and GPU in another group.",
        metadata=cost(AGGREGATE),
    )
    async def best_elsewhere(self, info: Info) -> LazyElsewhere | None:
        return graph_elsewhere.Elsewhere.maybe(await elsewhere.of_run(info.context, self.document))

    @strawberry.field(
        description='"Compare with #1": the leader, then this run. Null at rank 1 or without one.',
        metadata=cost(2 * LOOKUP),
    )
    async def compare_with_leader(self, info: Info) -> LazyComparison | None:
        leader = await ranks.leader_ahead_of(info.context, self.document)
        return graph_comparisons.Comparison.of([leader, self.document]) if leader else None

    @strawberry.field(description="What people say of it, newest first.", metadata=cost(QUERY))
    async def attestations(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[LazyAttestation]:
        paging = Paging(first, after, last, before)
        page = await attestations.newest(info.context, self.document, paging)
        return Connection(page=page, wrap=graph_attestations.Attestation.of)

    @strawberry.field(description="How many authors could reproduce it, and how many could not.")
    def attestation_summary(self) -> AttestationSummary:
        tally = self.document.tally
        return AttestationSummary(
            reproduced=tally.reproduced,
            could_not_reproduce=tally.could_not_reproduce,
            regression_observed=tally.regression_observed,
        )

    @strawberry.field(description="When and why it was retracted, if it was.")
    def retraction(self) -> Retraction | None:
        made = self.document.retraction
        if made is None:
            return None
        return Retraction(at=made.at, reason=cut(made.reason, LONGEST_TEXT), by_owner=made.by_owner)

    @strawberry.field(description="When, why and by which run it was superseded, if it was.")
    def supersession(self) -> Supersession | None:
        made = self.document.supersession
        return (
            Supersession(successor=made.by, at=made.at, reason=cut(made.reason, LONGEST_TEXT))
            if made
            else None
        )

    @strawberry.field(
        description="Each retraction, supersession and reinstatement, oldest first.",
        metadata=cost(items=2),
    )
    def moderation(self) -> list[ModerationAct]:
        return list(map(ModerationAct.of, self.document.history))

    @strawberry.field(
        description="Its controlled reruns, oldest first, confirming or not.",
        metadata=cost(LOOKUP, items=5),
    )
    async def reruns(self, info: Info) -> list[LazyRun]:
        return list(map(Run.of, await reruns.of(info.context, self.document)))

    @strawberry.field(
        description="Those of `reruns` that passed and are at most 10% worse.",
        metadata=cost(LOOKUP, items=5),
    )
    async def confirmed_by(self, info: Info) -> list[LazyRun]:
        return list(map(Run.of, await reruns.confirming(info.context, self.document)))

    @strawberry.field(
        description="The runs that it is a controlled rerun of.", metadata=cost(QUERY, items=1)
    )
    async def rerun_of(self, info: Info) -> list[LazyRun]:
        return list(map(Run.of, await reruns.originals(info.context, self.document)))

    @strawberry.field(
        description="`{run, protocol, environment}`, each whole.", metadata=cost(COPY)
    )
    async def manifest(self, info: Info) -> JSON:
        return JSON(await runs.page_manifest(info.context, self.document))

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return runs.url(info.context, self.document)

    @strawberry.field(
        description="Its title, any withdrawal, and its permalink, digest and access date."
    )
    def citation(
        self, info: Info, accessed: Annotated[date | None, about("Today, by default.")] = None
    ) -> str:
        return runs.citation(info.context, self.document, accessed)
