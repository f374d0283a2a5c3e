"""The types and mutations of attestations, reports and corrections."""
