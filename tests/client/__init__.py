"""The Python client, and the light distribution."""
