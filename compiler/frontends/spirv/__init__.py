"""The SPIR-V front end. docs/internals/front-ends.md says what it reads."""

from .program import read_spirv

__all__ = ["read_spirv"]
