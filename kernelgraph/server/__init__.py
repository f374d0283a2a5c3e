"""The Starlette app and its settings: the API over HTTP, the pages, the MCP tools and the jobs."""
