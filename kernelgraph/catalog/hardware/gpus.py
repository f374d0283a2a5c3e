"""The GPUs that we know, and the names that drivers, leaderboards and people give them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from kernelgraph.catalog.hardware.peaks import PEAKS, UNLISTED_PEAKS, Peaks

# Each GPU is listed under its architecture, by its name and then its other names. The name is the
# catalog's, or else the driver's. It goes into digests, so never change one. A name that covers
# several parts, such as `NVIDIA H100`, is a GPU of its own, since nobody can tell which was meant.
# A new name changes the digests of files that use it, so give a GPU peaks in `peaks.py` alone.
_NVIDIA = {
    "sm_60": [
        "Tesla P100",
        "Tesla P100-PCIE-16GB",
        "Tesla P100-SXM2-16GB",
        "Quadro GP100 | GP100",
    ],
    "sm_61": ["Tesla P4", "Tesla P40", "NVIDIA GeForce GTX 1080 Ti | 1080 Ti"],
    "sm_70": [
        "Tesla V100",
        "Tesla V100-SXM2 | V100 SXM",
        "Tesla V100-PCIE-16GB",
        "Tesla V100-PCIE-32GB",
        "Tesla V100-SXM2-16GB | V100 SXM 16GB",
        "Tesla V100-SXM2-32GB",
        "Quadro GV100 | GV100",
        "NVIDIA TITAN V",
    ],
    "sm_75": ["NVIDIA T4", "NVIDIA GeForce RTX 2080 Ti | 2080 Ti", "NVIDIA TITAN RTX"],
    "sm_80": [
        "NVIDIA A100",
        "NVIDIA A100 40GB",
        "NVIDIA A100 80GB",
        "NVIDIA A100 PCIe",
        "NVIDIA A100 SXM | A100 SXM4",
        "NVIDIA A100-PCIE-40GB",
        "NVIDIA A100 80GB PCIe",
        "NVIDIA A100-SXM4-40GB | A100 SXM 40GB",
        "NVIDIA A100-SXM4-80GB | A100 SXM 80GB",
        "NVIDIA A800",
        "NVIDIA A800 80GB PCIe",
        "NVIDIA A800-SXM4-80GB | A800 SXM 80GB",
        "NVIDIA A30",
    ],
    "sm_86": [
        "NVIDIA A10",
        "NVIDIA A10G",
        "NVIDIA A40",
        "NVIDIA RTX A4000 | A4000",
        "NVIDIA RTX A5000 | A5000",
        "NVIDIA RTX A6000 | A6000",
        "NVIDIA GeForce RTX 3060 | 3060",
        "NVIDIA GeForce RTX 3060 Ti | 3060 Ti",
        "NVIDIA GeForce RTX 3070 | 3070",
        "NVIDIA GeForce RTX 3070 Ti | 3070 Ti",
        "NVIDIA GeForce RTX 3080 | 3080",
        "NVIDIA GeForce RTX 3080 Ti | 3080 Ti",
        "NVIDIA GeForce RTX 3090 | 3090",
        "NVIDIA GeForce RTX 3090 Ti | 3090 Ti",
    ],
    "sm_89": [
        "NVIDIA L4",
        "NVIDIA L20",
        "NVIDIA L40",
        "NVIDIA L40S",
        "NVIDIA RTX 6000 Ada Generation | RTX 6000 Ada",
        "NVIDIA GeForce RTX 4060 | 4060",
        "NVIDIA GeForce RTX 4060 Ti | 4060 Ti",
        "NVIDIA GeForce RTX 4070 | 4070",
        "NVIDIA GeForce RTX 4070 SUPER | 4070 SUPER",
        "NVIDIA GeForce RTX 4070 Ti | 4070 Ti",
        "NVIDIA GeForce RTX 4070 Ti SUPER | 4070 Ti SUPER",
        "NVIDIA GeForce RTX 4080 | 4080",
        "NVIDIA GeForce RTX 4080 SUPER | 4080 SUPER",
        "NVIDIA GeForce RTX 4090 | 4090",
    ],
    "sm_90": [
        "NVIDIA H100",
        "NVIDIA H100 80GB",
        "NVIDIA H100 80GB HBM3 | H100 SXM | H100 SXM5 | H100 SXM 80GB | H100 SXM5 80GB | H100 HBM3",
        "NVIDIA H100 PCIe | H100 PCIe 80GB",
        "NVIDIA H100 NVL",
        "NVIDIA H200 | H200 SXM | H200 SXM5",
        "NVIDIA H200 NVL | H200 PCIe",
        "NVIDIA H800",
        "NVIDIA H800 PCIe",
        "NVIDIA H20",
        "NVIDIA GH200",
        "NVIDIA GH200 120GB",
        "NVIDIA GH200 480GB",
    ],
    "sm_100": ["NVIDIA B100", "NVIDIA B200 | B200 SXM | B200 SXM6", "NVIDIA GB200"],
    "sm_103": ["NVIDIA B300 | B300 SXM | B300 SXM6 | B300 SXM6 AC", "NVIDIA GB300"],
    "sm_120": [
        "NVIDIA GeForce RTX 5060 Ti | 5060 Ti",
        "NVIDIA GeForce RTX 5070 | 5070",
        "NVIDIA GeForce RTX 5070 Ti | 5070 Ti",
        "NVIDIA GeForce RTX 5080 | 5080",
        "NVIDIA GeForce RTX 5090 | 5090",
        "NVIDIA RTX PRO 6000 Blackwell | RTX PRO 6000",
        "NVIDIA RTX PRO 6000 Blackwell Server Edition",
        "NVIDIA RTX PRO 6000 Blackwell Workstation Edition",
    ],
    "sm_121": ["NVIDIA GB10 | DGX Spark"],
}
_AMD = {
    "gfx908": ["AMD Instinct MI100"],
    "gfx90a": [
        "AMD Instinct MI210",
        "AMD Instinct MI250",
        "AMD Instinct MI250X",
        "AMD Instinct MI250X/MI250",
    ],
    "gfx942": [
        "AMD Instinct MI300A",
        "AMD Instinct MI300X | MI300 | MI300X OAM",
        "AMD Instinct MI308X",
        "AMD Instinct MI325X | MI325 | MI325 OAM",
    ],
    "gfx950": [
        "AMD Instinct MI350X | MI350 | MI350 OAM",
        "AMD Instinct MI355X | MI355 | MI355 OAM",
    ],
    "gfx1100": ["AMD Radeon RX 7900 XTX | 7900 XTX", "AMD Radeon PRO W7900 | W7900"],
    "gfx1201": ["AMD Radeon RX 9070 XT | 9070 XT"],
}
_BRANDS = {"nvidia", "geforce", "tesla", "amd", "instinct", "radeon"}
# These words fit many GPUs. A number of one or two digits is a slot, as in `cuda:0`.
_NO_MODEL = re.compile(
    rf"{'|'.join(_BRANDS)}|intel|quadro|[gr]tx|corporation|tm|r"
    r"|graphics|accelerator|adapter|card|series|generic|default|unknown|none|null|n/a"
    r"|(gpu|device|cuda|hip|rocm|xpu)?[0-9]{0,2}"
    r"|sm[0-9]*a?|gfx[0-9a-f]+|sramecc|xnack|0x[0-9a-f]+"
)
_LONGEST_NAME = 500  # No GPU has a longer name, and matching one would be slow.


@dataclass(frozen=True)
class Gpu:
    vendor: str
    architecture: str
    names: tuple[str, ...]

    @property
    def product(self) -> str:
        return self.names[0]

    @property
    def peaks(self) -> Peaks | None:
        return PEAKS.get(self.product)


def _parts(name: str) -> list[str]:
    """What is left of a name without its brand, letter case and punctuation."""
    return [p for p in re.findall(r"[^\W\d_]+|\d+", name.casefold()) if p not in _BRANDS]


def _model(name: str) -> tuple[str, ...]:
    return tuple(sorted(_parts(name)))


GPUS = [
    Gpu(vendor, architecture, tuple(names.split(" | ")))
    for vendor, listed in (("nvidia", _NVIDIA), ("amd", _AMD))
    for architecture, parts in listed.items()
    for names in parts
]
_BY_MODEL = {_model(name): gpu for gpu in GPUS for name in gpu.names}
_PEAKS_BY_MODEL = {_model(name): peaks for name, peaks in UNLISTED_PEAKS.items()}


def find(name: str) -> Gpu | None:
    return _find(name) if len(name) <= _LONGEST_NAME else None


@lru_cache(4096)
def _find(name: str) -> Gpu | None:
    return _BY_MODEL.get(_model(name))


def peaks_of(name: str) -> Peaks | None:
    """It also knows some GPUs that `find` does not."""
    if gpu := find(name):
        return gpu.peaks
    return _PEAKS_BY_MODEL.get(_model(name)) if len(name) <= _LONGEST_NAME else None


@lru_cache(1024)
def with_word(word: str) -> list[Gpu]:
    """The GPUs that a model's name, such as `a100`, may stand for."""
    return [gpu for gpu in GPUS if any(_has_words(name, word) for name in gpu.names)]


