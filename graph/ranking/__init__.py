"""The types of groups, leaderboards, records, standings and comparisons."""
