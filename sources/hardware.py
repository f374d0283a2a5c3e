"""A GPU's name as an environment's `hardware`."""

import re

from catalog.names import slugify

# As the catalog writes the GPUs that leaderboards name in short.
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


def as_reported(product: str) -> dict[str, str]:
    """By the driver's name for it, which does not give the architecture."""
    words = slugify(product).split("-")
    vendors = (v for v, pattern in _VENDORS.items() if any(re.fullmatch(pattern, w) for w in words))
    return {"vendor": next(vendors, "unknown"), "product": product, "architecture": "unknown"}


def named(name: str) -> dict[str, str]:
    """`b200` and `NVIDIA B200` are one GPU."""
    short = re.sub(r"^(nvidia|amd)\s+(instinct\s+)?", "", name.strip().lower())
    if short not in _MODELS:
        return as_reported(name.strip())
    return dict(zip(("vendor", "product", "architecture"), _MODELS[short], strict=True))


def of_runner(runner: str) -> dict[str, str]:
    """KernelBot's fleets differ, so a score ranks only against its own runner's."""
    return named(_RUNNERS.get(runner.lower(), runner)) | {"formFactor": f"runner:{runner}"}
