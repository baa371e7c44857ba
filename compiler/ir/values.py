"""Values and the instructions that use them.

Change an instruction's arguments only through its methods, which keep the use lists exact. Values hash by identity, so
never let the order of a set of them reach the output: use a dict.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np

from . import ops
from .arithmetic import Lanes, raw_bits
from .interface import FAST
from .types import BOOL, Type

if TYPE_CHECKING:
    from .cfg import Block


class Value:
    """An instruction's result, or a function's parameter."""

    __slots__ = ("instr", "is_literal", "type", "uses")

    def __init__(self, type: Type, instr: Instr | None = None) -> None:
        self.type = type
        self.instr = instr
        self.is_literal = False
        self.uses: dict[Instr, int] = {}
        """Each user, with how many of its arguments this is. Always empty for a literal."""

    def defined_by(self, op: ops.Op) -> Instr | None:
        instr = self.instr
        return instr if instr is not None and instr.op is op else None

    def replace_uses(self, new: Value, users: Iterable[Instr] | None = None) -> None:
        """Makes all users, or the given ones, read `new` instead."""
        for user in list(self.uses if users is None else users):
            args, index = user.args, -1
            count = self.uses.pop(user, 0)
            if count == 1:  # most are
                args[args.index(self)] = new
            else:
                for _ in range(count):
                    index = args.index(self, index + 1)
                    args[index] = new
            if count and not new.is_literal:
                new.uses[user] = new.uses.get(user, 0) + count


type_of: Callable[[Value], Type] = attrgetter("type")
"""For `map`, which is quicker than a comprehension over so few."""


class Const(Value):
    """Made by `const` and `const_bits`. Equal constants are the same object."""

    __slots__ = ("__weakref__", "bits", "lanes", "number")

    def __init__(self, type: Type, bits: int) -> None:
        super().__init__(type)
        self.is_literal = True
        self.bits = bits
        self.lanes: Lanes = np.array([bits], f"u{type.size}").view(type.dtype)
        """As an array of one lane."""
        self.number: Any = bits - (bits >> (type.bits - 1) << type.bits) if type.kind == "int" else self.lanes.item()
        """As a Python bool, float or signed int."""


class Undef(Value):
    """Any value at all. Made by `undef`."""

    __slots__ = ()

    def __init__(self, type: Type) -> None:
        super().__init__(type)
        self.is_literal = True


class Variable(Value):
    """The address of a piece of memory or a resource. Its type is its address space."""

    __slots__ = ("array_lengths", "binding", "count", "initializer", "name", "read_only", "size", "uniform_index")

    def __init__(
        self,
        name: str,
        space: Type,
        size: int = 0,
        *,
        binding: tuple[int, int] | None = None,
        count: int = 1,
        initializer: bytes | None = None,
        read_only: bool = False,
        uniform_index: bool = False,
        array_lengths: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__(space)
        self.name = name
        """For people. It need not be unique."""
        self.size = size
        """In bytes. For a buffer that ends in a runtime array, the part before it."""
        self.binding = binding
        """Descriptor set and binding. A uniform variable without one is the push constants."""
        self.count = count
        """How many buffers or images `element` can choose from."""
        self.initializer = initializer
        self.read_only = read_only
        """It is a buffer that nothing writes while the shader runs."""
        self.uniform_index = uniform_index
        """The source promises that all the lanes of an access choose the same `element`."""
        self.array_lengths = dict(array_lengths) if array_lengths else {}
        """For each stride at which it is indexed, the length of that array, or 0. Only heuristics read this."""

    def initial_value(self, type: Type, offset: int = 0) -> Const:
        assert self.initializer is not None
        return const_bits(type, int.from_bytes(self.initializer[offset : offset + type.size], "little"))

    def copy(self) -> Variable:
        return Variable(space=self.type, **{field: getattr(self, field) for field in Variable.__slots__})


_constants: WeakValueDictionary[tuple[Type, int], Const] = WeakValueDictionary()


@lru_cache(maxsize=4096)  # or else each shader would make the common constants again
def const_bits(type: Type, bits: int) -> Const:
    key = (type, bits & ((1 << type.bits) - 1))
    found = _constants.get(key)
    if found is None:
        found = _constants[key] = Const(*key)
    return found


def const(type: Type, number: float) -> Const:
    """Returns the constant of that value. Integers wrap and floats round."""
    if type.kind != "float":
        return const_bits(type, int(number))
    return _float_const(type, number, math.copysign(1, number))


@lru_cache(maxsize=4096)
def _float_const(type: Type, number: float, sign: float) -> Const:
    """Rounds a number. `sign` keeps the two zeros apart in the cache."""
    with np.errstate(over="ignore"):
        return const_bits(type, raw_bits(np.array([number], type.dtype)).item())


@cache
def undef(type: Type) -> Undef:
    return Undef(type)


TRUE, FALSE = const(BOOL, True), const(BOOL, False)


def fold(op: ops.Op, result_type: Type, args: Iterable[Const]) -> Const:
    """Returns the value of an ALU opcode on constants."""
    return _fold(op, result_type, *args)


@lru_cache(maxsize=4096)  # NumPy is slow on one lane, and every loop counts through the same numbers
def _fold(op: ops.Op, result_type: Type, *args: Const) -> Const:
    with np.errstate(all="ignore"):
        return const_bits(result_type, raw_bits(ops.evaluate(op, result_type, [arg.lanes for arg in args])).item())


class Instr:
    __slots__ = ("args", "attrs", "block", "next", "op", "prev", "result", "results")

    block: Block
    """Set when the instruction is inserted, and kept when it is removed."""
    result: Value
    """The first of `results`. Unset where there is none."""

    def __init__(
        self,
        op: ops.Op,
        args: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        self.op = op
        self.args = [*args]
        self.results: list[Value] = []
        for type in result_types:
            self.results.append(Value(type, self))
        if self.results:
            self.result = self.results[0]
        self.attrs: Mapping[str, Any] = {**op.attrs, **attrs} if attrs else op.attrs
        """Complete, and in the table's order. Shared between instructions, so replace it whole."""
        self.prev: Instr | None = None
        self.next: Instr | None = None
        for arg in self.args:
            if not arg.is_literal:
                arg.uses[self] = arg.uses.get(self, 0) + 1

    @property
    def fast_math(self) -> frozenset[str]:
        """The liberties that may be taken with its float arithmetic, as a subset of `FAST`."""
        return frozenset(self.attrs.get("allows", ())) if "precise" in self.attrs else FAST

    @property
    def is_precise(self) -> bool:
        """It lacks some of those liberties."""
        return "precise" in self.attrs

    def restrict(self, flags: frozenset[str]) -> None:
        """Takes away all fast-math flags but these. Does nothing unless it computes or compares floats."""
        if flags != FAST and self.is_float_arithmetic:
            kept = tuple(sorted(flags & self.fast_math))
            self.attrs = {"precise": True, "allows": kept} if kept else {"precise": True}

    @property
    def is_float_arithmetic(self) -> bool:
        if self.op.function is None:
            return False
        return self.result.type.kind == "float" or (self.result.type is BOOL and self.args[0].type.kind == "float")

    @property
    def is_used(self) -> bool:
        return any(result.uses for result in self.results)

    def set_arg(self, index: int, value: Value) -> None:
        self._unuse(self.args[index])
        self.args[index] = value
        self._use(value)

    def set_args(self, values: Iterable[Value]) -> None:
        old, self.args = self.args, list(values)
        for arg in old:
            self._unuse(arg)
        for arg in self.args:
            self._use(arg)

    def remove(self) -> None:
        """Takes it out of its block and out of its arguments' use lists."""
        self.block.detach(self)
        for arg in self.args:
            arg.uses.pop(self, None)
        self.args = []

    def replace_with(self, *values: Value) -> None:
        """Gives each result's users the matching value, and removes the instruction."""
        if len(values) == len(self.results) == 1:  # most have
            self.result.replace_uses(values[0])
        else:
            for result, value in zip(self.results, values, strict=True):
                result.replace_uses(value)
        self.remove()

    def _use(self, value: Value) -> None:
        if not value.is_literal:
            value.uses[self] = value.uses.get(self, 0) + 1

    def _unuse(self, value: Value) -> None:
        if not value.is_literal:
            if value.uses[self] == 1:
                del value.uses[self]
            else:
                value.uses[self] -= 1


class Phi(Instr):
    """Takes `args[i]` when control arrives from `sources[i]`."""

    __slots__ = ("sources",)

    def __init__(self, type: Type) -> None:
        super().__init__(ops.PHI, (), (type,))
        self.sources: list[Block] = []

    def inputs(self) -> list[tuple[Block, Value]]:
        return list(zip(self.sources, self.args, strict=True))

    def input_from(self, source: Block) -> Value:
        return self.args[self.sources.index(source)]

    def set_input(self, source: Block, value: Value) -> None:
        self.set_arg(self.sources.index(source), value)

    def add_input(self, source: Block, value: Value) -> None:
        self.sources.append(source)
        self.args.append(value)
        self._use(value)

    def remove_input(self, source: Block) -> None:
        index = self.sources.index(source)
        del self.sources[index]
        self._unuse(self.args.pop(index))
