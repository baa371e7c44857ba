"""Turns a private array that is filled with constants, and then only read, into a table with an initializer.

The array starts undefined, so it does not matter where the stores are, as long as no two disagree about a byte.
"""

from ..ir import Const, Instr, Variable, ops
from ..ir.memory import Access, accesses_of, is_plain_access
from ..ir.types import PRIVATE
from ..runner import Context, module_pass


@module_pass()
def find_tables(context: Context) -> None:
    """Give an initializer to each private array that only ever holds the same constants."""
    module = context.module
    for variables in module.scopes:
        for variable in [each for each in variables if each.type is PRIVATE and each.initializer is None]:
            writes = [access for access in accesses_of(variable) or () if access.op is not ops.LOAD]
            if writes and (contents := _contents(variable, writes)):
                for store in writes:
                    store.remove()
                variable.initializer = contents
                variables.remove(variable)
                module.variables.append(variable)
                context.fired()


def _contents(variable: Variable, writes: list[Instr]) -> bytes | None:
    known: dict[int, int] = {}
    for write in writes:
        value, place = write.args[1], Access.of(write)
        if not (is_plain_access(write) and isinstance(value, Const) and place.is_in_bounds):
            return None
        for position, byte in enumerate(value.bits.to_bytes(place.size, "little"), place.offset):
            if known.setdefault(position, byte) != byte:
                return None
    contents = bytearray(variable.size)
    for position, byte in known.items():
        contents[position] = byte
    return bytes(contents)
