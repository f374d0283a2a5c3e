"""GPUs, their peaks, and efficiency."""
