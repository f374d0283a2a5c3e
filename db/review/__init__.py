"""The collections of attestations and reports."""
