"""From bytes on disk to lines, JSON and YAML, within limits of size and memory."""
