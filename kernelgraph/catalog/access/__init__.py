"""Viewers, tokens, sign-ins and projects. `resolvers/access/rights.py` decides their rights."""
