"""Splits a binary into instructions, names its numbers, and says where an error lies."""

import struct
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

from ...errors import CompileError, UnsupportedError

Words = tuple[int, ...]

_MAGIC = 0x07230203
_HEADER_WORDS = 5
_NEWEST_VERSION = (1, 6)
_WITHOUT_MEANING = frozenset(
    ("Nop", "Line", "NoLine", "Source", "SourceContinued", "SourceExtension", "String", "ModuleProcessed", "MemberName")
)
# Features that the front end lacks, by a word in the names of their instructions.
_FEATURES = {
    "CooperativeMatrix": "cooperative matrices",
    "CooperativeVector": "cooperative vectors",
    "Tensor": "tensors",
    "RayQuery": "ray queries",
    "AccelerationStructure": "ray queries",
    "Untyped": "untyped pointers",
    "Sparse": "sparse images",
    "Interlock": "fragment shader interlocks",
}


class Instruction(NamedTuple):
    name: str
    """Without the `Op`."""
    operands: Words
    offset: int
    """In words, from the start of the file."""


OPERAND_ERRORS = (CompileError, IndexError, ValueError)
"""What reading an instruction raises. Handlers just index, unpack and zip their operands, and leave it to `locate`."""


def locate(error: Exception, instruction: Instruction) -> CompileError:
    """One of OPERAND_ERRORS as the user should see it."""
    if isinstance(error, CompileError) and str(error).startswith("word "):  # located already
        return error
    cause = str(error) if isinstance(error, CompileError) else "it has the wrong number of operands or components"
    kind = UnsupportedError if isinstance(error, UnsupportedError) else CompileError
    return kind(f"word {instruction.offset}, Op{instruction.name}: {cause}")


def malformed(instruction: Instruction, cause: str) -> CompileError:
    return locate(CompileError(cause), instruction)


def not_supported(name: str, otherwise: str) -> UnsupportedError:
    """Returns the refusal of an instruction that has no handler. It names the whole feature, where there is one."""
    feature = next((feature for word, feature in _FEATURES.items() if word in name), None)
    return UnsupportedError(f"{feature} are not supported" if feature else f"this {otherwise} is not supported")


@cache
def names(kind: str) -> dict[int, str]:
    text = resources.files(__package__).joinpath("names.txt").read_text("ascii")
    found, number = {}, 0
    for word in text.partition(f"[{kind}]")[2].partition("[")[0].split():
        given, _, name = word.rpartition("=")
        number = int(given) if given else number + 1
        found[number] = name
    return found


def name_of(kind: str, number: int) -> str:
    return names(kind).get(number) or f"number {number}"


def read_string(words: Sequence[int]) -> tuple[str, int]:
    """The text at the start of these operands, and how many words it takes."""
    text, terminator, _ = struct.pack(f"<{len(words)}I", *words).partition(b"\0")
    if not terminator:
        raise CompileError("a string has no end")
    return text.decode(errors="replace"), len(text) // 4 + 1


def decode(data: bytes) -> list[Instruction]:
    """All instructions but those that only describe the source."""
    words = _read_words(data)
    opcodes = names("Op")
    instructions = []
    offset, total = _HEADER_WORDS, len(words)
    while offset < total:
        opcode, end = words[offset] & 0xFFFF, offset + (words[offset] >> 16)
        name = opcodes.get(opcode) or f"code {opcode}"
        if not offset < end <= total:
            cause = "its length is zero" if end == offset else "the file is truncated in the middle of it"
            raise malformed(Instruction(name, (), offset), cause)
        if name not in _WITHOUT_MEANING:
            instructions.append(Instruction(name, words[offset + 1 : end], offset))
        offset = end
    return instructions


def _read_words(data: bytes) -> Words:
    count, spare = divmod(len(data), 4)
    order = {_MAGIC.to_bytes(4, "little"): "<", _MAGIC.to_bytes(4, "big"): ">"}.get(data[:4])
    if order is None:
        raise CompileError(f"word 0: not SPIR-V, since {'the magic number is wrong' if data else 'the file is empty'}")
    if spare or count < _HEADER_WORDS:
        raise CompileError(
            f"word {count}: the file is truncated in the middle of {'a word' if spare else 'its header'}"
        )
    words = struct.unpack(f"{order}{count}I", data)
    major, minor = words[1] >> 16, words[1] >> 8 & 0xFF
    if not (1, 0) <= (major, minor) <= _NEWEST_VERSION:
        raise UnsupportedError(f"word 1: SPIR-V version {major}.{minor} is not supported")
    return words
