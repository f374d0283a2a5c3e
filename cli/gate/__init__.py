"""The parts of `kernelgraph check`."""
