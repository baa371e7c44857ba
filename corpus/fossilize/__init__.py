"""Reads Fossilize archives: `archive` the container, `pipeline` what is in it, and `shaders` makes a corpus of it."""

from .pipeline import Pipeline, Stage

__all__ = ["Pipeline", "Stage"]
