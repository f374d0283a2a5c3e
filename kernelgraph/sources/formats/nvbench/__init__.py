"""NVBench's JSON and CSV: each measured state is a run."""
