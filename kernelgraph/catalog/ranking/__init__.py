"""Comparison groups and their boards. `ranks.py` decides every rank, leader and record."""
