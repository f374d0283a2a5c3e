"""The most that each GPU can move and compute.

Rates are dense, and those of the matrix units where a type has them. NVIDIA prints most with
sparsity, which doubles them. fp32 has the rate of TF32, since a library may multiply in that.
A name that covers several parts has the highest of their figures, so that the limit stays a bound.
Figures under the name of a maker's document were checked against public transcriptions of it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

OVERCLOCK = 1.15
_RTX_OVERCLOCK = 1.4  # A desktop card boosts far past its rated clock, if it is kept cool.


@dataclass(frozen=True)
class Peaks:
    gb_s: float
    cache_mib: int  # the last level before the memory
    tflops: Mapping[str, float]  # by the types of `number_types.py`
    source: str
    # Its clock may be this many times the one that the rates assume. It is generous, since it
    # decides whether a run is accused.
    overclock: float


_TYPES = ("fp64", "fp32", "bf16", "fp16", "fp8", "fp6", "fp4", "int8", "int4")
# An entry has its GPUs, by their names in `gpus.py`, and then their figures.
# GB/s MiB  fp64  fp32   bf16   fp16    fp8     fp6     fp4   int8   int4  their source
_TABLE = """
Tesla P100; Tesla P100-SXM2-16GB
   732   4   5.3  10.6      -   21.2      -       -       -      -      -  Tesla P100 data sheet
Tesla P100-PCIE-16GB
   732   4   4.7   9.3      -   18.7      -       -       -      -      -  Tesla P100 data sheet
Quadro GP100
   732   4   5.2  10.3      -   20.7      -       -       -      -      -  GP100 driver, data sheet
Tesla V100; Tesla V100-SXM2; Tesla V100-SXM2-16GB; Tesla V100-SXM2-32GB
   900   6   7.8  15.7      -    125      -       -       -      -      -  V100 data sheet
Tesla V100-PCIE-16GB; Tesla V100-PCIE-32GB
   900   6     7    14      -    112      -       -       -      -      -  V100 data sheet
Quadro GV100
   870   6   7.4  14.8      -  118.5      -       -       -      -      -  Quadro GV100 data sheet
NVIDIA T4
   320   4     -   8.1      -     65      -       -       -    130    260  Turing white paper
NVIDIA A100; NVIDIA A100 80GB; NVIDIA A100 SXM; NVIDIA A100-SXM4-80GB
  2039  40  19.5   156    312    312      -       -       -    624   1248  A100 data sheet
NVIDIA A100 PCIe; NVIDIA A100 80GB PCIe
  1935  40  19.5   156    312    312      -       -       -    624   1248  A100 data sheet
NVIDIA A100 40GB; NVIDIA A100-PCIE-40GB; NVIDIA A100-SXM4-40GB
  1555  40  19.5   156    312    312      -       -       -    624   1248  A100 data sheet
NVIDIA A800; NVIDIA A800-SXM4-80GB
  2039  40  19.5   156    312    312      -       -       -    624   1248  A800 data sheet
NVIDIA A800 80GB PCIe
  1935  40  19.5   156    312    312      -       -       -    624   1248  A800 data sheet
NVIDIA A30
   933  24  10.3    82    165    165      -       -       -    330    661  A30 data sheet
NVIDIA A10
   600   6     -  62.5    125    125      -       -       -    250    500  A10 data sheet
NVIDIA A10G
   600   6     -     -      -      -      -       -       -      -      -
   Baseten's comparison with the A10, whose cache is assumed
NVIDIA A40
   696   6     -  74.8  149.7  149.7      -       -       -  299.3  598.7  GA102 white paper
NVIDIA RTX A6000
   768   6     -  77.4  154.8  154.8      -       -       -  309.7  619.3  GA102 white paper
NVIDIA GeForce RTX 3080
   912   5     -  30.6   61.3  122.6      -       -       -    245    490  GA102 paper, 12 GB card
NVIDIA GeForce RTX 3090
   936   6     -  35.6     71    142      -       -       -    284    568  GA102 white paper
NVIDIA L4
   300  48     -    60    121    121  242.5       -       -  242.5    485  Ada white paper
NVIDIA L20
   864  96     -  59.8  119.5  119.5    239       -       -    239      -  Tom's Hardware
NVIDIA L40
   864  96     -  90.5    181    181    362       -       -    362    724  Ada white paper
NVIDIA L40S
   864  96     -   183    362    362    733       -       -    733    733  L40S data sheet
NVIDIA RTX 6000 Ada Generation
   960  96     -   182    364    364    728       -       -    728   1457
   VladislavDuma/gpu_specs, with the L40S's cache assumed
NVIDIA GeForce RTX 4090
  1008  72     -  82.6  165.2  330.3  660.6       -       -  660.6 1321.2  Ada white paper
NVIDIA H100
  3900  50    67 494.7  989.4  989.4 1978.9       -       - 1978.9      -  best of SXM, PCIe and NVL
NVIDIA H100 80GB; NVIDIA H100 80GB HBM3
  3350  50    67 494.7  989.4  989.4 1978.9       -       - 1978.9      -  H100 data sheet
NVIDIA H100 PCIe
  2000  50    51   378    756    756   1513       -       -   1513      -  H100 data sheet
NVIDIA H100 NVL
  3900  50    60 417.5  835.5  835.5 1670.5       -       - 1670.5      -  H100 data sheet
NVIDIA H800
  3350  50     - 494.7  989.4  989.4 1978.9       -       - 1978.9      -  H800 data sheet
