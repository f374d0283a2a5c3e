"""A GPU's name as an environment's `hardware`.

Each `..._in_format_1` gives what was stored before the table of GPUs existed. Databases still hold
those environments, and later files must join their groups.
"""

import re

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.runs.manifests.environment import Hardware

RUNNER = "runner:"
_UNKNOWN = "unknown"
_VENDORS = {
    "nvidia": r"nvidia|geforce|quadro|tesla|rtx",
    "amd": r"amd|radeon|instinct",
    "intel": r"intel",
}
# KernelBot names a runner for its GPU, with a count or a provider after it. One is just `NVIDIA`.
_AFTER_RUNNERS_GPU = re.compile(r"x[0-9]{1,2}$|_[a-z]+$", re.IGNORECASE)
_RUNNERS = {"b200_nebius": "b200", "nvidia": "b200", "mi300x8": "mi300x"}
_LISTED_IN_FORMAT_1 = re.compile(
    r"((nvidia|amd)\s+(instinct\s+)?)?([bh]200|[ah]100|[lt]4|mi300x?|mi355x)", re.IGNORECASE
)


def as_typed(product: str) -> Hardware:
    words = slugify(product).split("-")
    vendors = (v for v, pattern in _VENDORS.items() if any(re.fullmatch(pattern, w) for w in words))
    return Hardware(vendor=next(vendors, _UNKNOWN), product=product, architecture=_UNKNOWN)


def named(name: str) -> Hardware:
    """Uses the table of GPUs, so that `b200` is `NVIDIA B200`."""
    if gpu := gpus.find(name):
        return Hardware(vendor=gpu.vendor, product=gpu.product, architecture=gpu.architecture)
    return as_typed(name.strip())


def named_in_format_1(name: str) -> Hardware:
    return named(name) if _LISTED_IN_FORMAT_1.fullmatch(name.strip()) else as_typed(name.strip())


def without_architecture(name: str) -> Hardware:
    return named(name).model_copy(update={"architecture": _UNKNOWN})


def of_runner(form_factor: str) -> Hardware:
    """KernelBot's runners differ even on one GPU model, so each is an environment of its own."""
    runner = form_factor.removeprefix(RUNNER)
    names = (_RUNNERS.get(runner.lower(), runner), _AFTER_RUNNERS_GPU.sub("", runner))
    return _on_runner(named(next(filter(gpus.find, names), runner)), form_factor)


def of_runner_in_format_1(form_factor: str) -> Hardware:
    runner = form_factor.removeprefix(RUNNER)
    return _on_runner(named_in_format_1(_RUNNERS.get(runner.lower(), runner)), form_factor)


def _on_runner(gpu: Hardware, form_factor: str) -> Hardware:
    return Hardware(
        vendor=gpu.vendor,
        product=gpu.product,
        architecture=gpu.architecture,
        form_factor=form_factor,
    )


def is_called(gpu: Hardware, name: str) -> bool:
    """Whether `name` is a spelling of the GPU, of its runner, or of it with its form factor."""
    form = gpu.form_factor or ""
    own = (gpu.product, form.removeprefix(RUNNER), f"{gpu.product} {form}")
    return gpus.identity(name) in map(gpus.identity, own)


def spelling(product: str, form_factor: str | None) -> str:
    """The name that a stored environment was built from: its runner's, or else its GPU's."""
    return form_factor if form_factor and form_factor.startswith(RUNNER) else product
