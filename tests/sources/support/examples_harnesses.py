"""Small files of NVBench, Google Benchmark and pytest-benchmark."""

NVBENCH_CSV = (
    "Benchmark,Device,Device Name,Size (pow2),Size,Skipped,Samples,CPU Time (sec),Noise,"
    "GPU Time (sec),Noise,Samples,Batch GPU (sec)\n"
    "copy,0,NVIDIA T4,2^10,1024,No,500,3.1e-05,0.2,1.2e-05,0.05,900,9e-06\n"
    "copy,0,NVIDIA T4,2^11,2048,Yes,,,,,,,\n"
)
NVBENCH_2021 = {
    "devices": [{"id": 0, "name": "NVIDIA T4", "sm_version": 750}],
    "benchmarks": [
        {
            "name": "copy",
            "states": {
                "Device=0 N=4": {
                    "device": 0,
                    "axis_values": {"N": {"type": "int64", "value": "4"}},
                    "summaries": {
                        "Number of Samples (Cold)": {"value": {"value": "100"}},
                        "Average CPU Time (Cold)": {"value": {"value": "0.0003"}},
                        "Average GPU Time (Cold)": {"value": {"value": "0.00025"}},
                        "GPU Relative Standard Deviation (Cold)": {"value": {"value": "0.02"}},
                        "Average GPU Time (Batch)": {"value": {"value": "0.0002"}},
                    },
                },
                "Device=0 N=8": {"device": 0, "summaries": None, "is_skipped": True},
            },
        }
    ],
}


def google_row(name, time, aggregate=None, **fields):
    row = {"name": name, "run_name": name, "run_type": "iteration", "iterations": 100}
    if aggregate:
        row |= {"name": f"{name}_{aggregate}", "run_type": "aggregate", "iterations": 2}
        row |= {"aggregate_name": aggregate, "repetitions": 2}
    return row | {"real_time": time, "cpu_time": 99.5, "time_unit": "us"} | fields


def google(*rows, **context):
    known = {"date": "2026-09-01T12:00:00+02:00", "executable": "./build/bench"}
    return {"context": known | context, "benchmarks": list(rows)}


GOOGLE = google(
    google_row("BM_copy/8", 10.1),
    google_row("BM_copy/8", 10.3),
    google_row("BM_copy/8", 10.2, "mean"),
    google_row("BM_copy/8", 0.14, "stddev"),
    google_row("BM_copy/8", 0.0138, "cv"),
)
GOOGLE_CSV = """name,iterations,real_time,cpu_time,time_unit
BM_copy/8,100,10.1,99.5,us
BM_copy/8,100,10.3,99.5,us
BM_copy/8_mean,2,10.2,99.5,us
BM_copy/8_stddev,2,0.14,99.5,us
BM_copy/8_cv,2,0.0138,99.5,us
"""


def pytest_test(function, id=None, mean=0.002, **params):
    fullname = f"{function}[{id}]" if id else function
    return {
        "name": fullname.removeprefix(function.rpartition("::")[0] + "::"),
        "fullname": fullname,
        "params": params or None,
        "options": {"timer": "perf_counter"},
        "stats": {
            "mean": mean,
            "median": 0.0015,
            "min": 0.0005,
            "max": 0.04,
            "stddev": 0.0001,
            "rounds": 7,
        },
    }


def pytest_report(*tests, node="runner-1"):
    return {
        "machine_info": {"node": node, "python_version": "3.12.1"},
        "commit_info": {"project": "arrays"},
        "benchmarks": list(tests),
        "datetime": "2026-09-01T10:00:00.250000",
    }


PYTEST = pytest_report(
    pytest_test("tests/test_array.py::test_sum", "8-numpy", 0.002, size=8, module="numpy"),
    pytest_test("tests/test_array.py::test_sum", "8-cupy", 0.001, size=8, module="cupy"),
)
JSON_FILES = {"nvbench-2021": NVBENCH_2021, "google-benchmark": GOOGLE, "pytest-benchmark": PYTEST}
TABLES = {"nvbench-csv": NVBENCH_CSV, "google-benchmark-csv": GOOGLE_CSV}


def figures(run):
    """The samples and the standard deviation of a run that `reading.read` gave."""
    spec = run.document.manifest.spec
    return spec.timing.samples, next((each.value for each in spec.measurements or ()), None)
