"""Provides the errors and the text, TOML and decompression helpers that every layer but the compiler shares."""
