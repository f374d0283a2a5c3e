"""The pages of leaderboards, standings, comparisons and records, and the badges."""
