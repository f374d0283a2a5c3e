import pytest

from kernelgraph.catalog.hardware import gpus


@pytest.mark.parametrize(
    ("name", "product", "vendor", "architecture"),
    [
        ("NVIDIA_H100", "NVIDIA H100", "nvidia", "sm_90"),
        ("l40s", "NVIDIA L40S", "nvidia", "sm_89"),
        ("GB200", "NVIDIA GB200", "nvidia", "sm_100"),
        ("B300", "NVIDIA B300", "nvidia", "sm_103"),
        ("MI325X", "AMD Instinct MI325X", "amd", "gfx942"),
        ("AMD_Instinct_MI300X", "AMD Instinct MI300X", "amd", "gfx942"),
        ("Tesla T4", "NVIDIA T4", "nvidia", "sm_75"),
        ("rtx4090", "NVIDIA GeForce RTX 4090", "nvidia", "sm_89"),
        ("h100-sxm5", "NVIDIA H100 80GB HBM3", "nvidia", "sm_90"),
        ("A100 PCIe 80GB", "NVIDIA A100 80GB PCIe", "nvidia", "sm_80"),
    ],
)
def test_a_gpu_is_found_by_the_names_that_people_use(name, product, vendor, architecture):
    gpu = gpus.find(name)
    assert (gpu.product, gpu.vendor, gpu.architecture) == (product, vendor, architecture)


def test_no_name_leads_to_two_gpus():
    assert [name for gpu in gpus.GPUS for name in gpu.names if gpus.find(name) is not gpu] == []


def test_different_parts_stay_apart():
    names = ["H100", "H100 PCIe", "H100 SXM", "H100 NVL", "GH200", "H200", "L4", "L40", "L40S"]
    names += [
        "A100-SXM4-80GB",
        "A100 80GB PCIe",
        "A100-SXM4-40GB",
        "RTX 4090",
        "RTX 4090 Laptop GPU",
    ]
    assert len(set(map(gpus.identity, names))) == len(names)


def test_a_brand_does_not_split_a_gpu_that_is_not_listed():
    assert gpus.identity("NVIDIA GeForce GTX 970 Ti") == gpus.identity("GTX970Ti")
    assert gpus.identity("NVIDIA") != gpus.identity("AMD")


def test_letter_case_does_not_split_a_gpu_that_is_not_listed():
    assert gpus.identity("Acme_X9") == gpus.identity("ACME x9") != gpus.identity("Acme X90")


@pytest.mark.parametrize(
    ("asked", "stored", "is_found"),
    [
        ("NVIDIA L40S", "l40s", True),
        ("h100 sxm", "NVIDIA H100 80GB HBM3", True),
        ("h100", "NVIDIA H100 PCIe", True),
        ("Tesla T4", "NVIDIA T4", True),
        ("amd", "MI250", True),
        ("h100 sxm", "NVIDIA H100 PCIe", False),
        ("h100 pcie", "NVIDIA H100", False),
        ("l40", "NVIDIA L40S", False),
    ],
)
def test_a_filter_finds_a_gpu_by_any_of_its_names(asked, stored, is_found):
    assert gpus.matches(asked, stored) is is_found
