"""Every connection of the schema, and a way to it from `Query`."""

import graphql

from kernelgraph.graph.schema import print_schema

GROUP, PROJECT, SERIES = (
    'comparisonGroup(id: "GROUP")',
    'project(slug: "past")',
    'series(id: "SERIES")',
)
VERSUS = 'compareImplementations(baseline: "OURS", candidate: "THEIRS")'
SEARCH, GPU = 'search(query: "op")', 'gpu(name: "b200")'
CASES = " ".join(f'{{name: "case {n}", value: 1, unit: "us"}}' for n in range(6))
CHECK = f'check(input: {{gpu: "T4", results: [{CASES}]}}, against: {{name: "sent"}})'

# Each has the field above it, if any, and each set of arguments that gives another kind of list.
CONNECTIONS = {
    "Query.runs": (
        None,
        [
            "",
            "orderBy: OLDEST_OBSERVED",
            "orderBy: NEWEST_PUBLISHED",
            'filter: {gpu: "h100"}, orderBy: NEWEST_PUBLISHED',
        ],
    ),
    "Query.comparisonGroups": (None, ["", "orderBy: MOST_RANKED", "orderBy: NEWEST_RECORD"]),
    "Query.projects": (None, ["", "orderBy: MOST_RUNS", "orderBy: NAME", "withRuns: true"]),
    "Query.operations": (None, ["", "orderBy: FAMILY"]),
    "Query.environments": (None, [""]),
    "Query.records": (None, ["", "orderBy: NEWEST_PUBLISHED"]),
    "Query.reports": (None, [""]),
    "Query.people": (None, [""]),
    "Query.contests": (None, ["", "state: OPEN"]),
    "Contest.standings": ('contest(slug: "cup-0")', [""]),
    "Viewer.imports": ("viewer", [""]),
    "Viewer.attestations": ("viewer", [""]),
    "Query.imports": (None, ["", 'project: "sent"']),
    "Import.runs": ('import(id: "IMPORT")', [""]),
    "Check.cases": (CHECK, [""]),
    "Query.overallStandings": (None, ['groups: ["GROUP"]']),
    "ComparisonGroup.leaderboard": (GROUP, [""]),
    "ComparisonGroup.standings": (
        GROUP,
        ["by: {bestPerProject: true}", "by: {sourceAvailable: false}"],
    ),
    "ComparisonGroup.runsBy": (GROUP, [""]),
    "ComparisonGroup.records": (GROUP, ["", "by: {sourceAvailable: false}"]),
    "Run.attestations": ('run(id: "RUN")', [""]),
    "Implementation.runs": ('implementation(id: "OURS")', [""]),
    "ImplementationComparison.shared": (VERSUS, [""]),
    "ImplementationComparison.onlyBaseline": (VERSUS, [""]),
    "ImplementationComparison.onlyCandidate": (VERSUS, [""]),
    "Operation.comparisonGroups": (
        'operation(id: "op-0")',
        ["", "orderBy: GPU_AND_SHAPE", "orderBy: CONTESTED_FIRST"],
    ),
    "Model.operations": ('model(slug: "net")', [""]),
    "GpuCoverage.leaders": (GPU, [""]),
    "GpuCoverage.comparisonGroups": (GPU, ["orderBy: MOST_RANKED"]),
    "Project.implementations": (PROJECT, [""]),
    "Project.series": (PROJECT, ["", "orderBy: NEWEST_REGRESSION"]),
    "Project.changes": (PROJECT, ["", "orderBy: WORST"]),
    "Project.commits": (PROJECT, ["", 'branch: "main"']),
    "Series.runs": (SERIES, [""]),
    "Series.changes": (SERIES, [""]),
    "Series.elsewhere": (SERIES, [""]),
    "SearchResult.groups": (SEARCH, [""]),
    "SearchResult.operations": (SEARCH, [""]),
}


def connections_of_the_schema():
    """Each one's name, with the type that has it and its field."""
    return {
        f"{kind.name}.{name}": (kind, field)
        for kind in graphql.build_schema(print_schema()).type_map.values()
        if isinstance(kind, graphql.GraphQLObjectType)
        for name, field in kind.fields.items()
        if graphql.get_named_type(field.type).name.endswith("Connection")
    }
