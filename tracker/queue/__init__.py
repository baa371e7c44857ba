"""Turns requests into runs, and runs into the jobs that workers claim."""
