"""Each harness's own format."""
