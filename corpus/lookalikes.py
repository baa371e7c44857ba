"""Groups shaders that are nearly the same, such as the permutations of one uber-shader.

A shader is reduced to its runs of a few consecutive tokens, with no names or numbers where the format lets us tell. Two
are alike if most runs are common to both, which MinHash estimates without comparing every pair. Groups are chains of
such pairs.
"""

import re
import zlib
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from .fossilize.archive import Tag
from .fossilize.pipeline import key_of_part
from .glsl import GlslSource, without_comments
from .shader import Shader

VERSION = 1
"""Rises when the groups may come out differently, since they are stored."""

_RUN_LENGTH = 6
_SIMILARITY = 0.6
_BANDS, _ROWS = 32, 4  # A pair at that similarity shares a whole band, and so is compared, 99 times in 100.
_MULTIPLIERS = np.array([zlib.crc32(b"%d" % row) << 32 | zlib.crc32(b"-%d" % row) | 1 for row in range(128)], np.uint64)

_TOKEN = re.compile(r"[%@!#][\w.]+|\d[\w.]*|\w+|\S")
_OP_EXT_INST, _OP_FUNCTION = 12, 54
_DEBUG_LINE_OPS = (8, 317)


def group_lookalikes(shaders: Iterable[Shader]) -> dict[str, str]:
    """Returns, for each shader's name, the first name in its group."""
    signatures = {shader.name: _signature(shader) for shader in shaders}
    leaders = {name: name for name in sorted(signatures)}

    def leader_of(name: str) -> str:
        while leaders[name] != name:
            leaders[name] = leaders[leaders[name]]
            name = leaders[name]
        return name

    for band in range(_BANDS):
        first_with: dict[bytes, str] = {}
        for name in leaders:
            other = first_with.setdefault(signatures[name][band * _ROWS : (band + 1) * _ROWS].tobytes(), name)
            low, high = sorted((leader_of(name), leader_of(other)))
            if low != high and (signatures[name] == signatures[other]).mean() >= _SIMILARITY:
                leaders[high] = low
    return {name: leader_of(name) for name in leaders}


def _signature(shader: Shader) -> NDArray[np.uint64]:
    tokens = np.fromiter(_tokens(shader), np.uint64)
    tokens = np.pad(tokens, (0, max(_RUN_LENGTH - len(tokens), 0)))
    runs = np.unique(np.lib.stride_tricks.sliding_window_view(tokens, _RUN_LENGTH) @ _MULTIPLIERS[:_RUN_LENGTH])
    runs ^= runs >> np.uint64(29)
    return np.array([(runs * multiplier).min() for multiplier in _MULTIPLIERS])


def _tokens(shader: Shader) -> Iterator[int]:
    if shader.format == "spirv":
        return _opcodes(np.frombuffer(shader.data, "<u4", len(shader.data) // 4).tolist())
    if shader.format == "pipeline":
        # Pipelines that differ only in their state are alike. That needs none of an archive's gigabytes.
        return (int(name[-8:], 16) for name in shader.part_names if key_of_part(name).tag == Tag.SHADER_MODULE)
    if shader.format == "glsl":
        text = "\n".join(map(without_comments, GlslSource.unpack(shader.data).texts))
    else:
        text = shader.name if shader.format in ("rejected", "opaque") else shader.data.decode("latin-1")
    if shader.format == "llvm":
        # Headers, attributes and metadata are the same in every file from one compiler.
        text = "\n".join(line for line in text.split("\n") if line[:1].isspace())
    words = (word[0] if word[0] in "%@!#" else "0" if word[0].isdigit() else word for word in _TOKEN.findall(text))
    return (zlib.crc32(word.encode(errors="replace")) for word in words)


def _opcodes(words: list[int]) -> Iterator[int]:
    """Returns the opcodes of the functions' code, with their lengths. Declarations look alike in all shaders."""
    position, in_code = 5, False
    while position < len(words) and (length := words[position] >> 16):
        opcode = words[position] & 0xFFFF
        in_code |= opcode == _OP_FUNCTION
        if in_code and opcode not in _DEBUG_LINE_OPS:
            yield words[position] + (sum(words[position + 4 : position + 5]) << 32 if opcode == _OP_EXT_INST else 0)
        position += length
