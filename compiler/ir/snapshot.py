"""Saves a module as bytes, exactly: unlike its text, they keep the order of every edge, phi input and use list.

Pickle alone would recurse along the whole list of instructions. So each node is first pickled empty, and the fields
follow, one field of many nodes at a time.
"""

import copyreg
import io
import pickle
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from .cfg import Block, Function, If, Loop, Module, Region
from .ops import OPS, Op
from .types import TYPES, Type
from .values import Const, Instr, Phi, Undef, Value, Variable, const_bits, undef

_NODES = (Value, Variable, Instr, Phi, Block, Region, If, Loop)
_NEW = vars(copyreg)["__newobj__"]


def save_module(module: Module) -> bytes:
    empty: defaultdict[type, list[object]] = defaultdict(list)

    def without_fields(node: object) -> tuple[Any, ...]:
        empty[type(node)].append(node)
        return _NEW, (type(node),)

    file = io.BytesIO()
    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = dict.fromkeys(_NODES, without_fields) | _SHARED
    # Naming most nodes at once keeps the batches few.
    pickler.dump((module, [(function.body.blocks(), function.body.instrs()) for function in module.functions]))
    while empty:
        kind = next(iter(empty))
        pickler.dump(list(_fields(kind, empty.pop(kind))))
    pickler.dump(None)
    return file.getvalue()


def load_module(saved: bytes) -> Module:
    """Raises pickle.UnpicklingError if the bytes name anything but the parts of a module."""
    unpickler = _Unpickler(io.BytesIO(saved))
    module: Module = unpickler.load()[0]
    for batch in iter(unpickler.load, None):
        for name, nodes, values in batch:
            for node, value in zip(nodes, values, strict=True):
                setattr(node, name, value)
    return module


def _fields(kind: type, nodes: list[object]) -> Iterator[tuple[str, list[object], list[object]]]:
    """Yields each field's name, the nodes in which it is set, and its values."""
    for name in (name for base in kind.__mro__ for name in vars(base).get("__slots__", ())):
        try:
            yield name, nodes, list(map(attrgetter(name), nodes))
        except AttributeError:
            having = [node for node in nodes if hasattr(node, name)]
            yield name, having, list(map(attrgetter(name), having))


def _by_name(op: Op) -> tuple[Any, ...]:
    if OPS.get(op.name) is not op:
        raise pickle.PicklingError(f"{op} is not in the opcode table")
    return _op_named, (op.name,)


def _op_named(name: str) -> Op:
    return OPS[name]


def _type_named(name: str) -> Type:
    return TYPES[name]


# What exists once in a process.
_SHARED: dict[type, Any] = {
    Op: _by_name,
    Type: lambda type: (_type_named, (type.name,)),
    Const: lambda value: (const_bits, (value.type, value.bits)),
    Undef: lambda value: (undef, (value.type,)),
}
_PARTS: list[Any] = [*_NODES, Function, Module, _op_named, _type_named, const_bits, undef]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        for part in _PARTS:
            # The package's own name differs between an installed compiler and a checkout's.
            if part.__name__ == name and part.__module__.split(".")[-2:] == module.split(".")[-2:]:
                return part
        raise pickle.UnpicklingError(f"{module}.{name} is no part of the IR")
