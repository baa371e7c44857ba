"""The SPIR-V front end. docs/internals/spirv.md says what it reads, and what each construct becomes."""

from .program import read_spirv

__all__ = ["read_spirv"]
