"""GPUs and their peaks, the work that a kernel must do, and a run's efficiency."""
