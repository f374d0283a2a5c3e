"""What several commands use: the API, their flags, their inputs and their output."""
