"""The MCP server, and `/llms.txt`. Only `protocol.py` imports the SDK, which is slow to load."""
