"""The `kernelgraph` command. Each module is one subcommand, and `main.py` lists them."""
