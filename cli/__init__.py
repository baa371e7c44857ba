"""The `shaderdelta` command: it parses, calls and prints."""
