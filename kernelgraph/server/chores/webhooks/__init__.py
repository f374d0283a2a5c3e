"""Turns events into messages, and posts them to each webhook's address."""
