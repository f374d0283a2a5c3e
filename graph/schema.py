"""Puts the root fields of every noun together into the schema."""

from collections.abc import Sequence

import strawberry

from graph.asks import AskQueries
from graph.attestations import AttestationMutations, AttestationSubscriptions
from graph.comparisons import ComparisonQueries
from graph.corrections import CorrectionMutations
from graph.elsewhere import ElsewhereQueries
from graph.environments import EnvironmentQueries
from graph.events import EventQueries
from graph.execution.limits import Limits
from graph.execution.schema import CONFIG, ExtensionFactory, Schema
from graph.gpus import GpuQueries
from graph.group_events import GroupSubscriptions
from graph.group_lists import GroupQueries
from graph.implementations import ImplementationQueries
from graph.level_changes import ChangeSubscriptions
from graph.models import ModelQueries
from graph.nodes import NodeQueries, check_node_types
from graph.operations import OperationMutations, OperationQueries
from graph.overall import OverallQueries
from graph.projects import ProjectMutations, ProjectQueries
from graph.protocols import ProtocolQueries
from graph.publishing import PublishingMutations
from graph.records import RecordQueries
from graph.reports import ReportMutations, ReportQueries
from graph.run_lists import RunQueries, RunSubscriptions
from graph.search import SearchQueries
from graph.series import SeriesQueries
from graph.source_texts import SourceTextMutations
from graph.sources import SourceQueries
from graph.tokens import TokenQueries
from graph.workloads import WorkloadQueries
from resolvers.nouns import NOUNS
from resolvers.service import Service


@strawberry.type(
    description="Reads. On a public server none but `reports` needs a token. An unknown id is null."
)
class Query(
    EventQueries,
    ReportQueries,
    TokenQueries,
    SourceQueries,
    ProjectQueries,
    ModelQueries,
    GpuQueries,
    EnvironmentQueries,
    ProtocolQueries,
    ImplementationQueries,
    WorkloadQueries,
    OperationQueries,
    OverallQueries,
    ComparisonQueries,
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
    SourceTextMutations,
    OperationMutations,
    ProjectMutations,
    CorrectionMutations,
    PublishingMutations,
    ReportMutations,
    AttestationMutations,
):
    pass


@strawberry.type(description="Live events, from every server and importer of this database.")
class Subscription(
    ChangeSubscriptions, AttestationSubscriptions, GroupSubscriptions, RunSubscriptions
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
