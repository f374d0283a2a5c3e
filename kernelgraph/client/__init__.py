"""The Python client, and all that a command needs with `--url`. It must stay light."""
