"""Puts the root fields of every noun together into the schema."""

from collections.abc import Sequence

import strawberry

from kernelgraph.graph.access.contests import ContestMutations, ContestQueries, ContestSubscriptions
from kernelgraph.graph.access.people import PersonMutations, PersonQueries
from kernelgraph.graph.access.project_mutations import InvitationQueries, ProjectMutations
from kernelgraph.graph.access.projects import ProjectQueries
from kernelgraph.graph.access.tokens import TokenMutations, TokenQueries
from kernelgraph.graph.access.viewers import ViewerQueries
from kernelgraph.graph.common.events import EventQueries
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.schema import CONFIG, ExtensionFactory, Schema
from kernelgraph.graph.finding.asks import AskQueries
from kernelgraph.graph.finding.elsewhere import ElsewhereQueries
from kernelgraph.graph.finding.models import ModelQueries
from kernelgraph.graph.finding.search import SearchQueries
from kernelgraph.graph.hardware.gpus import GpuQueries
from kernelgraph.graph.history.changes import ChangeSubscriptions
from kernelgraph.graph.history.check import CheckQueries
from kernelgraph.graph.history.commits import CommitQueries
from kernelgraph.graph.history.decisions import HistoryMutations
from kernelgraph.graph.history.series import SeriesQueries
from kernelgraph.graph.history.webhooks import WebhookMutations, WebhookQueries
from kernelgraph.graph.nodes import NodeQueries, check_node_types
from kernelgraph.graph.publishing.bundles import PublishingMutations
from kernelgraph.graph.publishing.imports import ImportQueries, ImportSubscriptions
from kernelgraph.graph.publishing.sending import ImportMutations
from kernelgraph.graph.ranking.comparisons import ComparisonQueries
from kernelgraph.graph.ranking.group_events import GroupSubscriptions
from kernelgraph.graph.ranking.group_lists import GroupQueries
from kernelgraph.graph.ranking.overall import OverallQueries
from kernelgraph.graph.ranking.records import RecordQueries
from kernelgraph.graph.ranking.versus import VersusQueries
from kernelgraph.graph.review.attestations import AttestationMutations, AttestationSubscriptions
from kernelgraph.graph.review.corrections import CorrectionMutations
from kernelgraph.graph.review.reports import ReportMutations, ReportQueries
from kernelgraph.graph.runs.environments import EnvironmentQueries
from kernelgraph.graph.runs.implementations import ImplementationQueries
from kernelgraph.graph.runs.operations import OperationMutations, OperationQueries
from kernelgraph.graph.runs.protocols import ProtocolQueries
from kernelgraph.graph.runs.run_lists import RunQueries, RunSubscriptions
from kernelgraph.graph.runs.source_texts import SourceTextMutations
from kernelgraph.graph.runs.sources import SourceQueries
from kernelgraph.graph.runs.workloads import WorkloadQueries
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.service import Service


@strawberry.type(
    description="Reads. On a public server only `people`, `reports`, `tokens` and `webhooks` need "
    "a token. An unknown id is null."
)
class Query(
    EventQueries,
    ReportQueries,
    WebhookQueries,
    InvitationQueries,
    PersonQueries,
    TokenQueries,
    ViewerQueries,
    SourceQueries,
    ProjectQueries,
    ModelQueries,
    GpuQueries,
    EnvironmentQueries,
    ProtocolQueries,
    ImplementationQueries,
    WorkloadQueries,
    OperationQueries,
    ContestQueries,
    OverallQueries,
    ComparisonQueries,
    VersusQueries,
    ImportQueries,
    CheckQueries,
    CommitQueries,
    SeriesQueries,
    RecordQueries,
    GroupQueries,
    ElsewhereQueries,
    AskQueries,
    SearchQueries,
    RunQueries,
    NodeQueries,
):
    """The schema lists the fields of the last base first."""


@strawberry.type(description="Writes. Each is all or nothing.")
class Mutation(
    WebhookMutations,
    TokenMutations,
    PersonMutations,
    ContestMutations,
    SourceTextMutations,
    OperationMutations,
    HistoryMutations,
    ProjectMutations,
    CorrectionMutations,
    ImportMutations,
    PublishingMutations,
    ReportMutations,
    AttestationMutations,
):
    pass


@strawberry.type(description="Live events, from every server and importer of this database.")
class Subscription(
    ContestSubscriptions,
    ImportSubscriptions,
    ChangeSubscriptions,
    AttestationSubscriptions,
    GroupSubscriptions,
    RunSubscriptions,
):
    pass


def build_schema(
    service: Service, limits: Limits, extensions: Sequence[ExtensionFactory] = ()
) -> Schema:
    """A schema that answers from a service. `extensions` run beside our own."""
    schema = Schema(Query, Mutation, Subscription, service, limits, extensions)
    check_node_types(schema, NOUNS)
    return schema


def print_schema() -> str:
    """The schema in GraphQL's own language, which needs no database."""
    return strawberry.Schema(Query, Mutation, Subscription, config=CONFIG).as_str()
