"""Errors, and the reading of text, TOML and compressed files, that every layer above the compiler shares."""
