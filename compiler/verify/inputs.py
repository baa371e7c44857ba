"""Generates all that a program is given: one workgroup's inputs, system values, textures and initial memory.

The inputs are made once, from the unoptimised module, and every later form of the program runs on them. So nothing here
may depend on what passes change, such as the order of variables or of instructions.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..ir import Instr, Module, Type, Variable, ops
from ..ir.arithmetic import Lanes, raw_bits
from ..ir.interface import SYSTEM_VALUES
from ..ir.types import BUFFER, F32, I32, RESOURCE, SHARED, UNIFORM
from ..ir.values import type_of
from . import addresses as space
from .errors import InconclusiveError
from .memory import Draw, InitialMemory
from .noise import DEFAULT_SEEDS, Distribution, hash_key, mix, profile_for

MAX_STEPS = 200_000
"""Instructions that one run may execute, each for all its lanes at once."""

DYNAMIC_SHARED_MEMORY = 0xF000_0000
"""The start of the shared memory that a kernel is handed as an argument."""

BOUND_SPACES = (UNIFORM, BUFFER, RESOURCE)

_DEFAULT_LANES, _MAX_LANES = 64, 4096
_RUNTIME_ARRAY_BYTES = 192
_LANE_SPACING = 4096
_MAX_KNOWN_TEXELS = 2**18
_SIZES = Distribution(tuple(range(8, 41)), ())


class SeededInputs:
    """The inputs that follow from one seed.

    Lanes 4q to 4q+3 are a quad: top left, top right, bottom left, bottom right.
    """

    def __init__(self, module: Module, seed: int = 0) -> None:
        profile = profile_for(module, seed)
        self.seed = seed
        self.workgroup_size = module.workgroup_size or _launch_size(module, seed)
        self.workgroup_id = profile.workgroup_id
        self.workgroup_count = tuple(number + 1 + (axis == 0) for axis, number in enumerate(self.workgroup_id))
        self.lane_count = math.prod(self.workgroup_size)
        if not 0 < self.lane_count <= _MAX_LANES:
            raise InconclusiveError(f"its workgroup has {self.lane_count:,} lanes, and the limit is {_MAX_LANES:,}")
        self.lanes = np.arange(self.lane_count)
        self.step_limit = MAX_STEPS
        self.memory = InitialMemory(hash_key(seed), profile.settings)
        self.draw_setting: Draw = partial(_draw, profile.settings)
        self.draw_data: Draw = partial(_draw, profile.data)
        self.given_inputs: dict[tuple[int, int], Lanes] = {}
        """Inputs that replace the seeded ones, by location and component."""
        self.buffer_sizes: dict[int, int] = {}
        """The size of each buffer, by its address."""
        self.arguments = space.global_address("arguments")
        """The address of a kernel's arguments."""
        self.uniforms: dict[tuple[int, int, Type], Lanes] = {}
        """What the interpreter has loaded from uniform memory, by address and offset. Nothing can change it."""
        self._texels: dict[tuple[object, ...], list[Lanes]] = {}
        """Every form of a program makes much the same reads of images."""
        self._names: dict[int, str] = {}
        self._drawn: dict[tuple[object, ...], Lanes] = {}
        for variable in module.variables:
            if variable.type is BUFFER:
                address = self.start_of(variable)
                size = -(-variable.size // 16) * 16 + _RUNTIME_ARRAY_BYTES
                self.buffer_sizes[address] = max(size, self.buffer_sizes.get(address, 0))

    def hashes(self, *key: object) -> Lanes:
        """Returns a hash of the key for each lane."""
        return mix(hash_key(self.seed, *key), self.lanes)

    def input(
        self, location: int, component: int, type: Type, interpolation: str | None = None, sampling: str = "center"
    ) -> Lanes:
        if (location, component) in self.given_inputs:
            return np.resize(self.given_inputs[location, component], self.lane_count).astype(type.dtype)
        if type.kind == "pointer":  # a plain function's parameter: each lane gets memory of its own
            start = self.draw_data(self.hashes("input", location, component)[:1], type)
            return np.asarray(start + self.lanes.astype(type.dtype) * _LANE_SPACING)
        place = "center" if interpolation in (None, "flat") else sampling
        if (key := (location, component, place, type)) not in self._drawn:
            self._remember(key, self.draw_data(self.hashes("input", location, component, place), type))
        return self._drawn[key]

    def input_at(self, instr: Instr, lanes: Lanes, args: Sequence[Lanes]) -> Lanes:
        key = ("input_at", instr.attrs["location"], instr.attrs["component"])
        return self.draw_data(mix(self.hashes(*key)[lanes], *argument_bits(instr, args)), instr.result.type)

    def system(self, name: str, component: int, subgroup_size: int) -> Lanes:
        if (key := (name, component, subgroup_size)) not in self._drawn:
            self._remember(key, np.full(self.lane_count, self._system_value(*key), SYSTEM_VALUES[name].type.dtype))
        return self._drawn[key]

    def _remember(self, key: tuple[object, ...], lanes: Lanes) -> None:
        lanes.flags.writeable = False  # every run is handed the same array
        self._drawn[key] = lanes

    def _system_value(self, name: str, component: int, subgroup_size: int) -> Lanes | int:
        hashes, lanes = self.hashes(name, component), self.lanes
        match name:
            case "local_id":
                return lanes // math.prod(self.workgroup_size[:component]) % self.workgroup_size[component]
            case "workgroup_id" | "workgroup_count" | "workgroup_size":
                return int(getattr(self, name)[component])
            case "lane_id":
                return lanes % subgroup_size
            case "subgroup_size":
                return subgroup_size
            case "vertex_index":
                return lanes
            case "helper_invocation":
                return 0
            case "frag_coord" if component < 2:
                quads = hashes[lanes & ~3] % 32 if component else lanes // 4  # no two lanes share a pixel
                return np.asarray(quads * 2.0 + (lanes >> component & 1) + 0.5)
        known = SYSTEM_VALUES[name]
        if known.type is F32:
            return np.asarray((hashes % 2**20 + 1) / 2**20)
        return (hashes[:1] if known.uniform else hashes) % (4 if known.type is I32 else 2)

    def texture(self, instr: Instr, args: Sequence[Lanes]) -> list[Lanes]:
        """Returns the result of reading a read-only image: noise that changes with every bit of every argument."""
        types = map(type_of, (*instr.args, *instr.results))
        key = (instr.op, *instr.attrs.values(), *types, *[(arg.itemsize, arg.tobytes()) for arg in args])
        if (texels := self._texels.get(key)) is None:
            if len(self._texels) * self.lane_count > _MAX_KNOWN_TEXELS:
                self._texels.clear()
            texels = self._texels[key] = self._draw_texels(instr, args)
        return texels

    def _draw_texels(self, instr: Instr, args: Sequence[Lanes]) -> list[Lanes]:
        op, attrs = instr.op, instr.attrs
        key = hash_key(self.seed, op.name, attrs["dim"], attrs["roles"], attrs.get("component"))
        hashes = mix(key, *argument_bits(instr, args))
        draw = _SIZES.draw if op in (ops.IMAGE_SIZE, ops.IMAGE_LEVELS, ops.IMAGE_SAMPLES) else self.draw_data
        channels = mix(np.arange(len(instr.results))[:, None], hashes)
        drawn = {type: draw(channels, type) for type in {result.type for result in instr.results}}
        return [drawn[result.type][index] for index, result in enumerate(instr.results)]

    def texel_addresses(self, instr: Instr, args: Sequence[Lanes]) -> Lanes:
        """Returns the address of each lane's texel. A storage image is memory, with 16 bytes for a texel."""
        parts = list(zip(instr.attrs["roles"], argument_bits(instr, args), strict=True))
        texels = np.zeros(1, np.uint64)
        for bits in reversed([bits for role, bits in parts if role not in ("image", "data", "expected")]):
            texels = texels * 4099 + bits
        return np.asarray(self.image_start(args[0]) + texels % 2**26 * 16)

    def image_start(self, handles: Lanes) -> Lanes:
        return space.pointers_from(mix(0, handles))

    def start_of(self, variable: Variable) -> int:
        """Returns the address of a variable that is neither private nor shared."""
        if variable.type in BOUND_SPACES:
            has_identity = variable.binding is not None or variable.type is UNIFORM  # or else the push constants
            address = space.bound_address(variable.type.name, variable.binding if has_identity else variable.name)
        else:
            address = space.global_address(variable.name, variable.initializer)
            if variable.initializer is not None and address >> space.REGION_SHIFT not in self._names:
                self.memory.provide(address, variable.initializer, is_bounded=True)
        self._names.setdefault(address >> space.REGION_SHIFT, f"@{variable.name}")
        return address

    def address(self, variable: Variable, element: int | Lanes = 0, offset: int | Lanes = 0) -> Lanes:
        """Returns the address at an offset in an element of a variable. The offset wraps at 32 bits."""
        start = np.array([self.start_of(variable)], np.uint64)
        offsets = np.atleast_1d(offset).astype(np.uint32)
        if variable.type not in BOUND_SPACES:
            return np.asarray(start + space.sign_extend(offsets))
        return space.add_offset(space.choose_element(start, np.atleast_1d(element)), offsets)

    def buffer_size(self, addresses: Lanes) -> Lanes:
        sizes = {address >> space.REGION_SHIFT: size for address, size in self.buffer_sizes.items()}
        return np.array([sizes.get(region, 0) for region in (addresses >> space.REGION_SHIFT).tolist()], np.uint32)

    def describe(self, address: int) -> str:
        region = address >> space.REGION_SHIFT
        return (
            f"{space.describe_offset(address)} of {self._names.get(region, f'the image or global memory {region:#x}')}"
        )


def argument_bits(instr: Instr, args: Sequence[Lanes]) -> list[Lanes]:
    """Returns an instruction's arguments as unsigned integers, whether they came typed or in wider registers."""
    found = []
    for value, lanes in zip(instr.args, args, strict=True):
        if value.type.kind == "pointer":
            found.append(lanes)
            continue
        typed = as_type(lanes, value.type)
        if value.type.kind == "float":  # neither the sign of a zero nor the payload of a NaN matters to a texture
            typed = ops.evaluate(ops.FADD, value.type, [typed, np.zeros((), typed.dtype)])
        found.append(raw_bits(typed))
    return found


def as_type(lanes: Lanes, type: Type) -> Lanes:
    """Reads the low bits as a type."""
    if lanes.dtype == type.dtype:
        return lanes
    bits = raw_bits(lanes).astype(f"u{type.size}")
    return np.asarray(bits != 0 if type.kind == "bool" else bits.view(type.dtype))


def _draw(distribution: Distribution, hashes: Lanes, type: Type) -> Lanes:
    if type is SHARED:
        return np.asarray(DYNAMIC_SHARED_MEMORY + (hashes % 255 << 20), np.uint32)
    if type.kind == "pointer" and type.bits == 64:
        return space.pointers_from(hashes)
    with np.errstate(over="ignore"):
        return distribution.draw(hashes, type)


def _launch_size(module: Module, seed: int) -> tuple[int, int, int]:
    """Returns a workgroup size for a kernel that declares none.

    One that reads a second axis gets a square. The fallback seeds also try a row and a column.
    """
    for function in module.functions:
        for instr in function.body.instrs():
            if instr.op is ops.SYSTEM and instr.attrs["name"] == "local_id" and instr.attrs["component"] == 1:
                width = 8 if seed < DEFAULT_SEEDS else (8, _DEFAULT_LANES, 1)[seed % 3]
                return width, _DEFAULT_LANES // width, 1
    return _DEFAULT_LANES, 1, 1
