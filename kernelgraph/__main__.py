"""`python -m kernelgraph` is the command."""

from kernelgraph.cli.main import main

if __name__ == "__main__":
    main()
