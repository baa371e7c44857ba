"""Edits a SPIR-V module before any compiler sees it: sets specialisation constants, and picks an entry point."""

import re
import struct
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from .shader import Rejection

Words = tuple[int, ...]
Value = bytes | bool | int | float
"""A constant's value. Bytes are its bits, as an application gives them to Vulkan."""

_MAGIC, _HEADER_WORDS = bytes.fromhex("03022307"), 5
_ENTRY_POINT, _EXECUTION_MODE, _EXECUTION_MODE_ID, _DECORATE, _FUNCTION = 15, 16, 331, 71, 54
_TYPE_INT, _TYPE_FLOAT, _CONSTANT = 21, 22, 43
_SPEC_TRUE, _SPEC_FALSE, _SPEC_CONSTANT, _SPEC_COMPOSITE = 48, 49, 50, 51
_SPEC_ID, _BUILT_IN, _WORKGROUP_SIZE, _LOCAL_SIZE_ID = 1, 11, 25, 38
_SPEC_ID_DECORATION = re.compile(rb"\x47\0\x04\0....\x01\0\0\0", re.S)
_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


def may_have_constants(data: bytes) -> bool:
    """Returns False for most modules with no specialisation constant, far sooner than reading them would."""
    return _SPEC_ID_DECORATION.search(data) is not None


class _Instruction(NamedTuple):
    opcode: int
    operands: Words


class SpirvModule:
    """A module whose declarations can be changed. What is malformed stays as it is, for the compiler to report."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._declarations = list(_declarations(data))
        self._end = 4 * (_HEADER_WORDS + sum(1 + len(operands) for _, operands in self._declarations))
        self._types = {operands[0]: (opcode, *operands[1:]) for opcode, operands in self._all(_TYPE_INT, _TYPE_FLOAT)}
        self._spec_ids = {operands[0]: operands[2] for operands in self._decorations(_SPEC_ID)}

    @property
    def constant_ids(self) -> set[int]:
        return set(self._spec_ids.values())

    def to_bytes(self) -> bytes:
        if not self._declarations:
            return self._data
        words = [word for opcode, rest in self._declarations for word in (len(rest) + 1 << 16 | opcode, *rest)]
        return self._data[: 4 * _HEADER_WORDS] + struct.pack(f"<{len(words)}I", *words) + self._data[self._end :]

    def specialise(self, values: Mapping[int, Value]) -> None:
        """Makes these values the constants' defaults. As in Vulkan, an ID that the module lacks is ignored."""
        for place, (opcode, operands) in enumerate(self._declarations):
            if opcode not in (_SPEC_TRUE, _SPEC_FALSE, _SPEC_CONSTANT) or len(operands) < 2:
                continue
            if (id := self._spec_ids.get(operands[1])) is None or id not in values:
                continue
            if opcode != _SPEC_CONSTANT:
                self._declarations[place] = _Instruction(
                    _SPEC_TRUE if _truth(id, values[id]) else _SPEC_FALSE, operands
                )
            elif (type := self._types.get(operands[0])) and type[1] in (8, 16, 32, 64):
                self._declarations[place] = _Instruction(opcode, operands[:2] + _literal(id, values[id], type))

    def keep_entry_point(self, name: str, models: Collection[int]) -> None:
        """Removes the other entry points."""
        entries = self._all(_ENTRY_POINT)
        kept = [entry for entry in entries if entry.operands[0] in models and _string(entry.operands[2:]) == name]
        if entries and not kept:
            raise Rejection("failed", f"the module has no entry point {name!r} for this stage")
        others = {entry.operands[1] for entry in entries} - {entry.operands[1] for entry in kept}
        modes = [mode for mode in self._all(_EXECUTION_MODE, _EXECUTION_MODE_ID) if mode.operands[0] in others]
        removed = {*entries, *modes}.difference(kept)
        self._declarations = [each for each in self._declarations if each not in removed]

    def workgroup_sizes(self) -> list[list[tuple[int | None, int | None]]]:
        """Returns, for each workgroup size that constants give, each axis's specialisation ID and its value."""
        built_in = {operands[0] for operands in self._decorations(_BUILT_IN) if operands[2] == _WORKGROUP_SIZE}
        sizes = [operands[2:] for _, operands in self._all(_SPEC_COMPOSITE) if operands[1] in built_in]
        if not built_in:
            sizes = [operands[2:] for _, operands in self._all(_EXECUTION_MODE_ID) if operands[1] == _LOCAL_SIZE_ID]
        values = {operands[1]: operands[2] for _, operands in self._all(_CONSTANT, _SPEC_CONSTANT) if operands[2:]}
        return [[(self._spec_ids.get(axis), values.get(axis)) for axis in size] for size in sizes]

    def _all(self, *opcodes: int) -> list[_Instruction]:
        return [each for each in self._declarations if each.opcode in opcodes and len(each.operands) >= 2]

    def _decorations(self, kind: int) -> list[Words]:
        return [operands for _, operands in self._all(_DECORATE) if operands[1] == kind and operands[2:]]


def _declarations(data: bytes) -> Iterator[_Instruction]:
    """Yields the instructions before the first function."""
    offset = 4 * _HEADER_WORDS if data.startswith(_MAGIC) else len(data)
    while offset + 4 <= len(data):
        opcode, length = struct.unpack_from("<HH", data, offset)
        if opcode == _FUNCTION or not 0 < 4 * length <= len(data) - offset:
            return
        yield _Instruction(opcode, struct.unpack_from(f"<{length - 1}I", data, offset + 4))
        offset += 4 * length


def _string(words: Words) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")


def _truth(id: int, value: Value) -> bool:
    if isinstance(value, bytes):
        return any(value)
    if value not in (0, 1):
        raise _misfit(id, value, "a boolean")
    return bool(value)


def _literal(id: int, value: Value, type: Words) -> Words:
    """Returns a number's words. SPIR-V sign-extends a narrow signed integer, and zero-extends the rest."""
    opcode, bits, *rest = type
    is_signed = opcode == _TYPE_INT and any(rest)
    if isinstance(value, bytes):
        number = int.from_bytes(value[: bits // 8], "little", signed=is_signed)
    elif opcode == _TYPE_INT:
        low = -(1 << bits - 1) if is_signed else 0
        if not low <= value < low + (1 << bits) or value != int(value):
            raise _misfit(id, value, f"{'a signed' if is_signed else 'an unsigned'} {bits}-bit integer")
        number = int(value)
    elif rest or bits not in _FLOAT_FORMATS:
        raise Rejection("unsupported", f"specialisation constant {id} is a float in another encoding than IEEE's")
    else:
        try:
            number = int.from_bytes(struct.pack(_FLOAT_FORMATS[bits], value), "little")
        except (OverflowError, struct.error):
            raise _misfit(id, value, f"a {bits}-bit float") from None
    return tuple(number >> shift & 0xFFFFFFFF for shift in range(0, bits, 32))


def _misfit(id: int, value: float, kind: str) -> Rejection:
    return Rejection("failed", f"specialisation constant {id} is {kind}, and cannot be {value}")
