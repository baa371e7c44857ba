"""A Vulkan device that only creates pipelines, and reads back their statistics and text.

It loads the driver into this process, which a bad shader can then crash. Only the child imports it.
"""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import vulkan as vk

from ...compiler.errors import CompileError
from . import partners
from .reflection import Descriptor, Interface, Slot

_STAGE_BITS = {
    "vertex": vk.VK_SHADER_STAGE_VERTEX_BIT,
    "fragment": vk.VK_SHADER_STAGE_FRAGMENT_BIT,
    "compute": vk.VK_SHADER_STAGE_COMPUTE_BIT,
}
_ALL_STAGES = sum(_STAGE_BITS.values())
_PUSH_CONSTANT_BYTES = 256
_ATTRIBUTE_BYTES = 16
_ATTRIBUTES = 32
_COLOUR_ATTACHMENTS = 8
_FORMAT_KINDS = {"float": "SFLOAT", "int": "SINT", "uint": "UINT"}
_STATISTIC_FIELDS = ("b32", "i64", "u64", "f64")  # By VkPipelineExecutableStatisticFormatKHR.


class NoDeviceError(Exception):
    pass


class Executable(NamedTuple):
    statistics: dict[str, float]
    texts: dict[str, str]
    seconds: float


class Device:
    def __init__(self, family: str) -> None:
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        try:
            instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
            found = {_name(physical): physical for physical in vk.vkEnumeratePhysicalDevices(instance)}
        except vk.VkError as error:
            raise NoDeviceError(f"the driver offers no device ({type(error).__name__})") from None
        # A driver that ignores the request would otherwise compile for this machine's own GPU.
        physical = next((each for name, each in found.items() if re.search(rf"RADV {family.upper()}\b", name)), None)
        if physical is None:
            raise NoDeviceError(f"the driver offers {', '.join(found) or 'no device'}, and not {family}")

        driver = vk.VkPhysicalDeviceDriverProperties()
        vk.vkGetPhysicalDeviceProperties2(physical, vk.VkPhysicalDeviceProperties2(pNext=driver))
        self.version: str = vk.ffi.string(driver.driverInfo).decode()

        features = vk.VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR(
            pipelineExecutableInfo=True, pNext=vk.VkPhysicalDeviceDynamicRenderingFeatures(dynamicRendering=True)
        )
        creation = vk.VkDeviceCreateInfo(
            pNext=features,
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(pQueuePriorities=[1.0])],
            ppEnabledExtensionNames=["VK_KHR_pipeline_executable_properties"],
        )
        self._device = vk.vkCreateDevice(physical, creation, None)

    def compile(self, spirv: bytes, entry: str, interface: Interface, with_texts: bool) -> Executable:
        flags = vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
        if with_texts:
            flags |= vk.VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR
        with ExitStack() as objects:
            try:
                layout = self._layout(objects, interface.descriptors)
                # These must outlive the call: the binding frees a structure's strings though an array has copied it.
                stages = [self._stage(objects, interface.stage, spirv, entry)]
                if interface.stage == "compute":
                    creation = vk.VkComputePipelineCreateInfo(flags=flags, layout=layout, stage=stages[0])
                    create = vk.vkCreateComputePipelines
                else:
                    partner = partners.partner_for(interface)
                    stages.append(self._stage(objects, partner.stage, partner.spirv, partners.ENTRY))
                    creation = _graphics(partner, flags=flags, layout=layout, pStages=stages)
                    create = vk.vkCreateGraphicsPipelines
                start = time.process_time()
                pipeline = create(self._device, None, 1, [creation], None)[0]
                seconds = time.process_time() - start
            except vk.VkError as error:
                raise CompileError(f"the driver refused the pipeline ({type(error).__name__})") from None
            objects.callback(vk.vkDestroyPipeline, self._device, pipeline, None)
            which = self._executable(pipeline, interface.stage)
            return Executable(self._statistics(which), self._texts(which) if with_texts else {}, seconds)

    def _create(self, objects: ExitStack, kind: str, **fields: Any) -> Any:
        handle = getattr(vk, f"vkCreate{kind}")(self._device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)
        objects.callback(getattr(vk, f"vkDestroy{kind}"), self._device, handle, None)
        return handle

    def _layout(self, objects: ExitStack, descriptors: Mapping[tuple[int, int], Descriptor]) -> Any:
        sets: list[list[Any]] = [[] for _ in range(max((number for number, _ in descriptors), default=-1) + 1)]
        for (number, binding), (type, length) in descriptors.items():
            sets[number].append(vk.VkDescriptorSetLayoutBinding(binding, type, length, _ALL_STAGES))
        layouts = [self._create(objects, "DescriptorSetLayout", pBindings=bindings or None) for bindings in sets]
        constants = vk.VkPushConstantRange(stageFlags=_ALL_STAGES, size=_PUSH_CONSTANT_BYTES)
        return self._create(objects, "PipelineLayout", pSetLayouts=layouts or None, pPushConstantRanges=[constants])

    def _stage(self, objects: ExitStack, stage: str, spirv: bytes, entry: str) -> Any:
        module = self._create(objects, "ShaderModule", codeSize=len(spirv), pCode=spirv)
        return vk.VkPipelineShaderStageCreateInfo(stage=_STAGE_BITS[stage], module=module, pName=entry)

    def _executable(self, pipeline: Any, stage: str) -> Any:
        executables, _ = self._list("Properties", vk.VkPipelineInfoKHR(pipeline=pipeline))
        index = next((index for index, each in enumerate(executables) if each.stages & _STAGE_BITS[stage]), None)
        if index is None:
            raise CompileError(f"the driver made no code for the {stage} stage")
        return vk.VkPipelineExecutableInfoKHR(pipeline=pipeline, executableIndex=index)

    def _statistics(self, which: Any) -> dict[str, float]:
        statistics, _ = self._list("Statistics", which)
        return {_text(each.name): getattr(each.value, _STATISTIC_FIELDS[each.format]) for each in statistics}

    def _texts(self, which: Any) -> dict[str, str]:
        representations, fill_again = self._list("InternalRepresentations", which)
        buffers = [vk.ffi.new("char[]", each.dataSize + 1) for each in representations]
        for representation, buffer in zip(representations, buffers, strict=True):
            representation.pData = buffer
        fill_again()
        return {_text(each.name): _text(buffer) for each, buffer in zip(representations, buffers, strict=True)}

    def _list(self, what: str, subject: Any) -> tuple[Any, Callable[[], object]]:
        """Calls vkGetPipelineExecutable<what>KHR. The binding's own wrappers leave each item's sType unset."""
        name = f"vkGetPipelineExecutable{what}KHR"
        function = vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetDeviceProcAddr(self._device, name.encode()))
        item_type = vk.ffi.typeof(function).args[-1].item.cname.removeprefix("struct ")
        count = vk.ffi.new("uint32_t *")
        function(self._device, vk.ffi.addressof(subject), count, vk.ffi.NULL)
        items = vk.ffi.new(f"{item_type}[]", [{"sType": getattr(vk, item_type)().sType}] * count[0])

        def fill() -> object:
            return function(self._device, vk.ffi.addressof(subject), count, items)

        fill()
        return items, fill


