"""The types of GPUs and efficiency."""
