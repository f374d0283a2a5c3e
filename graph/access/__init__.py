"""The types of projects and of the viewer."""
