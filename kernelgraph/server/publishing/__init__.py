"""The routes by which files come in and tables go out."""
