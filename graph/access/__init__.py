"""The types of projects, tokens and the viewer."""
