"""Small made-up files in each harness's format."""

SOL = {
    "id": 7,
    "username": "Team Seven",
    "kernel_name": "001_rmsnorm",
    "status": "COMPLETED",
    "is_correct": True,
    "latency_ms": 0.0121235,
    "sol_score": 0.5,
    "avg_speedup": 1.8,
    "fast_1_count": 15,
    "fast_1_total": 16,
    "gpu_type": "B200",
    "evaluation_stack_version": "v1.0",
    "is_disqualified": False,
    "finished_at": "2026-06-29T01:42:25.976000",
}
BOARD = {"id": 3, "name": "example-mm", "deadline": "2026-09-02T00:00:00Z"}
KERNELBOT = {
    "submission_id": 11,
    "leaderboard_id": 3,
    "user_id": 44,
    "submission_time": "2026-06-02T19:14:36.811714",
    "code": None,
    "run_mode": "leaderboard",
    "run_score": 0.0001,
    "run_passed": True,
    "run_result": {
        "benchmark-count": "2",
        "benchmark.0.spec": "m: 64; n: 8; causal: True",
        "benchmark.0.mean": "1000.5",
        "benchmark.0.std": "12.5",
        "benchmark.1.spec": "m: 128; n: 8; causal: True",
        "benchmark.1.mean": "2000",
    },
    "run_system_info": {"gpu": "AMD Instinct MI300X"},
}
SCORE = {
    "submission_id": 12,
    "problem_name": "example-mm",
    "user_id": "45",
    "user_name": "team45",
    "submission_time": "2026-01-20T04:18:45.671000",
    "score": 1.4e-05,
    "passed": True,
    "runner": "B200",
}
DEFINITION = {
    "name": "scale_h8",
    "op_type": "elementwise",
    "axes": {
        "B": {"type": "var"},
        "H": {"type": "const", "value": 8},
        "HALF": {"type": "expr", "expression": "H // 2"},
    },
    "inputs": {
        "x": {"shape": ["B", "HALF"], "dtype": "bfloat16"},
        "alpha": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"y": {"shape": ["B", "HALF"], "dtype": "bfloat16"}},
}
TRACE = {
    "definition": "scale_h8",
    "solution": "scale_triton",
    "workload": {
        "axes": {"B": 6},
        "inputs": {"x": {"type": "random"}, "alpha": {"type": "scalar", "value": 2}},
    },
    "evaluation": {
        "status": "PASSED",
        "environment": {"hardware": "NVIDIA B200", "libs": {"torch": "2.8.0", "cuda": "12.8"}},
        "timestamp": "2026-03-17T14:19:52.543776",
        "correctness": {"max_relative_error": 0.0, "max_absolute_error": 0.001},
        "performance": {"latency_ms": 0.0921605},
    },
}
LIGER = """\
kernel_name,kernel_provider,kernel_operation_mode,metric_name,metric_unit,x_name,x_value,\
y_value_50,extra_benchmark_config_str,gpu_name,timestamp,liger_version
rope,liger,forward,speed,ms,T,1024,0.25,"{""H"": 8}",NVIDIA H100,2026-01-03 15:31:39,0.8.0
rope,torch,forward,speed,ms,T,1024,0.5,"{""H"": 8}",NVIDIA H100,2026-01-03 15:31:39,0.8.0
rope,torch,backward,speed,ms,T,1024,0.75,"{""H"": 8}",NVIDIA H100,2026-01-03 15:31:39,0.8.0
rope,torch,forward,speed,ms,T,1024,1.5,"{""H"": 16}",NVIDIA H100,2026-01-03 15:31:39,0.8.0
rope,torch,forward,speed,ms,T,1024,2.5,"{""H"": 8}",NVIDIA A100,2026-01-03 15:31:39,0.8.0
rope,torch,forward,memory,MB,T,1024,64.5,"{""H"": 8}",NVIDIA H100,2026-01-03 15:31:39,0.8.0
"""
TABLE = "M,N,cuBLAS,Triton\n256.000000,64.000000,4.096,3.5\n1024.000000,64.000000,26.25,\n"
TABLE_FLAGS = ["--gpu=B200", "--unit=TFLOP/s", "--operation=matmul", "--axes=M,N"]


def nvbench(*seconds):
    """A state on each of two like devices for each time, and one skipped state."""
    states = [
        {
            "device": device,
            "axis_values": [{"name": "T", "value": "U8"}, {"name": "N", "value": str(2**n)}],
            "summaries": [
                {"tag": "nv/cold/time/cpu/mean", "data": [{"name": "value", "value": "9"}]},
                {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": str(value)}]},
            ],
        }
        for n, pair in enumerate(seconds)
        for device, value in enumerate(pair)
    ]
    skipped = {"device": 0, "summaries": None, "is_skipped": True}
    return {
        "meta": {"argv": ["bin/copy_bench"], "version": {"nvbench": {"string": "0.1.0"}}},
        "devices": [{"id": n, "name": "NVIDIA H100", "sm_version": 900} for n in range(2)],
        "benchmarks": [{"name": "copy", "states": [*states, skipped]}],
    }
