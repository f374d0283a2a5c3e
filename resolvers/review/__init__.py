"""Attesting, reporting, rerunning, and withdrawing or reinstating a run."""
