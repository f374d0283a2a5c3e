"""Every stored noun."""

from kernelgraph.resolvers.access import (
    contests,
    hidden_code,
    members,
    people,
    projects,
    quotas,
    sign_ins,
    suspensions,
    tokens,
)
from kernelgraph.resolvers.common.noun import AnyNoun
from kernelgraph.resolvers.history import changes, commits, decisions, series, webhooks
from kernelgraph.resolvers.publishing import backfills, text_licenses
from kernelgraph.resolvers.publishing.imports import imports
from kernelgraph.resolvers.ranking import groups, totals
from kernelgraph.resolvers.review import attestations, reports
from kernelgraph.resolvers.runs import (
    environments,
    implementations,
    operations,
    protocols,
    runs,
    source_texts,
    sources,
    text_removal,
    workloads,
)

# An export lists them in this order, so a noun comes after those that it refers to.
NOUNS: tuple[AnyNoun, ...] = (
    sources.NOUN,
    projects.NOUN,
    operations.NOUN,
    workloads.NOUN,
    implementations.NOUN,
    source_texts.NOUN,
    text_removal.BORROWED_NOUN,
    text_licenses.NOUN,
    hidden_code.NOUN,
    protocols.NOUN,
    environments.NOUN,
    runs.NOUN,
    groups.NOUN,
    totals.NOUN,
    commits.NOUN,
    series.LEG_NOUN,
    series.NOUN,
    decisions.MAIN_BRANCH_NOUN,
    decisions.RENAME_NOUN,
    decisions.ACCEPTANCE_NOUN,
    changes.NOUN,
    backfills.NOUN,
    imports.NOUN,
    imports.RECEIPT_NOUN,
    attestations.NOUN,
    reports.NOUN,
    people.NOUN,
    members.NOUN,
    members.INVITATION_NOUN,
    suspensions.NOUN,
    contests.NOUN,
    tokens.NOUN,
    sign_ins.NOUN,
    quotas.NOUN,
    webhooks.NOUN,
    webhooks.DELIVERY_NOUN,
)
