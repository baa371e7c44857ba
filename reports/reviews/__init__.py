"""Answers a reviewer's questions about a patch, and writes the answers out."""
