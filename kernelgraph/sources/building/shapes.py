"""An operation's input tensors, once a workload has given its axes."""

from collections.abc import Mapping

from kernelgraph.catalog.hardware.sizes import Sizes
from kernelgraph.catalog.runs.manifests.operation import Signature
from kernelgraph.catalog.runs.manifests.workload import Tensor, TensorData
from kernelgraph.sources.refusals import in_field


def input_tensors(
    signature: Signature, axes: Mapping[str, int], data: Mapping[str, TensorData] | None = None
) -> dict[str, Tensor]:
    """`data` says how the tensors with those names were filled."""
    sizes, tensors = Sizes(signature, axes), {}
    for argument in signature.inputs:
        if declared := argument.tensor:
            shape = sizes.shape(declared)
            filled = data.get(argument.name) if data else None
            with in_field("spec", "tensors", argument.name):
                tensors[argument.name] = Tensor(dtype=declared.dtype, shape=shape, data=filled)
    return tensors
