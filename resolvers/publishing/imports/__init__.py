"""An import, from the files that it is sent to its undoing."""
