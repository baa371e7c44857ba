"""Writes the SPIR-V of the stages that a pipeline needs beside those being measured.

The driver links the stages. It deletes an output that is never read, and folds an input that is constant or equal to
another, so a partner reads every output of the stage before it, and gives every input of the next a value of its own:

    source += vec4(varying_3, 0, 0);
    gl_Position = source;
    varying_4 = vec2(source * 6.0);
"""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache

from .assembler import BOOL, FLOAT, UINT, Assembler
from .reflection import Mode, Slot, Varyings

OWN_SLOT = Slot(0, 0, FLOAT, 4)
OWN_VARYINGS = Varyings((OWN_SLOT,))
"""A partner's one vertex attribute or colour output, and all that passes from one partner to another."""

Modes = tuple[tuple[Mode, tuple[int, ...]], ...]

_MAX_PATCH_VERTICES = 32
_INTERPOLATE_AT_CENTROID = 76
_RARE_VALUE = -1913.7
_FROM_FLOAT = {"float": "FConvert", "int": "ConvertFToS", "uint": "ConvertFToU"}
_TO_FLOAT = {"float": "FConvert", "int": "ConvertSToF", "uint": "ConvertUToF"}
_QUALIFIER_CAPABILITIES = {"Sample": "SampleRateShading", "PerPrimitiveEXT": "MeshShadingEXT"}
_MESH_VERTICES = 3
_FIXED_MODES: Mapping[str, Mapping[int, Sequence[int]]] = {
    "fragment": {Mode.ORIGIN_UPPER_LEFT: ()},
    "task": {Mode.LOCAL_SIZE: (1, 1, 1)},
    "mesh": {
        Mode.LOCAL_SIZE: (_MESH_VERTICES, 1, 1),
        Mode.OUTPUT_VERTICES: (_MESH_VERTICES,),
        Mode.OUTPUT_PRIMITIVES: (1,),
        Mode.OUTPUT_TRIANGLES: (),
    },
}


@lru_cache(maxsize=256)
def graphics_partner(stage: str, reads: Varyings, writes: Varyings, tessellation: Modes, keep_constants: bool) -> bytes:
    """`tessellation` holds the execution modes that a tessellation stage is to declare."""
    own_modes = dict(tessellation) if stage.startswith("tess_") else {}
    partner = _Partner(stage, own_modes.get(Mode.OUTPUT_VERTICES, (_MESH_VERTICES,))[0], keep_constants)
    if stage == "task":
        partner.emit("EmitMeshTasksEXT", *[partner.constant(1)] * 3)
    else:
        partner.write(writes, partner.start_mesh() if stage == "mesh" else partner.read(reads))
        partner.emit("Return")
    return partner.finish(stage, _FIXED_MODES.get(stage) or {int(mode): own_modes[mode] for mode in own_modes})


@cache
def ray_partners(stage: str) -> dict[str, bytes]:
    """Returns a ray generation shader and a callable one, unless the subject is that.

    Without a callable shader, RADV inlines the whole pipeline and deletes whatever the partner does not read.
    """
    empty = Assembler()
    empty.capabilities.add("RayTracingKHR")
    empty.emit("Return")
    both = {"ray_generation": _ray_generation(stage), "callable": empty.finish("callable", {})}
    return {name: spirv for name, spirv in both.items() if name != stage}


def _ray_generation(stage: str) -> bytes:
    """Returns a shader that may reach one of this stage. Nothing about its ray is constant."""
    module = Assembler()
    module.capabilities.add("RayTracingKHR")
    launch = module.compute("Load", module.type(UINT, 3), module.built_in("Input", module.type(UINT, 3), "LaunchIdKHR"))
    number = module.compute("CompositeExtract", module.type(UINT), launch, 0)
    storage = "CallableDataKHR" if stage == "callable" else "RayPayloadKHR"
    payload = module.variable(storage, module.type(FLOAT, 4), {})
    if stage == "callable":
        module.emit("ExecuteCallableKHR", number, payload)
    else:
        address = module.compute("VectorShuffle", module.type(UINT, 2), launch, launch, 1, 2)
        scene_type = module.declare("TypeAccelerationStructureKHR")
        scene = module.compute("ConvertUToAccelerationStructureKHR", scene_type, address)
        point = module.compute("ConvertUToF", module.type(FLOAT, 3), launch)
        near, far = (module.compute("CompositeExtract", module.type(FLOAT), point, axis) for axis in (0, 1))
        module.emit("TraceRayKHR", scene, *[number] * 5, point, near, point, far, payload)
    module.emit("Return")
    return module.finish("ray_generation", {})


