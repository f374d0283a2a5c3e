"""Google Benchmark's JSON and CSV: each benchmark is a run, with its repetitions as statistics."""