def identity(name: str) -> str:
    """Gives one text for all the spellings of a GPU, even of one that is not listed."""
    gpu = find(name)
    return gpu.product if gpu else " ".join(_parts(name)) or name.strip().casefold()


@lru_cache(1024)
def names_no_model(name: str) -> bool:
    """Whether it gives no more than a maker, a slot or an architecture, as some drivers do."""
    words = re.findall(r"n/a|[^\W_]+", name.casefold().replace("sm_", "sm"))
    return all(map(_NO_MODEL.fullmatch, words))


def matches(asked: str, product: str) -> bool:
    """Whether a filter finds a stored GPU, by its stored name or by any other that it has."""
    if len(asked) > _LONGEST_NAME:
        return False
    if gpu := find(product):
        return find(asked) is gpu or any(_has_words(name, asked) for name in (product, *gpu.names))
    return _has_words(product, asked)


def _has_words(name: str, asked: str) -> bool:
    """Matches whole words: `b200` finds NVIDIA B200 but not GB200; `rtx4090` finds RTX 4090."""
    words = re.findall(r"[^\W_]+", name.lower())
    joined, edges = "".join(words), set(accumulate(map(len, words), initial=0))

    def is_run_of_words(text: str) -> bool:
        return text in joined and any(
            start + len(text) in edges and joined.startswith(text, start) for start in edges
        )

    wanted = re.findall(r"[^\W_]+", asked.lower())
    return bool(wanted) and (
        is_run_of_words("".join(wanted)) or all(map(is_run_of_words, set(wanted)))
    )