class _Partner(Assembler):
    def __init__(self, stage: str, output_vertices: int, keep_constants: bool) -> None:
        super().__init__()
        self._keep_constants = keep_constants
        self._stage = stage
        self._output_vertices = output_vertices
        self._vec4 = self.type(FLOAT, 4)
        # The vertex that this invocation reads and writes, in a stage that has arrays of them.
        self._vertex = self.constant(0)
        if stage in ("tess_control", "mesh"):
            name = "InvocationId" if stage == "tess_control" else "LocalInvocationIndex"
            self._vertex = self.compute("Load", self.type(UINT), self.built_in("Input", self.type(UINT), name))
        if stage.startswith("tess_"):
            self.capabilities.add("Tessellation")
        if stage in ("task", "mesh"):
            self.capabilities.add("MeshShadingEXT")

    def read(self, varyings: Varyings) -> int:
        """Returns the sum of all the inputs."""
        terms = [self._read_slot(slot) for slot in varyings.slots]
        if self._stage.startswith("tess_"):
            for name, length in varyings.built_ins:
                for pointer, width in self._built_in_parts("Input", name, length):
                    terms.append(self._widen(self.compute("Load", self.type(FLOAT, width), pointer), width))
        total = terms[0] if terms else self._widen(self.constant(0.0), 1)
        for term in terms[1:]:
            total = self.compute("FAdd", self._vec4, total, term)
        return total

    def start_mesh(self) -> int:
        """Emits one triangle, and returns a value that differs for each of its vertices."""
        uvec3 = self.type(UINT, 3)
        self.emit("SetMeshOutputsEXT", self.constant(_MESH_VERTICES), self.constant(1))
        place = self.compute("Load", uvec3, self.built_in("Input", uvec3, "GlobalInvocationId"))
        triangles = self.built_in("Output", self.array(uvec3, 1), "PrimitiveTriangleIndicesEXT")
        corners = self.compute("CompositeConstruct", uvec3, *map(self.constant, range(_MESH_VERTICES)))
        self.emit("Store", self.element(triangles, uvec3, [self.constant(0)]), corners)
        numbers = self.compute("CompositeConstruct", self.type(UINT, 4), place, self._vertex)
        return self.compute("ConvertUToF", self._vec4, numbers)

    def write(self, varyings: Varyings, source: int) -> None:
        built_ins = {} if self._stage == "fragment" else {"Position": 0}
        if self._stage in ("vertex", "tess_control"):
            built_ins |= dict(varyings.built_ins)
        if self._stage == "tess_control":
            built_ins |= {"TessLevelOuter": 4, "TessLevelInner": 2}
        for name, length in built_ins.items():
            for pointer, width in self._built_in_parts("Output", name, length):
                self.emit("Store", pointer, self._narrow(source, width))
        for slot in varyings.slots:
            factor = self.constant(slot.location + 2 + slot.component / 4)
            value = self._narrow(self.compute("VectorTimesScalar", self._vec4, source, factor), slot.length)
            if slot.scalar != FLOAT:
                value = self.compute(_FROM_FLOAT[slot.scalar.kind], self.type(slot.scalar, slot.length), value)
            self.emit("Store", self._slot_pointer("Output", slot), value)

    def _read_slot(self, slot: Slot) -> int:
        if self._stage == "fragment" and "PerPrimitiveEXT" not in slot.qualifiers:
            # Only floats can be interpolated, so an integer is read as a flat float. The pipeline never runs.
            if slot.scalar.kind != "float" or slot.scalar.bits == 64:
                slot = slot._replace(scalar=slot.scalar._replace(kind="float"), qualifiers=("Flat",))
            value = self._interpolate(slot)
        else:
            if self._stage == "fragment":
                slot = slot._replace(qualifiers=("Flat", "PerPrimitiveEXT"))
            value = self.compute("Load", self.type(slot.scalar, slot.length), self._slot_pointer("Input", slot))
        if slot.scalar != FLOAT:
            value = self.compute(_TO_FLOAT[slot.scalar.kind], self.type(FLOAT, slot.length), value)
        return self._widen(value, slot.length)

    def _interpolate(self, slot: Slot) -> int:
        """Reads an input so that NIR moves none of our code to the stage before, and perhaps folds no constant.

        NIR replaces loads of an input that is constant or equal to another, but no interpolation. Mesa 22.3 crashes on
        interpolating a component that was never written, though. So a second variable on the same location is loaded,
        which is then undefined. That folds the first line to RARE, and drops the second:

            loaded = gl_FrontFacing ? alias : RARE;
            value = loaded != RARE ? interpolateAtCentroid(varying) : RARE;
        """
        type = self.type(slot.scalar, slot.length)
        alias = self._slot_pointer("Input", slot)
        rare, is_front = self.constant(_RARE_VALUE), self._is_front_facing
        if slot.scalar != FLOAT:
            rare = self.compute("FConvert", self.type(slot.scalar), rare)
        if slot.length > 1:
            rare = self.compute("CompositeConstruct", type, *[rare] * slot.length)
            is_front = self.compute("CompositeConstruct", self.type(BOOL, slot.length), *[is_front] * slot.length)
        loaded = self.compute("Select", type, is_front, self.compute("Load", type, alias), rare)
        if not self._keep_constants:
            return loaded
        self.capabilities.add("InterpolationFunction")
        varying = self._slot_pointer("Input", slot)
        is_written = self.compute("FUnordNotEqual", self.type(BOOL, slot.length), loaded, rare)
        interpolated = self.compute("ExtInst", type, self.glsl, _INTERPOLATE_AT_CENTROID, varying)
        return self.compute("Select", type, is_written, interpolated, rare)

    @cached_property
    def _is_front_facing(self) -> int:
        return self.compute("Load", self.type(BOOL), self.built_in("Input", self.type(BOOL), "FrontFacing"))

    def _widen(self, value: int, length: int) -> int:
        zeros = [self.constant(0.0)] * (4 - length)
        return self.compute("CompositeConstruct", self._vec4, value, *zeros) if zeros else value

    def _narrow(self, value: int, length: int) -> int:
        if length == 1:
            return self.compute("CompositeExtract", self.type(FLOAT), value, 0)
        return self.compute("VectorShuffle", self.type(FLOAT, length), value, value, *range(length))

    def _outer_array(self, storage: str, qualifiers: Sequence[str]) -> tuple[list[int], list[int]]:
        """Returns the length and our index of the array over vertices or primitives. Both are empty without one."""
        if "Patch" in qualifiers:
            return [], []
        match self._stage, storage:
            case "tess_control" | "tess_evaluation", "Input":
                return [_MAX_PATCH_VERTICES], [self._vertex]
            case "mesh", "Output" if "PerPrimitiveEXT" in qualifiers:
                return [1], [self.constant(0)]
            case "tess_control" | "mesh", "Output":
                return [self._output_vertices], [self._vertex]
        return [], []

    def _slot_pointer(self, storage: str, slot: Slot) -> int:
        decorations: dict[str, int | None] = {"Location": slot.location, **dict.fromkeys(slot.qualifiers)}
        if slot.component:
            decorations["Component"] = slot.component
        self.capabilities.update(filter(None, map(_QUALIFIER_CAPABILITIES.get, slot.qualifiers)))
        type = self.type(slot.scalar, slot.length)
        lengths, indices = self._outer_array(storage, slot.qualifiers)
        return self.element(self.variable(storage, self.array(type, *lengths), decorations), type, indices)

    def _built_in_parts(self, storage: str, name: str, length: int) -> list[tuple[int, int]]:
        """Declares a built-in, which is an array if it has a length. Returns each element's pointer and width."""
        if name.endswith("Distance"):
            self.capabilities.add(name)
        elif name == "PointSize" and self._stage != "vertex":
            self.capabilities.add("TessellationPointSize")
        width = 4 if name == "Position" else 1
        type = self.type(FLOAT, width)
        lengths, indices = self._outer_array(storage, ["Patch"] if name.startswith("TessLevel") else [])
        variable = self.built_in(storage, self.array(type, *lengths, *filter(None, [length])), name)
        elements = [[self.constant(index)] for index in range(length)] or [[]]
        return [(self.element(variable, type, [*indices, *element]), width) for element in elements]
