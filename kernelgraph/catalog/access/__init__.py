"""Viewers, tokens, sign-ins and projects. `rights.py` decides what a viewer may do."""
