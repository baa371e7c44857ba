"""Judges whether a change made the compiler slower. docs/compile-time.md has the method."""
