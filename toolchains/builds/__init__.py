"""Builds the compiler of a tracked commit, for any toolchain. See docs/guides/builds.md."""
