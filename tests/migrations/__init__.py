"""What earlier releases stored, and upgrading it."""
