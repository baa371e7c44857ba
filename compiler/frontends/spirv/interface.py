"""Input and output variables: which location or built-in each of their scalars stands for.

Each has a private variable. An input is read where it is used, and copied to its variable only if that is indexed
dynamically or passed on. An output is gathered in its variable, and what was stored is emitted at the very end.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ... import limits
from ...errors import CompileError, UnsupportedError
from ...ir import Builder, Type, Value, Variable, ops, undef
from ...ir.types import F32, I32
from .. import mathlib
from .alu import reinterpret
from .binary import name_of
from .builtins import BuiltIns
from .decorations import Decorations
from .types import SpirvType

_OUTPUT_NAMES = {
    "Position": "position",
    "PointSize": "point_size",
    "ClipDistance": "clip_distance",
    "CullDistance": "cull_distance",
    "Layer": "layer",
    "ViewportIndex": "viewport",
    "FragDepth": "depth",
    "FragStencilRefEXT": "stencil",
    "SampleMask": "sample_mask",
}
_INTERPOLATIONS = {"Flat": "flat", "NoPerspective": "noperspective"}
_SAMPLINGS = {"Sample": "sample", "Centroid": "centroid"}


class _Slot(NamedTuple):
    type: Type
    position: int
    """In 32-bit components: four to a location, or from the start of a built-in."""
    decorations: Decorations

    @property
    def builtin(self) -> str | None:
        return name_of("BuiltIn", self.decorations["BuiltIn"]) if "BuiltIn" in self.decorations else None

    @property
    def carrier(self) -> Type:
        """What it travels as. Narrow types are widened, and 64-bit ones take two words."""
        return F32 if self.type.kind == "float" and self.type.bits <= 32 else I32


def _find_slots(type: SpirvType, decorations: Decorations) -> dict[int, _Slot]:
    """By their offsets in the variable. Members inherit decorations, and take the next location unless given one."""
    limits.enforce(type.width, limits.MAX_AGGREGATE_SCALARS, "scalars in an input or an output")
    slots = {}
    location: int | None = None
    pending: list[tuple[SpirvType, int, Decorations, Decorations]] = [(type, 0, {}, decorations)]
    while pending:
        type, offset, inherited, own = pending.pop()
        location, decorations = own.get("Location", location), {**inherited, **own}
        if not type.width:
            continue
        if "BuiltIn" in decorations:
            for index, (scalar, start) in enumerate(type.leaves):
                slots[offset + start] = _Slot(scalar, index, decorations)
        elif type.members:
            pending += [(part, offset + start, decorations, own) for part, start, own in reversed(type.members)]
        elif type.kind in ("array", "matrix"):
            pending += [(part, offset + start, decorations, {}) for part, start in reversed(type.parts())]
        else:
            if location is None:
                raise CompileError("an input or output has no Location")
            position = 4 * location + decorations.get("Component", 0)
            for scalar, start in type.leaves:
                slots[offset + start] = _Slot(scalar, position, decorations)
                position += 2 if scalar.bits == 64 else 1
            location = -(-position // 4)
    return slots


def _convert(b: Builder, value: Value, type: Type) -> Value:
    if value.type is type or type.kind != "float":
        return mathlib.resize(b, value, type)
    return b.emit(ops.FCONVERT, value, type=type)


def _choose(table: dict[str, str], decorations: Decorations, default: str) -> str:
    return next((choice for name, choice in table.items() if name in decorations), default)


class Input:
    def __init__(self, type: SpirvType, decorations: Decorations, stage: str, builtins: BuiltIns) -> None:
        for name in ("PerVertexKHR", "ExplicitInterpAMD"):
            if name in decorations:
                raise UnsupportedError(f"inputs decorated {name} are not supported")
        self._slots = _find_slots(type, decorations)
        self._is_interpolated = stage == "fragment"
        self._builtins = builtins

    def read(self, b: Builder, type: Type, offset: int, sampling: str | None = None, at: Sequence[Value] = ()) -> Value:
        """One scalar, perhaps interpolated in another way than declared."""
        slot = self._slots.get(offset)
        if slot is None:
            return undef(type)
        if builtin := slot.builtin:
            if builtin.endswith("Mask") and type.bits == 64:  # GL_ARB_shader_ballot
                return b.emit(ops.PACK, *(self._builtins.read(b, builtin, half) for half in (0, 1)))
            value = self._builtins.read(b, builtin, slot.position)
            if value.type is not type:
                raise CompileError(f"the built-in {builtin} has the wrong type")
            return value
        if type.bits == 64:
            halves = [self._read_word(b, slot, slot.position + half, None, ()) for half in (0, 1)]
            return reinterpret(b, halves, type)[0]
        return _convert(b, self._read_word(b, slot, slot.position, sampling, at), type)

    def copy_to(self, b: Builder, variable: Variable, sampling: str | None = None, at: Sequence[Value] = ()) -> None:
        for offset, slot in self._slots.items():
            b.store(variable, self.read(b, slot.type, offset, sampling, at), offset)

    def _read_word(self, b: Builder, slot: _Slot, position: int, sampling: str | None, at: Sequence[Value]) -> Value:
        type, (location, component) = slot.carrier, divmod(position, 4)
        if not self._is_interpolated:
            return b.emit(ops.INPUT, type=type, location=location, component=component)
        mode = _choose(_INTERPOLATIONS, slot.decorations, "smooth") if type is F32 else "flat"
        if at and mode != "flat":
            return b.emit(ops.INPUT_AT, *at, type=type, location=location, component=component, interpolation=mode)
        sampling = "center" if mode == "flat" else sampling or _choose(_SAMPLINGS, slot.decorations, "center")
        return b.emit(
            ops.INPUT, type=type, location=location, component=component, interpolation=mode, sampling=sampling
        )


class Output:
    def __init__(self, type: SpirvType, decorations: Decorations) -> None:
        self._slots = _find_slots(type, decorations)
        self.exposed: set[tuple[SpirvType, int]] = set()
        """The parts, by type and offset, that may be written other than by a store at a constant offset."""

    def emit(self, b: Builder, variable: Variable) -> None:
        written = {user.attrs["offset"] for user in variable.uses if user.op is ops.STORE}
        written.update(offset + start for type, offset in self.exposed for _, start in type.leaves)
        for offset, slot in self._slots.items():
            if offset not in written:
                continue
            name = "second_source" if slot.decorations.get("Index") else "location"
            if builtin := slot.builtin:
                if builtin not in _OUTPUT_NAMES:
                    raise UnsupportedError(f"the built-in output {builtin} is not supported")
                name = _OUTPUT_NAMES[builtin]
            value = b.load(slot.type, variable, offset)
            words = reinterpret(b, [value], I32) if slot.type.bits == 64 else [_convert(b, value, slot.carrier)]
            for position, word in enumerate(words, slot.position):
                b.add(ops.OUTPUT, (word,), name=name, index=position // 4, component=position % 4)
