"""Turns SPIR-V, LLVM IR and our own IR text into scalar, structured IR."""

from ..errors import UnsupportedError
from ..ir import parse_module, validate
from ..ir.clone import clone_module
from .entry import EntryPoint


def read_shader(format: str, data: bytes) -> list[EntryPoint]:
    """Returns a shader's entry points, at least one, or raises CompileError.

    Each front end is imported on first use.
    """
    if format == "spirv":
        from .spirv import read_spirv

        entries = read_spirv(data)
    elif format == "llvm":
        from .llvm import read_llvm

        entries = read_llvm(data.decode(errors="replace"))
    elif format == "ir":
        module = parse_module(data.decode(errors="replace"))
        validate(module)
        entries = [EntryPoint(module.entry.name, module.stage, lambda: clone_module(module))]
    else:
        raise UnsupportedError(f"the format {format}")
    if not entries:
        raise UnsupportedError("the shader has no entry point")
    return entries
