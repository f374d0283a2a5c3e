"""The types of runs and of what they name, and the fields that find them."""
