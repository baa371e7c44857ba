"""Finds how large an unsigned integer can be, as Mesa's `nir_unsigned_upper_bound` does."""

from ...ir import Const, Instr, Module, Phi, Value, ops
from ...ir.interface import MAX_SUBGROUP_SIZE
from ...limits import MAX_WORKGROUP_LANES

MAX_WORKGROUP_COUNT = 65_535
"""Along each axis of a dispatch of workgroups of a fixed size. It is the limit that RADV reports."""

_MAX_DEPTH = 12


class UpperBounds:
    """A snapshot: make a new one after changing the function."""

    def __init__(self, module: Module) -> None:
        self._workgroup_size = module.workgroup_size
        self._known: dict[Value, int] = {}

    def of(self, value: Value, depth: int = _MAX_DEPTH) -> int:
        """Returns a number that the value never exceeds."""
        if isinstance(value, Const):
            return value.bits
        if value not in self._known:
            highest = self._known[value] = (1 << value.type.bits) - 1  # also what a loop's phi sees of itself
            if value.instr is not None and depth and value.type.kind == "int":
                bound = self._of_instr(value.instr, depth - 1)
                self._known[value] = highest if bound is None else min(bound, highest)
        return self._known[value]

    def _of_instr(self, instr: Instr, depth: int) -> int | None:
        op, args = instr.op, instr.args
        if op is ops.SYSTEM:
            return self._of_system_value(instr.attrs["name"], instr.attrs["component"])
        if isinstance(instr, Phi) or op in (ops.SELECT, ops.UMAX, ops.SMAX, ops.SMIN):
            return max((self.of(arg, depth) for arg in args[op is ops.SELECT :]), default=None)
        if op in (ops.ZEXT, ops.TRUNC, ops.READ_FIRST, ops.READ_LANE):
            return self.of(args[0], depth)
        if op is ops.UBFE and isinstance(args[2], Const):
            return (1 << args[2].bits) - 1 if 0 < args[2].bits < 32 else None
        if op not in (ops.IADD, ops.IMUL, ops.UMUL_HIGH, ops.UMIN, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.LSHR):
            return None
        a, b, bits = self.of(args[0], depth), self.of(args[1], depth), instr.result.type.bits
        match op:
            case ops.IADD:
                return a + b
            case ops.IMUL:
                return a * b
            case ops.UMUL_HIGH:
                return a * b >> bits
            case ops.UMIN | ops.AND:
                return min(a, b)
            case ops.SHL:
                return a << min(b, bits)
            case ops.LSHR:
                return a >> b % bits if isinstance(args[1], Const) else a
        return (1 << max(a, b).bit_length()) - 1

    def _of_system_value(self, name: str, component: int) -> int | None:
        size = self._workgroup_size
        if name == "local_id":
            return (size[component] if size else MAX_WORKGROUP_LANES) - 1
        if name in ("workgroup_id", "workgroup_count"):
            return MAX_WORKGROUP_COUNT - (name == "workgroup_id") if size else None
        return {"lane_id": MAX_SUBGROUP_SIZE - 1, "subgroup_size": MAX_SUBGROUP_SIZE}.get(name)
