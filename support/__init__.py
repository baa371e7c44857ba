"""Errors and text handling that every layer above the compiler shares."""
