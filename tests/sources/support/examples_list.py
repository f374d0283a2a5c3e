"""A small made-up plain list, and a history of two such lists."""

import json

ENTRIES = [
    {
        "name": "softmax",
        "value": 12.5,
        "unit": "us",
        "parameters": {"N": 4096, "dtype": "bf16"},
        "implementation": "triton",
        "range": "± 0.5",
    },
    {"name": "array/copy", "value": 1500, "unit": "ops/sec", "extra": "20 samples"},
]
PERSON = {"email": "someone@example.com", "name": "Someone", "username": "someone"}


def upload(digit, day, benches=ENTRIES, **more):
    commit = {
        "author": PERSON,
        "committer": PERSON,
        "id": digit * 40,
        "message": "Signed-off-by: Someone <someone@example.com>",
        "timestamp": f"2026-03-{day:02}T12:00:00+02:00",
    }
    return {"commit": commit, "date": 1775000000000 + day, "benches": benches, **more}


def history(**suites):
    return {"lastUpdate": 1, "repoUrl": "https://example.com/acme/kernels", "entries": suites}


def data_js(**suites):
    return "window.BENCHMARK_DATA = " + json.dumps(history(**suites), indent=2)


UPLOADS = [upload("a", 1), upload("b", 2)]
JSON_FILES = {"list": ENTRIES, "history": history(Benchmark=UPLOADS)}
