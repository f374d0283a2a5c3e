"""Small files of the CUTLASS profiler, KernelBench and FlashInfer's benchmark."""


def table(*rows):
    """The CSV text of rows that have the same keys."""
    lines = [rows[0], *(row.values() for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def cutlass_row(arguments=None, **changed):
    gemm = {
        "gemm_kind": "universal",
        "m": 512,
        "n": 256,
        "k": 128,
        "A": "f16:row",
        "B": "f16:column",
        "C": "f32:column",
        "alpha": 1,
        "beta": 0,
        "split_k_slices": 1,
        "batch_count": 1,
        "op_class": "tensorop",
        "accum": "f32",
        "cta_m": 128,
        "cta_n": 64,
        "cta_k": 32,
        "stages": 3,
        "min_cc": 80,
        "max_cc": 1024,
    }
    return {
        "Problem": 1,
        "Provider": "CUTLASS",
        "OperationKind": "gemm",
        "Operation": "gemm_128x64",
        "Disposition": "passed",
        "Status": "success",
        **(arguments or gemm),
        "Bytes": 720896,
        "Flops": 33816576,
        "Flops/Byte": 46,
        "Runtime": 0.0125,
        "GB/s": 53.7109,
        "GFLOPs": 2705.33,
    } | changed


def flashinfer_row(**changed):
    return {
        "routine": "rmsnorm",
        "median_time": 0.0125,
        "std_time": 0.0005,
        "tflops": 0,
        "tb_per_sec": 0.25,
        "backend": "cuda",
        "batch_size": 8,
        "hidden_size": 2048,
        "top_k": "",
        "eps": "1e-06",
        "enable_pdl": False,
        "refcheck": True,
        "no_cuda_graph": False,
        "use_cupti": True,
        "random_seed": 42,
        "case_tag": None,
        "repro_command": "",
    } | changed


def stats(mean, hardware="NVIDIA L40S"):
    spread = {"std": 0.01, "min": 0.25, "max": 9.5, "num_trials": 100}
    return {"mean": mean, **spread, "hardware": hardware, "device": "cuda:0"}


def sample(runtime, sample_id=0, hardware="NVIDIA L40S"):
    return {
        "sample_id": sample_id,
        "compiled": True,
        "correctness": True,
        "metadata": {"hardware": hardware, "correctness_trials": "(5 / 5)"},
        "runtime": runtime,
        "runtime_stats": stats(runtime, hardware),
    }


def failed_sample(compiled, **metadata):
    failure = {"compiled": compiled, "correctness": False, "runtime": -1.0, "runtime_stats": {}}
    return {"sample_id": 0, **failure, "metadata": metadata}


JSON_FILES = {
    "kernelbench-baseline": {
        "level1": {"1_Square_matmul_.py": stats(2.5), "2_Tall_matmul.py": None},
        "level2": {"1_Conv_ReLU.py": stats(0.75)},
    },
    "kernelbench": {
        "1": [sample(1.5), sample(3.5, sample_id=1)],
        "2": [failed_sample(False, error="Evaluation timed out")],
    },
}
TABLES = {
    "cutlass": table(
        cutlass_row(), cutlass_row(Operation="gemm_64x64", cta_m=64, split_k_slices=2, Runtime=0.01)
    ),
    "flashinfer-csv": table(flashinfer_row(), flashinfer_row(backend="cute-dsl", median_time=0.01)),
}
