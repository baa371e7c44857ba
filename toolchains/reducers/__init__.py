"""Shrinks a shader for as long as a test says that it still shows something."""

from .candidates import Candidate, Test
from .forms import converted, disassemble, forms_of, shrink

__all__ = ["Candidate", "Test", "converted", "disassemble", "forms_of", "shrink"]
