"""Turns a shader into the modules that compilers read: SPIR-V, LLVM IR text or our IR."""

from dataclasses import dataclass

from ..corpus import Rejection, Shader
from .cache import Cache
from .interface import Settings


@dataclass(frozen=True)
class Module:
    format: str = ""
    data: bytes = b""
    stage: str | None = None
    rejection: Rejection | None = None


class Converter:
    def __init__(self, settings: Settings, cache: Cache) -> None:
        pass

    def modules(self, shader: Shader) -> list[Module]:
        return [Module(shader.format, shader.data, rejection=shader.rejection)]

    def close(self) -> None:
        pass
