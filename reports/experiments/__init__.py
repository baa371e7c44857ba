"""Experiments: their candidates, what the measurements say about each, and the report. No database."""
