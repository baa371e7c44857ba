"""The shell commands that a project gives: their placeholders, their knobs, and running them."""
