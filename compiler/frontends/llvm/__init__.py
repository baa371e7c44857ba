"""Reads LLVM IR text. docs/internals/front-ends.md says what is supported.

`source` indexes a module and has its parts parsed into `syntax`. `program` translates one entry point, `function` one
control-flow graph, and `instructions` the contents of its blocks. They share a `context`.
"""

from functools import partial

from ...errors import UnsupportedError
from ..entry import EntryPoint
from .program import translate
from .source import Source

__all__ = ["read_llvm"]


def read_llvm(text: str) -> list[EntryPoint]:
    """Returns an entry point for each kernel or, in a module without kernels, for each function."""
    source = Source(text)
    kernels = source.kernel_names
    names = kernels or source.function_names
    if not names:
        raise UnsupportedError("the module defines no function")
    return [EntryPoint(name, "compute", partial(translate, source, name, bool(kernels))) for name in names]
