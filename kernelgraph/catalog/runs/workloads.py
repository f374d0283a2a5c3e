"""A workload: the inputs that an operation is measured on."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from kernelgraph.catalog.common.digests import digest_of
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.limits import ELLIPSIS, left_out
from kernelgraph.catalog.runs import manifests

AnyWorkload = manifests.WorkloadCase | manifests.WorkloadSuite


@dataclass(frozen=True, kw_only=True)
class Workload(ManifestDocument[AnyWorkload]):
    kinds = (manifests.WorkloadCase, manifests.WorkloadSuite)

    operation: str
    suite: bool

    @classmethod
    def derive(cls, manifest: AnyWorkload) -> dict[str, Any]:
        return {
            "operation": manifest.spec.operation_spec_digest,
            "suite": isinstance(manifest, manifests.WorkloadSuite),
        }

    # An import needs the next two of every workload, so they do without parsing the manifest.
    @property
    def correctness_key(self) -> str:
        return _correctness_key(orjson.dumps(self.json()["spec"]["correctness"]))

    @property
    def axis_values(self) -> dict[str, list[int]]:
        spec, values = self.json()["spec"], defaultdict(set)
        for case in spec["cases"] if self.suite else [spec]:
            for name, value in case["axes"].items():
                values[name].add(value)
        return {name: sorted(found) for name, found in values.items()}

    @property
    def cases(self) -> list[tuple[str | None, dict[str, int]]]:
        """Each case's external id and axes, as they are shown."""
        manifest = self.shown
        if not isinstance(manifest, manifests.WorkloadSuite):
            return [(None, manifest.spec.axes)]
        cases = manifest.spec.cases
        more: list[tuple[str, dict[str, int]]] = [(ELLIPSIS, {})] if left_out(cases) else []
        return [*((case.external_id, case.axes) for case in cases), *more]


@lru_cache(256)
def _correctness_key(correctness: bytes) -> str:
    """Most workloads have the same few rules of correctness."""
    return digest_of({"correctness": orjson.loads(correctness)})
