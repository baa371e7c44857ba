"""Builds the compiler of a tracked commit, for any toolchain. See docs/builds.md."""
