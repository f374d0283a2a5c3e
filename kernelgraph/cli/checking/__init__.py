"""The I/O of `kernelgraph check`: it fetches baselines for the judge, and prints the verdicts."""
