"""The `kernelgraph` command."""
