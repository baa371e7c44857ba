"""Decodes a pipeline and all that it refers to. Each entry is JSON that mirrors a Vulkan create-info structure."""

import base64
import json
import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from ..shader import Rejection, Shader
from ..spirv import SpirvModule
from .archive import EMPTY_ARCHIVE, PIPELINE_TAGS, VERSIONS, Key, Tag, make_entry, payload

Json = dict[str, Any]

_DERIVATIVE = 0x4  # A VkPipelineCreateFlagBits.
_CREATE_FLAGS_2 = 1000470005  # The VkStructureType that holds those flags in newer programs.
_SECTIONS = {
    Tag.SAMPLER: "samplers",
    Tag.DESCRIPTOR_SET_LAYOUT: "setLayouts",
    Tag.PIPELINE_LAYOUT: "pipelineLayouts",
    Tag.SHADER_MODULE: "shaderModules",
    Tag.RENDER_PASS: "renderPasses",
    Tag.GRAPHICS_PIPELINE: "graphicsPipelines",
    Tag.COMPUTE_PIPELINE: "computePipelines",
    Tag.RAY_TRACING_PIPELINE: "raytracingPipelines",
}
# By VkShaderStageFlagBits: the name that Fossilize's CSV has for the stage, and SPIR-V's execution models for it.
_STAGES = {
    0x1: ("vertex", (0,)),
    0x2: ("tessellation control", (1,)),
    0x4: ("tessellation evaluation", (2,)),
    0x8: ("geometry", (3,)),
    0x10: ("fragment", (4,)),
    0x20: ("compute", (5,)),
    0x40: ("task", (5267, 5364)),
    0x80: ("mesh", (5268, 5365)),
    0x100: ("raygen", (5313,)),
    0x200: ("any hit", (5315,)),
    0x400: ("closest hit", (5316,)),
    0x800: ("miss", (5317,)),
    0x1000: ("intersection", (5314,)),
    0x2000: ("callable", (5318,)),
}


@dataclass(frozen=True)
class Stage:
    name: str
    variant: str | None  # `#2`, `#3` and so on for a pipeline's later shaders of one stage.
    models: tuple[int, ...]
    entry: str
    spirv: bytes
    constants: Mapping[int, bytes]  # The values of specialisation constants, by ID.

    def specialised(self) -> bytes:
        """Returns the module with this entry point alone, and with the pipeline's values as its defaults."""
        module = SpirvModule(self.spirv)
        module.keep_entry_point(self.entry, self.models)
        module.specialise(self.constants)
        return module.to_bytes()


@dataclass(frozen=True)
class Pipeline:
    """One pipeline with its layouts, samplers, render pass, libraries and modules. A base pipeline is only a hint."""

    key: Key
    state: Json  # As one Fossilize document: `state["setLayouts"][hash]`, `state["applicationInfo"]` and so on.
    modules: Mapping[str, bytes]  # SPIR-V by hash.

    @classmethod
    def of(cls, shader: Shader) -> Self:
        """Reads a shader of the format `pipeline`. Raises a Rejection where an entry is damaged."""
        keys = [key_of_part(name) for name in shader.part_names]
        state: Json = {}
        modules = {}
        for key, entry in zip(keys, shader.read_parts(shader.part_names), strict=True):
            with blaming(key):
                document, binary = parse(key, entry)
                if key.tag == Tag.APPLICATION_INFO:
                    state |= {name: dict(document[name]) for name in ("applicationInfo", "physicalDeviceFeatures")}
                elif key.tag == Tag.SHADER_MODULE:
                    modules[f"{key.hash:016x}"] = _spirv(create_info(key, document), binary)
                else:
                    section = state.setdefault(_section(key, document), {})
                    section[f"{key.hash:016x}"] = create_info(key, document)
        return cls(keys[0], state, modules)

    @property
    def info(self) -> Json:
        """The pipeline's own create-info."""
        return create_info(self.key, self.state)

    def stages(self) -> list[Stage]:
        """Returns the pipeline's own shaders, and then those of its libraries."""
        stages: list[Stage] = []
        counts: Counter[str] = Counter()
        for info in self.state[_SECTIONS[self.key.tag]].values():
            with blaming(self.key):
                for stage in stage_infos(info):
                    name, models = _STAGES.get(stage["stage"], (f"stage {stage['stage']:#x}", ()))
                    counts[name] += 1
                    if not (module := int(stage["module"], 16)):
                        raise Rejection("unsupported", "the archive has only an identifier for a shader, not its code")
                    variant = f"#{counts[name]}" if counts[name] > 1 else None
                    spirv = self.modules[f"{module:016x}"]
                    stages.append(Stage(name, variant, models, str(stage["name"]), spirv, _constants(stage)))
        return stages

    def pack(self) -> bytes:
        modules = {hash: base64.b64encode(spirv).decode() for hash, spirv in self.modules.items()}
        return json.dumps([self.key, self.state, modules]).encode()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        (tag, hash), state, modules = json.loads(data)
        return cls(Key(Tag(tag), hash), state, {name: base64.b64decode(text) for name, text in modules.items()})


