"""pytest-benchmark's JSON: each test is a run, with its `params` as axes."""
