"""Lays out what the driver passes, as RADV does: the registers that a wave starts with, and the descriptors."""

from typing import Any, NamedTuple

from ...ir import Instr, Module, Type, Variable, ops
from ...ir.interface import SYSTEM_VALUES
from ...ir.types import BUFFER, RESOURCE, UNIFORM
from ...limits import enforce
from ..machine import Reg, RegisterClass, words_of
from .operands import SGPRS, VGPRS, sgpr, vgpr

BUFFER_DESCRIPTOR_WORDS = SAMPLER_WORDS = 4
IMAGE_DESCRIPTOR_WORDS = 8
SIZE_WORD = 2
"""Where a buffer's descriptor holds its size."""
SAMPLER_OFFSET = 4 * IMAGE_DESCRIPTOR_WORDS
"""Within the descriptors of an image that has its own sampler."""
_IMAGE_STRIDE = 64

SCRATCH_RING = Reg(sgpr(2), 0)
"""Every wave starts with the address of its scratch memory here."""

_PRELOADED_SGPRS = 48
_USER_SGPRS = {"compute": 16, "fragment": 32, "vertex": 29}
"""What the driver can set, less what a vertex fetch needs."""
_MAX_INLINE_BESIDE_TABLE = 8
_MAX_PUSH_CONSTANT_BYTES = 256
_PARAMETER_VGPRS = 8
"""A plain function with more parameters than this gets them from memory."""


class Preload(NamedTuple):
    """Something that a wave starts with."""

    kind: str
    detail: tuple[Any, ...] = ()

    @property
    def cls(self) -> RegisterClass:
        if self.kind == "system":
            return sgpr() if SYSTEM_VALUES[self.detail[0]].uniform else vgpr()
        return _CLASSES[self.kind]


# In the order of their registers.
_CLASSES = {
    "arguments": sgpr(2),
    "set": sgpr(),  # its number
    "push_constants": sgpr(),
    "push_constant": sgpr(),  # its offset
    "vertex_buffers": sgpr(),
    "ngg": sgpr(),  # see ngg_abi
    "primitive": vgpr(),
    "parameter": vgpr(),  # an InputWord
    "barycentric": vgpr(),  # interpolation, sampling, 0 for i or 1 for j
    "vertex_id": vgpr(),
    "instance_id": vgpr(),
    "system": vgpr(),  # name, component
    "primitive_mask": sgpr(),
}


class InputWord(NamedTuple):
    location: int
    component: int
    type: Type
    word: int

    @classmethod
    def all_of(cls, instr: Instr) -> list["InputWord"]:
        type = instr.result.type
        return [cls(instr.attrs["location"], instr.attrs["component"], type, word) for word in range(words_of(type))]


class OutputWord(NamedTuple):
    name: str
    number: int
    component: int
    type: Type
    word: int


class Descriptor(NamedTuple):
    """What a scalar load of a descriptor fetches."""

    variable: Variable | None
    """None where the program was given the descriptor's address."""
    offset: int = 0


class Binding(NamedTuple):
    """Where the descriptors of a variable lie, in bytes from the start of their set."""

    set: int
    offset: int
    stride: int


class Abi:
    def __init__(self, module: Module, instrs: list[Instr]) -> None:
        self.stage = module.stage
        self.preloads: dict[Preload, Reg] = {}
        """The fixed registers, once `assign_registers` has run."""
        self.bindings = _lay_out_sets(module)
        self.inputs: dict[int, list[InputWord]] = {}
        """For each location, the words that the shader reads."""
        inputs = [word for instr in instrs if instr.op in (ops.INPUT, ops.INPUT_AT) for word in InputWord.all_of(instr)]
        for word in sorted(dict.fromkeys(inputs), key=lambda word: (word.location, word.component)):
            self.inputs.setdefault(word.location, []).append(word)
        self.passes_parameters = module.stage == "compute" and len(inputs) <= _PARAMETER_VGPRS
        self.inline_push_constants = _inline_push_constants(module, instrs)
        """The offsets of the words that arrive in SGPRs."""
        self.copies: dict[Preload, Reg] = {}
        self._symbols: dict[Variable, str] = {}

    def register(self, preload: Preload) -> Reg:
        """Returns an ordinary register, which the start of the program fills from the fixed one."""
        if preload not in self.copies:
            self.copies[preload] = Reg(preload.cls)
        return self.copies[preload]

    def symbol(self, variable: Variable) -> str:
        return self._symbols.setdefault(variable, f"data{len(self._symbols)}")

    def assign_registers(self) -> None:
        """Gives a fixed register to each preload that the program asked for."""
        following = {SGPRS: SCRATCH_RING.size, VGPRS: 0}
        kinds = list(_CLASSES)
        for preload in sorted(self.copies, key=lambda preload: (kinds.index(preload.kind), str(preload.detail))):
            cls = preload.cls
            self.preloads[preload] = Reg(cls, following[cls.file])
            following[cls.file] += cls.size
        enforce(following[SGPRS], _PRELOADED_SGPRS, "SGPRs for descriptor sets and system values")


def is_push_constants(variable: Variable) -> bool:
    return variable.type is UNIFORM and variable.binding is None


def _inline_push_constants(module: Module, instrs: list[Instr]) -> set[int]:
    """Returns all the words that are read, if the user SGPRs can hold them, and otherwise the first few."""
    users = [user for variable in filter(is_push_constants, module.variables) for user in variable.uses]
    loads = [user for user in users if user.op is ops.LOAD and user.result.type.size == 4]
    words = sorted({load.attrs["offset"] + 4 * k for load in loads for k, word in enumerate(load.results) if word.uses})
    fitting = [offset for offset in words if offset in range(0, _MAX_PUSH_CONSTANT_BYTES, 4)]
    if not fitting:
        return set()
    sets = {variable.binding[0] for variable in module.variables if variable.binding and variable.uses}
    reads_grid = any(instr.op is ops.SYSTEM and instr.attrs["name"] == "workgroup_count" for instr in instrs)
    room = _USER_SGPRS[module.stage] - SCRATCH_RING.size - len(sets) - 2 * reads_grid
    if len(loads) == len(users) and len(fitting) == len(words) <= room:
        return set(words)
    return set(fitting[: max(0, min(room - 1, _MAX_INLINE_BESIDE_TABLE))])


def _lay_out_sets(module: Module) -> dict[Variable, Binding]:
    bindings = {}
    sizes: dict[int, int] = {}
    bound = [v for v in module.variables if v.type in (UNIFORM, BUFFER, RESOURCE) and not is_push_constants(v)]
    for variable in sorted(bound, key=lambda variable: variable.binding or (0, 0)):
        number = variable.binding[0] if variable.binding else 0
        stride = _IMAGE_STRIDE if variable.type is RESOURCE else 4 * BUFFER_DESCRIPTOR_WORDS
        bindings[variable] = Binding(number, sizes.get(number, 0), stride)
        sizes[number] = sizes.get(number, 0) + stride * max(variable.count, 1)
    return bindings
