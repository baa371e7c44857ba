"""Renders comparisons, with one module for each style."""
