"""Translates calls to functions that have no body, such as the `@use` and `@get` that LLVM's own tests are full of.

    %y = call i32 @f(i32 %x)          store %slot, %x volatile
                                 ->   fence
                                      %y = load %slot + 4 volatile

`%slot` is the lane's own part of a global variable that is named after the function. So no pass can drop, merge or move
the call, see through its result, or keep a value in memory across it. Nothing stands for the function's own work.
"""

from ... import limits
from ...ir import Value, Variable, ops
from ...ir.types import GLOBAL, I64, round_up
from .call import Call
from .emitter import Emitter
from .errors import unsupported

# Mangled names, and those that are reserved for the implementation.
_LIBRARY_PREFIXES = ("_Z", "__")


class ExternalFunctions:
    def __init__(self, is_kernel: bool) -> None:
        self._is_kernel = is_kernel
        self.variables: dict[str, Variable] = {}

    @property
    def warnings(self) -> list[str]:
        return [f"@{name} has no body, so a call to it counts as stores and loads" for name in self.variables]

    def call(self, name: str, call: Call) -> list[Value]:
        if self._is_kernel and name.startswith(_LIBRARY_PREFIXES):
            # Figures that left out the device library would look right, and be far too low.
            raise unsupported(f"a call to @{name}, which needs its library to be linked in,")
        b, memory = call.b, call.context.memory
        args, results = [value for arg in call.args for value in arg], call.type.held_as
        offsets, size = [], 0
        for type in (*(value.type for value in args), *results):
            offsets.append(round_up(size, type.size))
            size = offsets[-1] + type.size
        slot = _lane_slot(b, self.variables.setdefault(name, Variable(name, GLOBAL)), size)
        for value, offset in zip(args, offsets, strict=False):
            memory.store_at(slot, offset, value, volatile=True)
        b.add(ops.FENCE)
        placed = zip(call.type.parts, offsets[len(args) :], strict=True)
        return [memory.load(part.scalar, memory.offset(slot, offset), volatile=True)[0] for part, offset in placed]


def _lane_slot(b: Emitter, variable: Variable, size: int) -> Value:
    stride = round_up(size, I64.size)
    variable.size = max(variable.size, stride * limits.MAX_WORKGROUP_LANES)
    distance = b.with_number(ops.IMUL, b.system("local_id"), stride)
    return b.emit(ops.PTRADD, variable, b.emit(ops.ZEXT, distance, type=I64))
