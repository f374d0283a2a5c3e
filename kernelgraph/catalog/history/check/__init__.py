"""The judge of `check`: it pairs new runs with baselines, and `verdicts.py` decides each case.

The caller fetches what is stored, and prints the outcome.
"""
