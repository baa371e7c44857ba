"""What is known about an address, and about which instructions can disturb it."""

from typing import NamedTuple

from . import ops
from .types import BUFFER, GENERIC, GLOBAL, PRIVATE, READ_ONLY_SPACES, SHARED, Type
from .values import Instr, Value, Variable

_DERIVES_POINTER = (ops.PTRADD, ops.ELEMENT, ops.SPACECAST)

# Two bindings can be one buffer, and a generic pointer can lead anywhere.
_REACHES = {
    PRIVATE: (PRIVATE, GENERIC),
    SHARED: (SHARED, GENERIC),
    BUFFER: (BUFFER, GLOBAL, GENERIC),
    GLOBAL: (BUFFER, GLOBAL, GENERIC),
    GENERIC: (PRIVATE, SHARED, BUFFER, GLOBAL, GENERIC),
}


class Access(NamedTuple):
    """The bytes that a load, store or atomic touches."""

    pointer: Value
    offset: int
    size: int

    @classmethod
    def of(cls, instr: Instr) -> "Access":
        size = 0
        for value in instr.results or instr.args[1:]:
            size += value.type.size
        return cls(instr.args[0], instr.attrs["offset"], size)

    @property
    def is_in_bounds(self) -> bool:
        """Known to lie inside a variable."""
        return isinstance(self.pointer, Variable) and 0 <= self.offset <= self.pointer.size - self.size


def may_alias(a: Value, b: Value) -> bool:
    """Returns whether two pointers may lead to the same memory, at some offsets."""
    if not spaces_overlap(a.type, b.type):
        return False
    first, second = root_of(a), root_of(b)
    are_two_variables = isinstance(first, Variable) and isinstance(second, Variable) and first is not second
    return not are_two_variables or first.type is BUFFER


def spaces_overlap(first: Type, second: Type) -> bool:
    """Returns whether a write through one kind of pointer can be seen through the other."""
    return second in _REACHES.get(first, ())


def root_of(pointer: Value) -> Value:
    """Returns the variable, argument or other value that a pointer was derived from."""
    while pointer.instr is not None and pointer.instr.op in _DERIVES_POINTER:
        pointer = pointer.instr.args[0]
    return pointer


def accesses_of(variable: Variable) -> list[Instr] | None:
    """Returns every load, store and atomic of a variable, or None if its address goes anywhere else."""
    accesses = []
    pointers: list[Value] = [variable]
    for pointer in pointers:  # grows as it goes
        for user, count in pointer.uses.items():
            if count > 1 or user.args[0] is not pointer:
                return None
            if user.op is ops.PTRADD:
                pointers.append(user.result)
            elif user.op in (ops.LOAD, ops.STORE, ops.ATOMIC):
                accesses.append(user)
            else:
                return None
    return accesses


def direct_accesses_of(variable: Variable) -> list[Instr] | None:
    """Returns a variable's accesses, if all are plain loads and stores at constant offsets."""
    for user, count in variable.uses.items():
        if count > 1 or user.args[0] is not variable or not is_plain_access(user):
            return None
    return list(variable.uses)


def is_plain_access(instr: Instr) -> bool:
    """Returns whether it is a load or store of one scalar that is not volatile."""
    is_access = instr.op is ops.LOAD or instr.op is ops.STORE
    return is_access and len(instr.args) + len(instr.results) == 2 and not instr.attrs["volatile"]


def is_read_only(pointer: Value) -> bool:
    """Returns whether nothing writes, while the shader runs, to the memory that a pointer leads into."""
    if pointer.type is BUFFER:
        return isinstance(root := root_of(pointer), Variable) and root.read_only
    return pointer.type in READ_ONLY_SPACES


def is_invariant_load(instr: Instr) -> bool:
    return instr.op is ops.LOAD and is_read_only(instr.args[0]) and not instr.attrs["volatile"]


def may_be_written(variable: Variable) -> bool:
    """Returns whether a variable's address goes anywhere but into loads."""
    pointers: list[Value] = [variable]
    for pointer in pointers:  # grows as it goes
        for user in pointer.uses:
            if user.op in _DERIVES_POINTER:
                pointers.append(user.result)
            elif user.op is not ops.LOAD and user.op is not ops.BUFFER_SIZE:
                return True
    return False


def has_side_effect(instr: Instr) -> bool:
    return instr.op.effect is ops.Effect.WRITE or (instr.op is ops.LOAD and instr.attrs["volatile"])
