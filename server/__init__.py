"""The Starlette app, its settings, the command line and the web pages."""
