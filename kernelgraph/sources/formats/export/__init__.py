"""KernelIndex's export format: JSON lines of `{table, row}`, which we both read and write."""
