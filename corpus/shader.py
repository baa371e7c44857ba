"""A shader as a value: all that a worker needs to compile it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, cast

Format = Literal[
    "spirv", "llvm", "ir", "glsl", "shader_test", "spvasm", "bitcode", "pipeline", "raw", "opaque", "rejected"
]
PartReader = Callable[[Sequence[str]], list[bytes]]
"""Returns the parts with these names, from an archive or from the database."""

PART_NAME_SIZE = 25


class Rejection(Exception):
    """Why a shader cannot be handed to a compiler. It becomes the status and error of a measurement."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason


def _no_parts(names: Sequence[str]) -> list[bytes]:
    return []


class _Hashed:
    """Keeps the hash in a slot. An archive may give a million shaders, and a dict for each would double their size."""

    __slots__ = ("_content_hash",)
    _content_hash: str


@dataclass(frozen=True, slots=True)
class Shader(_Hashed):
    """One input file, or one pipeline of an archive.

    Text is UTF-8 with LF line ends, SPIR-V is little-endian, and GLSL is a packed `GlslSource`. A pipeline's data
    names its parts by their content, and `fossilize.Pipeline.of` reads them.
    """

    name: str
    app: str
    format: Format
    data: bytes
    fallback: bytes = b""  # SPIR-V that lies beside the source with no record. It is for where the source fails.
    specialisations: str = ""  # The sets of values for its specialisation constants, as JSON with no spaces.
    read_parts: PartReader = field(default=_no_parts, compare=False, repr=False)

    @classmethod
    def rejected(cls, name: str, app: str, rejection: Rejection) -> Self:
        return cls(name, app, "rejected", f"{rejection.status}\n{rejection.reason}".encode())

    @property
    def rejection(self) -> Rejection | None:
        """Set where the file was unreadable, empty, too large or of no known kind."""
        return Rejection(*self.data.decode().split("\n", 1)) if self.format == "rejected" else None

    @property
    def kind(self) -> str:
        """The format, with `+spirv` if there is a fallback. It decides which system tools are needed."""
        return f"{self.format}+spirv" if self.fallback else self.format

    @property
    def part_names(self) -> list[str]:
        """The content that is stored apart, since shaders share it."""
        return self.data.hex(" ", PART_NAME_SIZE).split() if self.format == "pipeline" else []

    @property
    def content_hash(self) -> str:
        """The shader's version: 64 hex digits that cover its content and includes, but not its name."""
        if not hasattr(self, "_content_hash"):
            object.__setattr__(self, "_content_hash", hashlib.sha256(self.to_bytes()).hexdigest())
        return self._content_hash

    def renamed(self, name: str, app: str) -> Self:
        """Returns a copy that shares the data and its hash, since one large file may be thousands of shards."""
        shader = replace(self, name=name, app=app)
        object.__setattr__(shader, "_content_hash", self.content_hash)
        return shader

    def to_bytes(self) -> bytes:
        """Returns the content, for storing once under `content_hash`."""
        header = f"{self.format} {len(self.data) if self.fallback else ''} {self.specialisations}".rstrip()
        return header.encode() + b"\n" + self.data + self.fallback

    @classmethod
    def from_bytes(cls, name: str, app: str, content: bytes, read_parts: PartReader = _no_parts) -> Self:
        header, _, data = content.partition(b"\n")
        format, size, specialisations, *_ = *header.decode().split(" "), "", ""
        end = int(size or len(data))
        return cls(name, app, cast(Format, format), data[:end], data[end:], specialisations, read_parts)
