"""Makes a pipeline for shaders that come with none, in the form in which Fossilize records one."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import vulkan as vk

from ...compiler.errors import UnsupportedError
from ...corpus.fossilize import Pipeline
from ...corpus.fossilize.archive import Key, Tag
from . import partners
from .assembler import ENTRY
from .device import Device
from .layouts import Layout
from .reflection import EntryPoint, Interface, Mode, Reflection, Slot, Varyings
from .replay import PIPELINE_KINDS
from .stages import RAY_STAGES, STAGES
from .structures import structure_types

_PUSH_CONSTANT_BYTES = 256
_ATTRIBUTE_BYTES = 16
_ATTRIBUTES = 32
_MAX_COLOUR_ATTACHMENTS = 8
_MAX_PATCH_VERTICES = 32
_FORMAT_KINDS = {"float": "SFLOAT", "int": "SINT", "uint": "UINT"}
_HASH = 1  # Of the pipeline and of its layout.
_UNUSED = 0xFFFFFFFF
# The parts of a graphics pipeline that a library holds, with all the state that is compiled into its shaders.
_BEFORE_RASTERISING, _MESH_SHADING, _AFTER_RASTERISING = 0b0011, 0b0010, 0b1100

_DOMAIN_VERTICES = {Mode.TRIANGLES: 3, Mode.QUADS: 4, Mode.ISOLINES: 2}
# One of the two tessellation stages must declare a mode of each group. A partner declares the first.
_TESSELLATION_CHOICES = (
    tuple(_DOMAIN_VERTICES),
    (Mode.SPACING_EQUAL, Mode.SPACING_FRACTIONAL_EVEN, Mode.SPACING_FRACTIONAL_ODD),
    (Mode.VERTEX_ORDER_CW, Mode.VERTEX_ORDER_CCW),
)
_GEOMETRY_TOPOLOGIES = {
    Mode.INPUT_POINTS: vk.VK_PRIMITIVE_TOPOLOGY_POINT_LIST,
    Mode.INPUT_LINES: vk.VK_PRIMITIVE_TOPOLOGY_LINE_LIST,
    Mode.INPUT_LINES_ADJACENCY: vk.VK_PRIMITIVE_TOPOLOGY_LINE_LIST_WITH_ADJACENCY,
    Mode.INPUT_TRIANGLES_ADJACENCY: vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST_WITH_ADJACENCY,
}
# Where a hit group names each stage.
_HIT_GROUP_KEYS = {"closest_hit": "closestHitShader", "any_hit": "anyHitShader", "intersection": "intersectionShader"}


class Subject(NamedTuple):
    """An entry point to measure."""

    module: Reflection
    entry: EntryPoint


class Linking(Enum):
    """How a fragment shader meets the stages before it, where one side is only a partner."""

    PLAIN = auto()
    KEEPING_CONSTANTS = auto()  # The partner reads each varying in a way that older NIR does not fold.
    NONE = auto()  # The subjects form a pipeline library. Newer NIR folds all varyings, and moves code between stages.


def standalone_pipeline(device: Device, subjects: Sequence[Subject], linking: Linking) -> Pipeline:
    """Takes one entry point, or several of one graphics pipeline."""
    for module, _ in subjects:
        device.offer.check_module(module.spirv)
    interfaces = {entry.stage: module.interface(entry) for module, entry in subjects}
    resources = [resource for interface in interfaces.values() for resource in interface.resources]
    layout = Layout(resources, "mutableDescriptorType" in device.offer)
    shaders = {
        entry.stage: (module.with_decorations("Binding", layout.add(interfaces[entry.stage].resources)), entry.name)
        for module, entry in subjects
    }

    first = subjects[0].entry.stage
    if first == "compute":
        limits, needs = device.limits, interfaces[first]
        device.offer.check_limit(needs.lanes, limits.maxComputeWorkGroupInvocations, "invocations in a workgroup")
        device.offer.check_limit(needs.shared_bytes, limits.maxComputeSharedMemorySize, "bytes of shared memory")
        tag, added, state = Tag.COMPUTE_PIPELINE, {}, {}
    elif first in RAY_STAGES:
        tag, added = Tag.RAY_TRACING_PIPELINE, partners.ray_partners(first)
        state = _ray_tracing_state([first, *added])
    else:
        added = graphics_partners(interfaces, keep_constants=linking is Linking.KEEPING_CONSTANTS)
        tag, state = Tag.GRAPHICS_PIPELINE, _graphics_state(interfaces)
        if linking is Linking.NONE and "fragment" not in interfaces:
            del added["fragment"]
            state = _as_library(state, _BEFORE_RASTERISING if "vertex" in shaders | added else _MESH_SHADING)
        elif linking is Linking.NONE and len(interfaces) == 1:
            added, state = {}, _as_library(state, _AFTER_RASTERISING)
    shaders |= {stage: (spirv, ENTRY) for stage, spirv in added.items()}

    stage_bits = sum(STAGES[stage].bit for stage in shaders)
    stages = [
        {"stage": STAGES[stage].bit, "module": _handle(STAGES[stage].bit), "name": name}
        for stage, (_, name) in shaders.items()
    ]
    sets = {_handle(number): each for number, each in enumerate(layout.set_layouts(stage_bits), 1)}
    constants = {"stageFlags": stage_bits, "size": min(_PUSH_CONSTANT_BYTES, device.limits.maxPushConstantsSize)}
    info = {"layout": _handle(_HASH), **state, **({"stage": stages[0]} if first == "compute" else {"stages": stages})}
    document = {
        "setLayouts": sets,
        "pipelineLayouts": {_handle(_HASH): {"setLayouts": list(sets), "pushConstantRanges": [constants]}},
        PIPELINE_KINDS[tag][0]: {_handle(_HASH): info},
    }
    modules = {_handle(STAGES[stage].bit): spirv for stage, (spirv, _) in shaders.items()}
    return Pipeline(Key(tag, _HASH), document, modules)


def _handle(number: int) -> str:
    return f"{number:016x}"


def _as_library(state: dict[str, Any], parts: int) -> dict[str, Any]:
    library = {"sType": structure_types()["VkGraphicsPipelineLibraryCreateInfoEXT"], "flags": parts}
    return state | {"flags": vk.VK_PIPELINE_CREATE_LIBRARY_BIT_KHR, "pNext": [*state["pNext"], library]}


def _ray_tracing_state(stages: Sequence[str]) -> dict[str, Any]:
    """Returns a group for each stage."""
    unused = dict.fromkeys(("generalShader", *_HIT_GROUP_KEYS.values()), _UNUSED)
    groups = []
    for index, stage in enumerate(stages):
        type = vk.VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR
        if stage == "intersection":
            type = vk.VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR
        elif stage in _HIT_GROUP_KEYS:
            type = vk.VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR
        groups.append(unused | {"type": type, _HIT_GROUP_KEYS.get(stage, "generalShader"): index})
    return {"groups": groups, "maxPipelineRayRecursionDepth": 2}  # A hit shader may trace a ray too.


def _graphics_stages(interfaces: Mapping[str, Interface]) -> list[str]:
    """Returns the stages of the smallest pipeline that can hold these."""
    takes = (slot.qualifiers for interface in interfaces.values() for slot in interface.inputs.slots)
    if "task" in interfaces or any(interface.has_task_payload for interface in interfaces.values()):
        return ["task", "mesh", "fragment"]
    if "mesh" in interfaces or any("PerPrimitiveEXT" in qualifiers for qualifiers in takes):
        return ["mesh", "fragment"]
    tessellation = ["tess_control", "tess_evaluation"]
    return [
        "vertex",
        *(tessellation if interfaces.keys() & tessellation else []),
        *(["geometry"] if "geometry" in interfaces else []),
        "fragment",
    ]


def graphics_partners(interfaces: Mapping[str, Interface], keep_constants: bool = True) -> dict[str, bytes]:
    stages = _graphics_stages(interfaces)
    modes = _missing_tessellation_modes(interfaces) if "tess_control" in stages else ()
    added = {}
    for before, stage, after in zip(["", *stages], stages, [*stages[1:], ""], strict=False):
        if stage not in interfaces:
            reads = interfaces[before].outputs if before in interfaces else partners.OWN_VARYINGS
            writes = interfaces[after].inputs if after in interfaces else partners.OWN_VARYINGS
            added[stage] = partners.graphics_partner(stage, reads, writes, modes, keep_constants)
    return added


def _tessellation_modes(interfaces: Mapping[str, Interface]) -> dict[int, tuple[int, ...]]:
    declared = [interfaces[stage].modes for stage in ("tess_evaluation", "tess_control") if stage in interfaces]
    return {mode: operands for modes in declared for mode, operands in modes.items()}


def _missing_tessellation_modes(interfaces: Mapping[str, Interface]) -> partners.Modes:
    declared = _tessellation_modes(interfaces)
    missing = [(choices[0], ()) for choices in _TESSELLATION_CHOICES if not declared.keys() & choices]
    return (*missing, (Mode.OUTPUT_VERTICES, (_patch_vertices(interfaces, "tess_evaluation"),)))


def _patch_vertices(interfaces: Mapping[str, Interface], stage: str) -> int:
    """Returns the size of the patch that a tessellation stage takes. GLSL leaves it open, as the largest there is."""
    modes = _tessellation_modes(interfaces)
    declared = interfaces[stage].input_vertices if stage in interfaces else None
    if declared and declared < _MAX_PATCH_VERTICES and (stage == "tess_control" or Mode.OUTPUT_VERTICES not in modes):
        return declared
    by_domain = next((count for mode, count in _DOMAIN_VERTICES.items() if mode in modes), 3)
    return next(iter(modes.get(Mode.OUTPUT_VERTICES, ())), by_domain)


def _graphics_state(interfaces: Mapping[str, Interface]) -> dict[str, Any]:
    """Returns the plainest state: one sample, no blending."""
    formats = _colour_formats(interfaces["fragment"].outputs if "fragment" in interfaces else partners.OWN_VARYINGS)
    rendering = {"colorAttachmentFormats": formats, "depthAttachmentFormat": vk.VK_FORMAT_D32_SFLOAT}
    state: dict[str, Any] = {
        "pNext": [{"sType": structure_types()["VkPipelineRenderingCreateInfo"], **rendering}],
        "viewportState": {"viewportCount": 1, "scissorCount": 1},
        "rasterizationState": {"lineWidth": 1.0},
        "multisampleState": {"rasterizationSamples": vk.VK_SAMPLE_COUNT_1_BIT},
        "depthStencilState": {},
        "colorBlendState": {"attachments": [{"colorWriteMask": 0b1111} for _ in formats]},
        "dynamicState": {"dynamicState": [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]},
    }
    stages = _graphics_stages(interfaces)
    if "vertex" in stages:
        attributes = interfaces["vertex"].inputs if "vertex" in interfaces else partners.OWN_VARYINGS
        state["vertexInputState"] = _vertex_input(attributes)
        state["inputAssemblyState"] = {"topology": _topology(interfaces)}
    if "tess_control" in stages:
        state["inputAssemblyState"] = {"topology": vk.VK_PRIMITIVE_TOPOLOGY_PATCH_LIST}
        state["tessellationState"] = {"patchControlPoints": _patch_vertices(interfaces, "tess_control")}
    return state


def _topology(interfaces: Mapping[str, Interface]) -> int:
    modes = interfaces["geometry"].modes if "geometry" in interfaces else {}
    found = (topology for mode, topology in _GEOMETRY_TOPOLOGIES.items() if mode in modes)
    return int(next(found, vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST))


def _format(slot: Slot) -> int:
    """Returns four channels of 32 bits, or as many of 64 as the slot has, so that the shader converts nothing."""
    is_wide = slot.scalar.bits == 64
    channels = "RGBA"[: slot.component // 2 + slot.length] if is_wide else "RGBA"
    layout = "".join(f"{channel}{64 if is_wide else 32}" for channel in channels)
    return int(getattr(vk, f"VK_FORMAT_{layout}_{_FORMAT_KINDS[slot.scalar.kind]}"))


def _vertex_input(attributes: Varyings) -> dict[str, Any]:
    formats = {slot.location: _format(slot) for slot in attributes.slots}
    return {
        "bindings": [{"stride": _ATTRIBUTES * _ATTRIBUTE_BYTES}],
        "attributes": [
            {"location": location, "format": format, "offset": location * _ATTRIBUTE_BYTES}
            for location, format in formats.items()
        ],
    }


def _colour_formats(colours: Varyings) -> list[int]:
    formats = {slot.location: _format(slot) for slot in colours.slots}
    count = max(formats, default=0) + 1
    if count > _MAX_COLOUR_ATTACHMENTS:
        raise UnsupportedError(
            f"there are only {_MAX_COLOUR_ATTACHMENTS} colour attachments, and an output needs {count}"
        )
    return [formats.get(location, _format(partners.OWN_SLOT)) for location in range(count)]
