"""One reader for each file format: bytes and a look-up in, records out. No database."""
