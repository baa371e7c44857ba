"""Creates a recorded pipeline on a device, with its layouts, samplers, render pass, modules and libraries."""

import time
from contextlib import ExitStack
from typing import Any, NamedTuple

import vulkan as vk

from ...compiler.errors import CompileError, UnsupportedError
from ...corpus.fossilize import Pipeline
from ...corpus.fossilize.archive import Tag
from .device import Device, Executable
from .structures import Builder, Json, ffi, structure_types

# Each kind's section in Fossilize's JSON, its create-info, its function, and that function's null arguments.
PIPELINE_KINDS = {
    Tag.GRAPHICS_PIPELINE: ("graphicsPipelines", "VkGraphicsPipelineCreateInfo", "vkCreateGraphicsPipelines", 1),
    Tag.COMPUTE_PIPELINE: ("computePipelines", "VkComputePipelineCreateInfo", "vkCreateComputePipelines", 1),
    Tag.RAY_TRACING_PIPELINE: (
        "raytracingPipelines",
        "VkRayTracingPipelineCreateInfoKHR",
        "vkCreateRayTracingPipelinesKHR",
        2,
    ),
}
_SECTIONS = {
    "Sampler": "samplers",
    "DescriptorSetLayout": "setLayouts",
    "PipelineLayout": "pipelineLayouts",
    "RenderPass": "renderPasses",
}
# DERIVATIVE is only a hint. FAIL_ON_PIPELINE_COMPILE_REQUIRED and EARLY_RETURN_ON_FAILURE would stop the compile.
_DROPPED_FLAGS = 0x4 | 0x100 | 0x200
_DESCRIPTOR_BUFFER_FLAG = 0x20000000


class Compiled(NamedTuple):
    executables: list[Executable]
    seconds: float


def replay(device: Device, pipeline: Pipeline, with_texts: bool) -> Compiled:
    """Raises CompileError where the device lacks something, or the driver refuses."""
    flags = vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
    if with_texts:
        flags |= vk.VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR
    with ExitStack() as cleanup:
        objects = _Objects(device, pipeline, flags, cleanup)
        handle = objects.handle_for("Pipeline", f"{pipeline.key.hash:016x}")
        return Compiled(list(device.executables(handle, with_texts)), objects.seconds)


class _Objects:
    """Creates each object when a structure first names it."""

    def __init__(self, device: Device, pipeline: Pipeline, capture_flags: int, cleanup: ExitStack) -> None:
        self.seconds = 0.0
        self._device = device
        self._pipeline = pipeline
        self._capture_flags = capture_flags
        self._cleanup = cleanup
        self._builder = Builder(device.offer, self.handle_for)
        self._handles: dict[tuple[str, str], Any] = {}

    def handle_for(self, type: str, hash: str) -> Any:
        hash = f"{int(hash, 16):016x}"
        if (type, hash) not in self._handles:
            self._handles[type, hash] = self._create_recorded(type, hash)
        return self._handles[type, hash]

    def _create_recorded(self, type: str, hash: str) -> Any:
        state = self._pipeline.state
        match type:
            case "Pipeline":
                return self._create_pipeline(hash)
            case "ShaderModule":
                spirv = self._pipeline.modules[hash]
                self._device.offer.check_module(spirv)
                return self._create(type, {"code": spirv})
            case "RenderPass" if hash in state.get("renderPasses2", ()):
                return self._create(type, state["renderPasses2"][hash], version="2")
        info = state[_SECTIONS[type]][hash]
        if type == "Sampler":
            info = {**info, "pNext": [self._with_conversion(link) for link in info.get("pNext", ())]}
        return self._create(type, info)

    def _with_conversion(self, link: Json) -> Json:
        """Fossilize chains the create-info of a YCbCr conversion to a sampler, in place of its handle."""
        types = structure_types()
        if link["sType"] != types["VkSamplerYcbcrConversionCreateInfo"]:
            return link
        conversion = self._create("SamplerYcbcrConversion", link)
        return {"sType": types["VkSamplerYcbcrConversionInfo"], "conversion": conversion}

    def _create(self, type: str, info: Json, version: str = "") -> Any:
        creation = self._builder.build(f"Vk{type}CreateInfo{version}", info)
        return self._call(f"vkCreate{type}{version}", type, creation)

    def _create_pipeline(self, hash: str) -> Any:
        section, structure, function, null_arguments = PIPELINE_KINDS[self._pipeline.key.tag]
        if self._pipeline.key.tag == Tag.RAY_TRACING_PIPELINE:
            self._device.offer.require(["VK_KHR_ray_tracing_pipeline"], "a ray-tracing pipeline")
        info = self._with_our_flags(self._pipeline.state[section][hash])
        creation = self._builder.build(structure, info | {"basePipelineHandle": "0", "basePipelineIndex": -1})
        start = time.process_time()
        handle = self._call(function, "Pipeline", *[ffi.NULL] * null_arguments, 1, creation)
        self.seconds += time.process_time() - start
        return handle

    def _with_our_flags(self, info: Json) -> dict[str, Any]:
        """Asks for statistics. Chained 64-bit flags override the others, and stay chained only if they need to be."""
        wide_type = structure_types()["VkPipelineCreateFlags2CreateInfoKHR"]
        links = [link for link in info.get("pNext", ()) if link["sType"] != wide_type]
        recorded = next((link for link in info.get("pNext", ()) if link["sType"] == wide_type), info).get("flags", 0)
        flags = recorded & ~_DROPPED_FLAGS | self._capture_flags
        if flags & _DESCRIPTOR_BUFFER_FLAG:
            self._device.offer.require(["VK_EXT_descriptor_buffer"], "the pipeline")
        if flags >> 32:
            links.append({"sType": wide_type, "flags": flags})
        return {**info, "flags": flags & 0xFFFFFFFF, "pNext": links}

    def _call(self, function: str, type: str, *arguments: Any) -> Any:
        handle = ffi.new(f"Vk{type} *")
        self._device.reports.clear()
        result = self._device.function(function)(self._device.handle, *arguments, ffi.NULL, handle)
        if result != vk.VK_SUCCESS:
            error = UnsupportedError if result == vk.VK_ERROR_FEATURE_NOT_PRESENT else CompileError
            refusal = f"the driver refused the pipeline ({ffi.string(ffi.cast('VkResult', result))} from {function})"
            raise error(": ".join([refusal, *self._device.reports[:1]]))
        self._cleanup.callback(self._device.function(f"vkDestroy{type}"), self._device.handle, handle[0], ffi.NULL)
        return handle[0]
