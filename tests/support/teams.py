"""What a team with a held token sends, honestly or not."""

import copy

from bench.factories import digest, entry, manifest

OFFICIAL = {"source": "gpumode-kernelbot", "externalId": "submission/1"}
LEADER = entry(1000, "tiled", project="author", sourceNative=OFFICIAL)


def mine(value=900, name="mine", **more):
    return entry(value, name, project="team", **more)


def project(slug, name):
    return manifest("SoftwareProject", slug, {"name": name})


def disguised(made):
    """The same digests, with the team's slug and with other metadata on every manifest."""
    made = copy.deepcopy(made)
    made["implementations"][0]["projectSlug"] = "team"
    parts = [*made["runs"][0].values(), made["implementations"][0]["manifest"]]
    for each in (*parts, *made["operations"], *made["workloads"]):
        each["metadata"] = {"name": "squatted", "title": "Squatted"}
    return made


def suite(of, case="a"):
    spec = {
        "operationSpecDigest": digest(of),
        "cases": [{"externalId": case, "axes": {}}],
        "aggregation": {"metric": "latency", "statistic": "mean"},
        "correctness": {"comparator": "allclose"},
    }
    return manifest("WorkloadSuite", "suite", spec)
