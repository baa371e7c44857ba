"""Maps the descriptor words that AMDGPU's intrinsics take to the images and buffers that the IR names."""

from collections.abc import Hashable, Sequence

from ...ir import Type, Value, Variable, ops
from ...ir.types import CONSTANT, GLOBAL, RESOURCE
from .errors import unsupported
from .memory import Memory


class Resources:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._bindings: dict[Hashable, Variable] = {}

    @property
    def variables(self) -> list[Variable]:
        return list(self._bindings.values())

    def handle(self, words: Sequence[Value]) -> Value:
        """Returns the handle of an image or a sampler."""
        address = _loaded_from(words)
        return self._memory.offset(*address) if address else self._bound(tuple(words), RESOURCE)

    def buffer(self, words: Sequence[Value], space: Type) -> Variable:
        address = _loaded_from(words)
        if address and address[0].instr is not None and address[0].instr.op is not ops.BITCAST:
            raise unsupported("a buffer descriptor at a computed address")
        return self._bound(address or tuple(words), space)

    def _bound(self, key: Hashable, space: Type) -> Variable:
        binding = Variable(space.name, space, binding=(0, len(self._bindings)))
        return self._bindings.setdefault((key, space), binding)


def _loaded_from(words: Sequence[Value]) -> tuple[Value, int] | None:
    """Returns the address that a descriptor was loaded from, or None for a constant or a parameter.

    Drivers patch the later words, so only the first counts.
    """
    instr = words[0].instr
    if instr is None:
        return None
    if instr.op is not ops.LOAD or instr.args[0].type not in (CONSTANT, GLOBAL):
        raise unsupported("a descriptor that is neither a parameter, a constant nor loaded from global memory")
    return instr.args[0], instr.attrs["offset"]
