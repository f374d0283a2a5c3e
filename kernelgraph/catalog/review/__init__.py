"""What happens to a published run: attestations, reports, evidence and withdrawals."""
