"""The collections of groups and totals, and the pipelines that read a group's board."""
