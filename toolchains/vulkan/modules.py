"""Turns shaders into what the child compiles: `spirv`, a recorded `pipeline`, or a `.shader_test`'s `linked` stages."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, tee

from ...corpus import Rejection, Shader
from ...corpus.fossilize import Pipeline
from ...corpus.glsl import GlslSource
from ...corpus.shader_test import split_stages
from ..children import Message
from ..convert import Converter, Module
from .kinds import VulkanKind
from .linking import placed_inputs
from .stages import STAGES

_NOT_CONVERTED = ("llvm", "bitcode", "ir", "pipeline")
_SEPARATE_SHADERS = re.compile(r"^[ \t]*SSO ENABLED\b", re.M)


def modules_for_driver(
    kind: VulkanKind, converter: Converter, shaders: Iterable[Shader]
) -> Iterator[tuple[Shader, list[Module]]]:
    other_kind = Rejection("unsupported", f"the {kind.name} toolchain reads only SPIR-V, GLSL and Fossilize archives")
    originals, copies = tee(shaders)
    converted = converter.convert(
        Shader.rejected(shader.name, shader.app, other_kind) if shader.format in _NOT_CONVERTED else shader
        for shader in copies
    )
    for shader, (_, modules) in zip(originals, converted, strict=True):
        if shader.format == "pipeline":
            modules = [_recorded(shader)]
        elif shader.format == "shader_test":
            sets = groupby(modules, lambda module: module.values)
            modules = [module for _, stages in sets for module in _linked(shader, list(stages))]
        yield shader, modules


def program_names(module: Module) -> list[Message]:
    """Returns the name of each stage in a module, for where the driver gives none."""
    match module.format:
        case "pipeline":
            return [{"stage": stage.name, "variant": stage.variant} for stage in Pipeline.unpack(module.data).stages()]
        case "linked":
            return [{"entry": "main", "stage": stage["stage"]} for stage in json.loads(module.data)]
        case _:
            return [{}]


def _recorded(shader: Shader) -> Module:
    try:
        pipeline = Pipeline.of(shader)
        if not pipeline.stages():
            raise Rejection("unsupported", "the pipeline has no shaders")
    except Rejection as rejection:
        return Module(rejection=rejection)
    return Module("pipeline", pipeline.pack())


def _linked(shader: Shader, modules: list[Module]) -> list[Module]:
    """Joins the graphics stages into one module. Where one does not convert, the others are measured alone."""
    graphics = [module for module in modules if module.stage != "compute"]
    text = shader.data.decode()
    if len(graphics) < 2 or any(module.rejection for module in graphics) or _SEPARATE_SHADERS.search(text):
        return modules
    sources = split_stages(text)
    stages = [
        {"stage": stage, "spirv": base64.b64encode(module.data).decode(), "placed": placed_inputs(source.texts[0])}
        for stage in STAGES
        for module in graphics
        if module.stage == stage and isinstance(source := sources[stage], GlslSource)
    ]
    joined = Module("linked", json.dumps(stages).encode(), variant=graphics[0].variant)
    return [joined, *(module for module in modules if module.stage == "compute")]
