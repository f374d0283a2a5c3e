"""A GPU's name as an environment's `hardware`."""

import re

from catalog.manifests.environment import Hardware
from catalog.names import slugify

# Leaderboards use short names. These are the catalog's spellings, which its digests depend on.
_MODELS = {
    "b200": ("nvidia", "NVIDIA B200", "sm_100"),
    "h200": ("nvidia", "NVIDIA H200", "sm_90"),
    "h100": ("nvidia", "NVIDIA H100", "sm_90"),
    "a100": ("nvidia", "NVIDIA A100", "sm_80"),
    "l4": ("nvidia", "NVIDIA L4", "sm_89"),
    "t4": ("nvidia", "NVIDIA T4", "sm_75"),
    "mi300": ("amd", "AMD Instinct MI300X", "gfx942"),
    "mi300x": ("amd", "AMD Instinct MI300X", "gfx942"),
    "mi355x": ("amd", "AMD Instinct MI355X", "gfx950"),
}
_RUNNERS = {"b200_nebius": "b200", "nvidia": "b200", "mi300x8": "mi300x"}
_VENDORS = {
    "nvidia": r"nvidia|geforce|quadro|tesla|rtx",
    "amd": r"amd|radeon|instinct",
    "intel": r"intel",
}


def as_reported(product: str) -> Hardware:
    """Keeps the name that a driver reported. Such a name does not give the architecture."""
    words = slugify(product).split("-")
    vendors = (v for v, pattern in _VENDORS.items() if any(re.fullmatch(pattern, w) for w in words))
    return Hardware(vendor=next(vendors, "unknown"), product=product, architecture="unknown")


def named(name: str) -> Hardware:
    """Uses the catalog's spelling where it has one, so that `b200` is `NVIDIA B200`."""
    short = re.sub(r"^(nvidia|amd)\s+(instinct\s+)?", "", name.strip().lower())
    if short not in _MODELS:
        return as_reported(name.strip())
    vendor, product, architecture = _MODELS[short]
    return Hardware(vendor=vendor, product=product, architecture=architecture)


def of_runner(runner: str) -> Hardware:
    """KernelBot's runners differ even on one GPU model, so each is an environment of its own."""
    gpu = named(_RUNNERS.get(runner.lower(), runner))
    return Hardware(
        vendor=gpu.vendor,
        product=gpu.product,
        architecture=gpu.architecture,
        form_factor=f"runner:{runner}",
    )
