"""Viewers, people, projects and contests. `rights.py` decides what a viewer may do."""
