"""GPUs, and how near a run is to its GPU's limit."""
