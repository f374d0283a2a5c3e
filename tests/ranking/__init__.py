"""Ranks, boards, records and contests."""
