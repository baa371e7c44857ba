"""Finds shaders in files and folders, and holds the bundled corpus."""

from importlib import resources
from pathlib import Path

from .find import Corpus, find_shaders, read_corpus, record_binaries
from .opaque import OwnFormats
from .shader import Rejection, Shader

__all__ = [
    "Corpus",
    "OwnFormats",
    "Rejection",
    "Shader",
    "bundled_corpus",
    "find_shaders",
    "read_corpus",
    "record_binaries",
]


def bundled_corpus() -> Path:
    """Returns the folder of the shaders that ship with the package. Each folder in it is an app."""
    return Path(str(resources.files(__package__) / "shaders"))
