"""Turns a global variable's initial value into bytes."""

from ... import limits
from ...errors import CompileError
from .errors import at_line, unsupported
from .syntax import Aggregate, GlobalVariable, Operand, Uniform


def initial_bytes(variable: GlobalVariable, bytes_so_far: int) -> bytes | None:
    initializer = variable.initializer
    if initializer is None or (isinstance(initializer, Uniform) and initializer.bits is None):
        return None
    try:
        limits.enforce(
            bytes_so_far + variable.type.size, limits.MAX_INITIALIZED_BYTES, "bytes in initialised variables"
        )
        data = bytearray(variable.type.size)
        _write(data, 0, initializer)
    except CompileError as error:
        raise at_line(variable.line, error) from None
    return bytes(data)


def _write(data: bytearray, start: int, constant: Operand) -> None:
    if isinstance(constant, Aggregate):
        for index, member in enumerate(constant.members):
            _write(data, start + constant.type.member(index)[0], member)
    elif not isinstance(constant, Uniform):
        raise unsupported("an address or an expression in a variable's initial value")
    elif constant.bits:
        for offset, scalar in constant.type.parts:
            data[start + offset : start + offset + scalar.stored_size] = constant.bits.to_bytes(
                scalar.stored_size, "little"
            )
