"""What holds for every command: starting, flags and printing."""
