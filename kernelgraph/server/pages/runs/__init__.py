"""The pages of runs, implementations, operations and models."""