def own_archive(shader: Shader) -> bytes:
    """Returns an archive of one pipeline and all that it refers to. No pipeline in it derives from another."""
    entries = []
    for name, entry in zip(shader.part_names, shader.read_parts(shader.part_names), strict=True):
        if (key := key_of_part(name)).tag not in PIPELINE_TAGS:
            entries.append(entry)
            continue
        with blaming(key):
            document, _ = parse(key, entry)
            info = document[_SECTIONS[key.tag]][f"{key.hash:016x}"]
            info |= {"basePipelineHandle": "0" * 16, "basePipelineIndex": -1}
            for holder in (info, *(each for each in info.get("pNext", ()) if each["sType"] == _CREATE_FLAGS_2)):
                holder["flags"] &= ~_DERIVATIVE
        entries.append(make_entry(key, json.dumps(document).encode()))
    return EMPTY_ARCHIVE + b"".join(entries)


def key_of_part(name: str) -> Key:
    return Key(Tag(int(name[:2], 16)), int(name[2:18], 16))


@contextmanager
def blaming(key: Key) -> Iterator[None]:
    """Turns the errors of reading JSON of the wrong shape into a Rejection."""
    try:
        yield
    except KeyError as error:
        raise key.damaged(f"it lacks {error}") from None
    except (TypeError, ValueError, AttributeError, IndexError, RecursionError, struct.error):
        raise key.damaged("it is not the JSON that Fossilize writes") from None


def parse(key: Key, entry: bytes) -> tuple[Json, bytes]:
    """Returns an entry's JSON, and the binary data that follows it."""
    text, _, binary = payload(key, entry).partition(b"\0")
    document = json.loads(text.decode(errors="replace"))
    if (version := int(document["version"])) not in VERSIONS:
        raise Rejection("unsupported", f"version {version} of Fossilize's format is not supported")
    return document, binary


def create_info(key: Key, document: Json) -> Json:
    return dict(document[_section(key, document)][f"{key.hash:016x}"])


def stage_infos(info: Json) -> list[Json]:
    return [info["stage"]] if "stage" in info else list(info.get("stages", ()))


def references(key: Key, info: Json) -> list[Key]:
    """Returns the keys of the entries that a create-info names."""
    named: list[tuple[Tag, str]] = []
    if key.tag == Tag.DESCRIPTOR_SET_LAYOUT:
        bindings = info.get("bindings", ())
        named += [(Tag.SAMPLER, hash) for binding in bindings for hash in binding.get("immutableSamplers", ())]
    elif key.tag == Tag.PIPELINE_LAYOUT:
        named += [(Tag.DESCRIPTOR_SET_LAYOUT, hash) for hash in info.get("setLayouts", ())]
    elif key.tag in PIPELINE_TAGS:
        named += [(Tag.SHADER_MODULE, stage["module"]) for stage in stage_infos(info)]
        named += [(Tag.PIPELINE_LAYOUT, info.get("layout", "0")), (Tag.RENDER_PASS, info.get("renderPass", "0"))]
        for holder in (info.get("libraryInfo", {}), *info.get("pNext", ())):
            named += [(key.tag, hash) for hash in holder.get("libraries", ())]
    return [Key(tag, int(hash, 16)) for tag, hash in named if int(hash, 16)]


def _section(key: Key, document: Json) -> str:
    is_second_version = key.tag == Tag.RENDER_PASS and f"{key.hash:016x}" in document.get("renderPasses2", ())
    return "renderPasses2" if is_second_version else _SECTIONS[key.tag]


def _spirv(info: Json, binary: bytes) -> bytes:
    """Returns a module's code, which is either base64 or a varint for each word: seven bits a byte, lowest first."""
    if "varintOffset" not in info:
        return base64.b64decode(info["code"])[: info["codeSize"]]
    words = []
    word = shift = 0
    for byte in binary[info["varintOffset"] :][: info["varintSize"]]:
        word |= (byte & 0x7F) << shift
        if byte < 0x80:
            words.append(word)
            word = shift = 0
        elif (shift := shift + 7) >= 32:
            raise ValueError
    return struct.pack(f"<{info['codeSize'] // 4}I", *words)


def _constants(stage: Json) -> dict[int, bytes]:
    info = stage.get("specializationInfo", {})
    data = base64.b64decode(info.get("data", ""))
    return {
        int(entry["constantID"]): struct.unpack_from(f"{entry['size']}s", data, entry["offset"])[0]
        for entry in info.get("mapEntries", ())
    }