NVIDIA H800 PCIe
  2000  50     -   378    756    756   1513       -       -   1513      -
   the H100 PCIe's figures, which public tables give this card too
NVIDIA H20
  4000  60     -    74    148    148    296       -       -    296      -  Tom's Hardware
NVIDIA H200
  4800  60    67 494.7  989.4  989.4 1978.9       -       - 1978.9      -  H200 data sheet
NVIDIA H200 NVL
  4800  60    60 417.5  835.5  835.5 1670.5       -       - 1670.5      -  H200 data sheet
NVIDIA GH200
  4900  60    67 494.7  989.4  989.4 1978.9       -       - 1978.9      -  GH200 data sheet
NVIDIA GH200 120GB; NVIDIA GH200 480GB
  4000  60    67 494.7  989.4  989.4 1978.9       -       - 1978.9      -  GH200 data sheet
NVIDIA B200
  8000 126    40  1100   2250   2250   4500    4500    9000   4500      -  Blackwell brief
NVIDIA GB200
  8000 126    45  1250   2500   2500   5000    5000   10000   5000      -  Blackwell brief
NVIDIA B300
  8000 126     -  1125   2250   2250   4500    4500   14000      -      -  B300 data sheet
NVIDIA GB300
  8000 126     -  1250   2500   2500   5000    5000   15000      -      -  B300 data sheet
NVIDIA GeForce RTX 5090
  1792  96     - 104.8  209.5    419    838     838    1676    838      -  RTX Blackwell white paper
NVIDIA RTX PRO 6000 Blackwell; NVIDIA RTX PRO 6000 Blackwell Workstation Edition
  1792 128     - 251.9  503.8  503.8 1007.6       -  2015.2 1007.6      -
   hmc-tech.com, and quotations of NVIDIA's figures
NVIDIA RTX PRO 6000 Blackwell Server Edition
  1597 128     - 251.9  503.8  503.8 1007.6       -  2015.2 1007.6      -
   a quotation of NVIDIA's bandwidth, with the Workstation Edition's rates assumed
AMD Instinct MI100
  1229   8  11.5  46.1   92.3  184.6      -       -       -  184.6  184.6  MI100 data sheet
AMD Instinct MI210
  1638   8  45.3  45.3    181    181      -       -       -    181    181  MI210 data sheet
AMD Instinct MI250
  1638   8  45.3  45.3    181    181      -       -       -    181    181
   MI200 data sheet, halved since a kernel runs on one of the two dies
AMD Instinct MI250X; AMD Instinct MI250X/MI250
  1638   8  47.9  47.9  191.5  191.5      -       -       -  191.5  191.5
   MI200 data sheet, halved since a kernel runs on one of the two dies
AMD Instinct MI300A
  5300 256 122.6 490.3  980.6  980.6 1961.2       -       - 1961.2      -  MI300A data sheet
AMD Instinct MI300X
  5300 256 163.4 653.7 1307.4 1307.4 2614.9       -       - 2614.9      -  MI300X data sheet
AMD Instinct MI325X
  6000 256 163.4 653.7 1307.4 1307.4 2614.9       -       - 2614.9      -  MI325X data sheet
AMD Instinct MI350X
  8000 256  72.1   769 2306.9 2306.9 4613.7  9227.5  9227.5 4613.7      -
   MI350X data sheet, with a third of bf16 for TF32, as hipBLASLt emulates it
AMD Instinct MI355X
  8000 256  78.6 838.9 2516.6 2516.6 5033.2 10066.3 10066.3 5033.2      -
   MI355X data sheet, with a third of bf16 for TF32, as hipBLASLt emulates it
"""
# `gpus.py` does not list these. Listing one would change the digests of the files that name it.
_UNLISTED_TABLE = """
NVIDIA A100-SXM-64GB; A100 SXM4 64GB; A100 64GB
  1631  40  23.1   185    370    370      -       -       -    740   1479
   an estimate: four fifths of the A100 80GB's bandwidth, and the rates of a whole GA100 chip
NVIDIA GeForce RTX 4090 D; 4090 D
  1008  72     -  73.5  147.1  294.2  588.4       -       -  588.4 1176.7  hmc-tech.com
NVIDIA H800 NVL
  3900  50     - 494.7  989.4  989.4 1978.9       -       - 1978.9      -
   an estimate: the H100 NVL's bandwidth, and the H800's rates
NVIDIA H20-3e; H20 141GB
  4800  60     -    74    148    148    296       -       -    296      -
   citsjtu2020/LLM-Prof for the bandwidth, and Tom's Hardware's figures for the H20
NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition; RTX PRO 6000 Max-Q
  1792 128     - 219.5  438.9  438.9  877.9       -  1755.7  877.9      -
   a quotation of NVIDIA's figures, with TF32 and int8 in the Workstation Edition's proportions
"""


def _peaks(products: str, row: str) -> Peaks:
    gb_s, cache, *rates, source = row.strip().split(maxsplit=len(_TYPES) + 2)
    tflops = {type: float(rate) for type, rate in zip(_TYPES, rates, strict=True) if rate != "-"}
    overclock = _RTX_OVERCLOCK if "RTX" in products else OVERCLOCK
    return Peaks(float(gb_s), int(cache), tflops, source, overclock)


def _by_name(table: str) -> dict[str, Peaks]:
    return {
        product: _peaks(products, row)
        for products, row in re.findall(r"(.+)\n((?: .+\n)+)", table)
        for product in products.split("; ")
    }


PEAKS, UNLISTED_PEAKS = _by_name(_TABLE), _by_name(_UNLISTED_TABLE)
