"""Checks one instruction's types and attributes against the opcode table."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from . import interface, ops
from .types import READ_ONLY_SPACES, RESOURCE, Type
from .values import Instr, type_of

_Types = tuple[Type, ...]

# What a signature cannot say. Each rule takes the types of the arguments and the results.
_WIDTH_RULES: dict[ops.Op, Callable[[_Types, _Types], bool]] = {
    ops.BITCAST: lambda args, results: args[0].bits == results[0].bits,
    ops.ZEXT: lambda args, results: args[0].bits < results[0].bits,
    ops.SEXT: lambda args, results: args[0].bits < results[0].bits,
    ops.TRUNC: lambda args, results: args[0].bits > results[0].bits,
    ops.FCONVERT: lambda args, results: args[0].bits != results[0].bits,
    ops.PTRADD: lambda args, _: args[0].bits == args[1].bits,
    ops.LOAD: lambda args, _: args[0] is not RESOURCE,
    ops.STORE: lambda args, _: args[0] not in (RESOURCE, *READ_ONLY_SPACES),
    ops.ATOMIC: lambda args, _: args[0] not in (RESOURCE, *READ_ONLY_SPACES),
    ops.PHI: lambda args, results: all(arg is results[0] for arg in args),
}

_CHOICES: dict[str, Any] = {
    "interpolation": interface.INTERPOLATIONS,
    "sampling": interface.SAMPLINGS,
    "operation": interface.ATOMIC_OPERATIONS,
    "combine": interface.REDUCTIONS,
    "scan": interface.SCANS,
    "cluster": interface.CLUSTERS,
    "row": interface.CLUSTERS,
    "dim": interface.IMAGE_DIMS,
}
_ATTR_TYPES = {"volatile": bool, "fine": bool, "roles": tuple, "function": str, "name": str}


def type_problem(instr: Instr) -> str | None:
    args, results = tuple(map(type_of, instr.args)), tuple(map(type_of, instr.results))
    if not _types_fit(instr.op, args, results):
        found = " ".join(map(str, (*args, "->", *results)))
        return f"the types `{found}` do not fit {instr.op}: `{instr.op.signature.text}`"
    return _attr_problem(instr) if instr.attrs else None


@lru_cache(maxsize=4096)
def _types_fit(op: ops.Op, args: _Types, results: _Types) -> bool:
    return op.signature.accepts(args, results) and (op not in _WIDTH_RULES or _WIDTH_RULES[op](args, results))


def _attr_problem(instr: Instr) -> str | None:
    if instr.op.function is not None and instr.result.type.kind == "float" and instr.attrs == {"precise": True}:
        return None
    for key, value in instr.attrs.items():
        if key not in instr.op.attrs:
            return f"{instr.op} has no attribute {key}"
        if value is ops.REQUIRED:
            return f"the attribute {key} is missing"
        if not (value in _CHOICES[key] if key in _CHOICES else type(value) is _ATTR_TYPES.get(key, int)):
            return f"{key} cannot be {value!r}"
    attrs = instr.attrs
    if instr.op is ops.SYSTEM:
        known = interface.SYSTEM_VALUES.get(attrs["name"])
        if known is None or known.type is not instr.result.type or not 0 <= attrs["component"] < known.components:
            return "there is no such system value"
    elif instr.op is ops.OUTPUT and attrs["name"] not in interface.OUTPUT_NAMES:
        return "there is no such output"
    elif instr.op is ops.ATOMIC and len(instr.args) != (3 if attrs["operation"] == "compare_exchange" else 2):
        return "the atomic has the wrong number of arguments"
    elif instr.op is ops.REDUCE:
        if not _types_fit(interface.REDUCTIONS[attrs["combine"]].op, (instr.result.type,) * 2, (instr.result.type,)):
            return f"{attrs['combine']} cannot combine values of type {instr.result.type}"
        if attrs["scan"] and attrs["cluster"] != interface.WIDEST_SUBGROUP:
            return "a scan has no clusters"
    elif "roles" in attrs:
        in_order = [role for role in interface.IMAGE_ROLES for _ in range(attrs["roles"].count(role))]
        if tuple(in_order) != attrs["roles"] or len(in_order) != len(instr.args) or in_order[0] != "image":
            return f"roles must name each argument, in the order {' '.join(interface.IMAGE_ROLES)}"
    return None
