"""The documents and the rules, by topic. Nothing here does any I/O."""
