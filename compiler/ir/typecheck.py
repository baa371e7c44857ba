"""Checks one instruction's types and attributes against the opcode table."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from . import interface, ops
from .types import CONSTANT, F32, GENERIC, GLOBAL, I32, READ_ONLY_SPACES, RESOURCE, Type
from .values import Instr, Value, type_of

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
    ops.INPUT_AT: lambda args, _: args in ((F32, F32), (I32,)),
    ops.PHI: lambda args, results: all(arg is results[0] for arg in args),
}

_CHOICES: dict[str, Any] = {
    "interpolation": interface.INTERPOLATIONS,
    "sampling": interface.SAMPLINGS,
    "operation": interface.ATOMIC_OPERATIONS,
    "orders": interface.FENCE_SCOPES,
    "combine": interface.REDUCTIONS,
    "scan": interface.SCANS,
    "cluster": interface.CLUSTERS,
    "row": interface.CLUSTERS,
    "dim": interface.IMAGE_DIMS,
}
_MAX_ARGUMENT_BYTES = 1 << 20
_DESCRIPTOR_SPACES = (RESOURCE, CONSTANT, GLOBAL, GENERIC)
_ATTR_TYPES = {"volatile": bool, "fine": bool, "roles": tuple, "function": str, "name": str}


def type_problem(instr: Instr) -> str | None:
    if len(instr.args) == 2 and len(instr.results) == 1:  # most are
        args: _Types = (instr.args[0].type, instr.args[1].type)
        results: _Types = (instr.results[0].type,)
    else:
        args, results = tuple(map(type_of, instr.args)), tuple(map(type_of, instr.results))
    if not _types_fit(instr.op, args, results):
        found = " ".join(map(str, (*args, "->", *results)))
        return f"the types `{found}` do not fit {instr.op}: `{instr.op.signature.text}`"
    return _attr_problem(instr) if instr.attrs else None


@lru_cache(maxsize=4096)
def _types_fit(op: ops.Op, args: _Types, results: _Types) -> bool:
    return op.signature.accepts(args, results) and (op not in _WIDTH_RULES or _WIDTH_RULES[op](args, results))


def _attr_problem(instr: Instr) -> str | None:
    if instr.attrs.get("precise") is True and instr.is_float_arithmetic and instr.attrs.keys() <= {"precise", "allows"}:
        flags = instr.attrs.get("allows", ())
        is_known = isinstance(flags, tuple) and interface.FAST.issuperset(flags)
        return None if is_known else f"allows takes a list of {', '.join(sorted(interface.FAST))}"
    for key, value in instr.attrs.items():
        if key not in instr.op.attrs:
            return f"{instr.op} has no attribute {key}"
        if value is ops.REQUIRED:
            return f"the attribute {key} is missing"
        if not (value in _CHOICES[key] if key in _CHOICES else type(value) is _ATTR_TYPES.get(key, int)):
            return f"{key} cannot be {value!r}"
    check = _FURTHER_CHECKS.get(instr.op)
    return check(instr) if check else None


def _system_problem(instr: Instr) -> str | None:
    known = interface.SYSTEM_VALUES.get(instr.attrs["name"])
    if known is None or known.type is not instr.result.type or not 0 <= instr.attrs["component"] < known.components:
        return "there is no such system value"
    return None


def _output_problem(instr: Instr) -> str | None:
    return None if instr.attrs["name"] in interface.OUTPUT_NAMES else "there is no such output"


def _argument_problem(instr: Instr) -> str | None:
    return None if 0 <= instr.attrs["offset"] < _MAX_ARGUMENT_BYTES else "the argument lies outside the first MiB"


def _combining_problem(name: str, op: ops.Op | None, type: Type) -> str | None:
    fits = op is None or _types_fit(op, (type, type), (type,))
    return None if fits else f"{name} cannot combine values of type {type}"


def _atomic_problem(instr: Instr, data: Sequence[Value]) -> str | None:
    operation, type = instr.attrs["operation"], instr.result.type
    if [value.type for value in data] != [type] * (2 if operation == "compare_exchange" else 1):
        return "the atomic has the wrong number or types of arguments"
    return _combining_problem(operation, interface.ATOMIC_OPERATIONS[operation], type)


def _reduction_problem(instr: Instr) -> str | None:
    attrs = instr.attrs
    if attrs["scan"] and attrs["cluster"] != interface.MAX_SUBGROUP_SIZE:
        return "a scan has no clusters"
    return _combining_problem(attrs["combine"], interface.REDUCTIONS[attrs["combine"]].op, instr.result.type)


@lru_cache(maxsize=256)
def _are_in_order(roles: tuple[str, ...]) -> bool:
    return roles == tuple(role for role in interface.IMAGE_ROLES for _ in range(roles.count(role)))


def _image_problem(instr: Instr) -> str | None:
    roles = instr.attrs["roles"]
    if not _are_in_order(roles) or len(roles) != len(instr.args) or roles[0] != "image":
        return f"roles must name each argument, in the order {' '.join(interface.IMAGE_ROLES)}"
    descriptors = 1 + ("sampler" in roles)
    if any(value.type not in _DESCRIPTOR_SPACES for value in instr.args[:descriptors]):
        return "an image or a sampler is a resource, or the address of its descriptor"
    numbers = (*instr.args[descriptors:], *instr.results)
    if any(value.type.kind not in ("int", "float") or value.type.bits < 32 for value in numbers):
        return "images take and give numbers of at least 32 bits"
    data = [value for role, value in zip(roles, instr.args, strict=True) if role in ("data", "expected")]
    if bool(data) != (instr.op.effect is ops.Effect.WRITE):
        return "stores and atomics take data, and nothing else does"
    return _atomic_problem(instr, data) if instr.op is ops.IMAGE_ATOMIC else None


_FURTHER_CHECKS: dict[ops.Op, Callable[[Instr], str | None]] = {
    ops.SYSTEM: _system_problem,
    ops.OUTPUT: _output_problem,
    ops.ARGUMENT: _argument_problem,
    ops.ATOMIC: lambda instr: _atomic_problem(instr, instr.args[1:]),
    ops.REDUCE: _reduction_problem,
    **{op: _image_problem for op in ops.OPS.values() if "roles" in op.attrs},
}
