"""The Strawberry types and root fields, by topic. They name and describe, and decide nothing."""
