"""Retracting, reinstating and taking back."""