def _name(physical: Any) -> str:
    return str(vk.vkGetPhysicalDeviceProperties(physical).deviceName)


def _text(characters: Any) -> str:
    return bytes(vk.ffi.string(characters)).decode(errors="replace")


def _graphics(partner: partners.Partner, **fields: Any) -> Any:
    """Makes a graphics pipeline with the plainest state: one sample, no blending."""
    formats = _colour_formats(partner.colours)
    rendering = vk.VkPipelineRenderingCreateInfo(
        pColorAttachmentFormats=formats, depthAttachmentFormat=vk.VK_FORMAT_D32_SFLOAT
    )
    blending = [vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b1111) for _ in formats]
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    return vk.VkGraphicsPipelineCreateInfo(
        pNext=rendering,
        pVertexInputState=_vertex_input(partner.attributes),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1.0),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT),
        pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=blending),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
        **fields,
    )


def _format(slot: Slot) -> int:
    """Returns four channels of 32 bits, or as many of 64 as the slot has, so that the shader converts nothing."""
    is_wide = slot.scalar.bits == 64
    channels = "RGBA"[: slot.component // 2 + slot.length] if is_wide else "RGBA"
    layout = "".join(f"{channel}{64 if is_wide else 32}" for channel in channels)
    return int(getattr(vk, f"VK_FORMAT_{layout}_{_FORMAT_KINDS[slot.scalar.kind]}"))


def _vertex_input(slots: Sequence[Slot]) -> Any:
    formats = {slot.location: _format(slot) for slot in slots}
    attributes = [
        vk.VkVertexInputAttributeDescription(location=location, format=format, offset=location * _ATTRIBUTE_BYTES)
        for location, format in formats.items()
    ]
    return vk.VkPipelineVertexInputStateCreateInfo(
        pVertexBindingDescriptions=[vk.VkVertexInputBindingDescription(stride=_ATTRIBUTES * _ATTRIBUTE_BYTES)],
        pVertexAttributeDescriptions=attributes or None,
    )


def _colour_formats(slots: Sequence[Slot]) -> list[int]:
    formats = {slot.location: _format(slot) for slot in slots}
    count = max(formats, default=0) + 1
    if count > _COLOUR_ATTACHMENTS:
        raise CompileError(f"there are only {_COLOUR_ATTACHMENTS} colour attachments, and an output needs {count}")
    return [formats.get(location, _format(partners.OWN_SLOT)) for location in range(count)]
