"""What most commands use: the API, common flags, git and printing."""
