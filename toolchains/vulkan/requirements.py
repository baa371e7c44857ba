"""Refuses what a device does not offer. A driver trusts its input, and would crash on it or make wrong code."""

import struct
from collections.abc import Iterator, Sequence, Set
from functools import cache
from importlib import resources

from ...compiler.errors import UnsupportedError
from ...compiler.frontends.spirv.binary import read_string

TABLE = resources.files(__package__).joinpath("requirements.txt").read_text("ascii")

_HEADER_BYTES = 20
_OP_EXTENSION, _OP_CAPABILITY = 10, 17
_FIRST_EXTENDED_ENUMERANT, _ENUMERANTS_PER_EXTENSION = 1_000_000_000, 1000


class Offer:
    """The names of a device's features and extensions."""

    def __init__(self, device: str, names: Set[str]) -> None:
        self._device = device
        self._names = names

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def require(self, alternatives: Sequence[str], user: str) -> None:
        lacking = [[name for name in each.split("+") if name not in self._names] for each in alternatives]
        if lacking and all(lacking):
            raise UnsupportedError(f"{self._device} lacks {min(lacking, key=len)[0]}, which {user} needs")

    def check_limit(self, needed: int, limit: int, unit: str) -> None:
        if needed > limit:
            raise UnsupportedError(f"{self._device} has at most {limit:,} {unit}, and the shader needs {needed:,}")

    def check_module(self, spirv: bytes) -> None:
        for opcode, operands in _declarations(spirv):
            if opcode == _OP_EXTENSION:
                name = read_string(operands)[0]
                self.require(_section("extensions").get(name, ()), name)
            elif row := _section("capabilities").get(str(operands[0])):
                self.require(row[1:], f"the capability {row[0]}")

    def check_enumerant(self, value: int) -> None:
        self.require(extensions_for(value), "the pipeline")


def extensions_for(enumerant: int) -> Sequence[str]:
    """Returns the extensions of which a device needs one for this enumerant. Most enumerants need none."""
    number = (enumerant - _FIRST_EXTENDED_ENUMERANT) // _ENUMERANTS_PER_EXTENSION + 1
    return _section("enumerants").get(str(number), ())


@cache
def shader_features() -> set[str]:
    """Returns the features and extensions that some capability needs."""
    return {name for _, *needs in _section("capabilities").values() for each in needs for name in each.split("+")}


@cache
def _section(name: str) -> dict[str, list[str]]:
    lines = TABLE.partition(f"[{name}]\n")[2].partition("\n\n")[0].splitlines()
    return {key: rest for key, *rest in map(str.split, lines)}


def _declarations(spirv: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yields the capabilities and extensions with which a module starts, without decoding the rest."""
    offset = _HEADER_BYTES
    while offset + 4 <= len(spirv):
        opcode, length = struct.unpack_from("<HH", spirv, offset)
        if opcode not in (_OP_EXTENSION, _OP_CAPABILITY) or length < 2 or offset + 4 * length > len(spirv):
            return
        yield opcode, struct.unpack_from(f"<{length - 1}I", spirv, offset + 4)
        offset += 4 * length
