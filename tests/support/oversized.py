"""Manifests and an export from before the limits, with a huge value wherever one was allowed."""

import json
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from bench.factories import digest
from kernelgraph.catalog.common.limits import MOST_ENTRIES
from kernelgraph.catalog.runs.manifests import KINDS, RunStatus
from kernelgraph.catalog.runs.manifests.base import Model
from kernelgraph.catalog.runs.manifests.limited import AtMost

HUGE = "z" * 50_000
TOO_MANY = MOST_ENTRIES + 1
AT = "2026-01-01T00:00:00Z"


def unwrapped(annotation):
    """A type, and the constraints on it. Of a union it takes the last member that is not None."""
    constraints = []
    while (origin := get_origin(annotation)) in (Annotated, Union, UnionType):
        if origin is Annotated:
            annotation, *found = get_args(annotation)
            constraints += [c for each in found for c in getattr(each, "metadata", [each])]
        else:
            annotation = [each for each in get_args(annotation) if each is not NoneType][-1]
    return annotation, constraints


def fields_of(model):
    return [
        (field.alias, Annotated[field.annotation, None, *field.metadata], field.is_required())
        for field in model.model_fields.values()
    ]


def example(annotation, name=HUGE, entries=TOO_MANY, number=0):
    """A valid value with every field. Only the first entry of a list is as large as this."""
    kind, constraints = unwrapped(annotation)
    inner = get_args(kind)

    def entry(of, n):
        return example(of, name, entries) if n == 0 else example(of, f"n{n}", 1, n)

    if get_origin(kind) is Literal:
        return inner[0]
    if get_origin(kind) is list:
        return [entry(inner[0], n) for n in range(entries)]
    if get_origin(kind) is dict:
        return {entry(inner[0], n): entry(inner[1], n) for n in range(entries)}
    if issubclass(kind, Model):
        made = {
            alias: example(of, name, entries, number)
            for alias, of, required in fields_of(kind)
            if required or not number
        }
        fixed = {"confidence95": [1, 2], "observedAt": f"{AT[:-1]}.{'0' * max(len(name) - 21, 1)}Z"}
        return made | {key: value for key, value in fixed.items() if key in made}
    if kind is not str:
        return {bool: True, int: 1, float: 1, RunStatus: "passed"}[kind]
    if any(isinstance(each, AtMost) for each in constraints):
        return name
    patterns = "".join(getattr(each, "pattern", None) or "" for each in constraints)
    return "sha256:" + "0" * 64 if "sha256" in patterns else f"{number:040}"


def manifests(name=HUGE, entries=TOO_MANY):
    made = {kind: example(model, name, entries) for kind, model in KINDS.items()}
    support = made["ImplementationRevision"]["spec"]["support"]
    support |= {key: sorted(values) for key, values in support.items()}
    made["SoftwareProject"]["metadata"]["name"] = "old"
    operation = digest(made["OperationSpec"])
    made["WorkloadCase"]["spec"]["operationSpecDigest"] = operation
    made["WorkloadSuite"]["spec"]["operationSpecDigest"] = operation
    made["BenchmarkRun"]["spec"] |= {
        "workloadDigest": digest(made["WorkloadCase"]),
        "implementationDigest": digest(made["ImplementationRevision"]),
        "protocolDigest": digest(made["BenchmarkProtocol"]),
        "environmentDigest": digest(made["ExecutionEnvironment"]),
    }
    return made


def runs_of(made):
    """A timed run of the case, a run of the suite in a huge unit, and two to be withdrawn."""
    run = made["BenchmarkRun"]
    untimed = {key: value for key, value in run["spec"].items() if key != "timing"}
    specs = [
        run["spec"],
        untimed | {"workloadDigest": digest(made["WorkloadSuite"])},
        run["spec"] | {"observedAt": AT},
        run["spec"] | {"observedAt": AT.replace("2026", "2025")},
    ]
    return [run | {"spec": spec} for spec in specs]


def export(made):
    runs = runs_of(made)
    names = [HUGE, *(f"n{n}" for n in range(MOST_ENTRIES))]
    settings = {"protocol": made["BenchmarkProtocol"], "environment": made["ExecutionEnvironment"]}
    policy = dict.fromkeys(("license", "attribution", "url", "terms"), f"https://{HUGE}")
    beside = [{"id": HUGE}, {}, {"retractedAt": AT, "retractionReason": HUGE}, {}]
    said = dict.fromkeys(("body", "author", "holder", "environmentSummary"), HUGE) | {
        "id": "attestation:" + "0" * 27,
        "runDigest": digest(runs[0]),
        "type": "reproduced",
        "createdAt": AT,
        "evidenceUrl": f"https://{HUGE}",
        "observed": dict.fromkeys(("metric", "statistic", "unit"), HUGE) | {"value": 1},
    }
    correction = {"runDigest": digest(runs[3]), "supersededBy": digest(runs[0]), "at": AT}
    rows = [
        ("sources", {"id": "s", "slug": "old", "name": HUGE, "policy": policy}),
        ("projects", {"id": "p", "slug": "old", "name": HUGE, "manifest": made["SoftwareProject"]}),
        (
            "operations",
            {"id": "o", "slug": "old", "tags": names, "manifest": made["OperationSpec"]},
        ),
        *(("operation_aliases", {"operationId": "o", "alias": alias}) for alias in names),
        ("workloads", {"manifest": made["WorkloadCase"]}),
        ("workloads", {"manifest": made["WorkloadSuite"]}),
        ("implementations", {"projectId": "p", "manifest": made["ImplementationRevision"]}),
        *(
            (
                "benchmark_runs",
                {"id": f"r{n}", "sourceId": "s", "manifest": {"run": run, **settings}, **beside[n]},
            )
            for n, run in enumerate(runs)
        ),
        ("corrections", correction | {"reason": HUGE}),
        ("attestations", said),
    ]
    return "".join(json.dumps({"table": table, "row": row}) + "\n" for table, row in rows)
