"""Operations with real signatures, and runs of them."""

from bench.factories import digest, entry, manifest


def signed(name, family, tensors, **sizes):
    """The last tensor is the output. A size is a constant, or an expression of the other axes."""
    arguments = [
        {"name": key, "tensor": {"dtype": text.split()[0], "shape": text.split()[1:]}}
        for key, text in tensors.items()
    ]
    named = {axis for each in arguments for axis in each["tensor"]["shape"]} | {"seed"}
    axes = {axis: {"role": "variable", "type": "integer"} for axis in named}
    for axis, size in sizes.items():
        role, key = ("constant", "value") if isinstance(size, int) else ("derived", "expression")
        axes[axis] = {"role": role, "type": "integer", key: size}
    semantics = {"expression": name, "mutation": "none", "determinism": "unspecified"}
    spec = {"family": family, "axes": axes, "inputs": arguments[:-1], "outputs": arguments[-1:]}
    return manifest("OperationSpec", name, spec | {"semantics": semantics})


def gemm(name="gemm", dtype="fp16", sizes=(), **more):
    tensors = {"a": f"{dtype} m k", "b": f"{dtype} n k", **more, "c": "fp16 m n"}
    return signed(name, "gemm", tensors, **dict(sizes))


def rmsnorm(hidden=4096, name=None, dtype="bf16"):
    rows = f"{dtype} batch_size hidden_size"
    tensors = {"x": rows, "weight": f"{dtype} hidden_size", "y": rows}
    return signed(name or f"rmsnorm-h{hidden}", "rmsnorm", tensors, hidden_size=hidden)


def measured(of, shape, value, name="kernel", *, average="geomean", check="allclose", **more):
    """An `entry` on one shape, or on a suite if it is given a list of them."""
    made = entry(value, name, of=of, **more)
    spec = {"operationSpecDigest": digest(of), "correctness": {"comparator": check}}
    if isinstance(shape, list):
        spec["cases"] = [{"externalId": str(n), "axes": axes} for n, axes in enumerate(shape)]
        spec["aggregation"] = {"metric": "latency", "statistic": average}
        workload = manifest("WorkloadSuite", "suite", spec)
    else:
        workload = manifest("WorkloadCase", "case", spec | {"axes": shape, "tensors": {}})
    made["workloads"] = [workload]
    made["runs"][0]["run"]["spec"]["workloadDigest"] = digest(workload)
    return made


def listed(name, value, unit="us", flops=None, bytes=None, **parameters):
    """An entry of a plain list."""
    counts = {key: n for key, n in (("flops", flops), ("bytes", bytes)) if n is not None}
    return {"name": name, "value": value, "unit": unit, "parameters": parameters, **counts}
