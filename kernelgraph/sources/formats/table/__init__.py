"""Triton's `perf_report` CSV, and any other table of measurements."""
