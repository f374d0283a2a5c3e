"""Finding runs, what they name, and their code."""
