"""The transports, subscriptions, MCP and tracing, over real sockets."""
