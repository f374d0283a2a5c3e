"""What holds for every file that is read."""
