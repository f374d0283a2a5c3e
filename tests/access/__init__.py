"""Tokens, sign-ins, rights, quotas and private servers."""
