"""What every topic uses: digests, errors, events, limits, times and words."""
