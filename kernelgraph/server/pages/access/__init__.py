"""Signing in and out, accounts, people and contests."""
