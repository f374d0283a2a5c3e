"""Manifests, digests, units, and the rules of rank and evidence. No I/O."""
