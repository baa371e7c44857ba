"""The typed, scalar SSA IR with structured control flow. `cfg` describes the tree and `ops` the instructions."""

from .builder import Builder
from .cfg import Block, Function, If, Loop, Module, Region
from .parser import parse_module
from .printer import format_module
from .types import Type
from .validate import validate
from .values import FALSE, TRUE, Const, Instr, Phi, Undef, Value, Variable, const, const_bits, undef

__all__ = [
    "FALSE",
    "TRUE",
    "Block",
    "Builder",
    "Const",
    "Function",
    "If",
    "Instr",
    "Loop",
    "Module",
    "Phi",
    "Region",
    "Type",
    "Undef",
    "Value",
    "Variable",
    "const",
    "const_bits",
    "format_module",
    "parse_module",
    "undef",
    "validate",
]
