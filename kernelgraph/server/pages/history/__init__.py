"""The pages of series and commits."""
