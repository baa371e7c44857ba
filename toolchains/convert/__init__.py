"""Turns shaders into the modules that compilers read: SPIR-V, LLVM IR text or our IR."""

from .converter import Converter, Module

__all__ = ["Converter", "Module"]
