"""A Vulkan device that only creates pipelines, and reads back their statistics and text.

It loads the driver into this process, which a bad shader can then crash. Only the child imports it.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import vulkan as vk

from ..mesa.serving import NoDeviceError
from .kinds import VulkanKind
from .requirements import Offer, extensions_for, shader_features
from .structures import Json, ffi, structure_types

_STATISTIC_FIELDS = ("b32", "i64", "u64", "f64")  # By VkPipelineExecutableStatisticFormatKHR.
# These features change the code, so they are enabled only where an archive says that its application did so.
_ONLY_ON_REQUEST = re.compile(
    r".*[rR]obust.*|nullDescriptor|.*ShadingRate.*|meshShaderQueries|multiviewMeshShader|primitivesGeneratedQuery.*"
    r"|.*2DViewOf3D|descriptorBuffer.*|shaderObject|smoothLines"
)
_CORE_FEATURES = re.compile(r"struct VkPhysicalDevice(?:Vulkan\d+)?Features")
_PLACE_IN_SOURCE = re.compile(r"In file |\d+ bytes into|in SPIR-V source")


class _Feature(NamedTuple):
    name: str
    structure: Any
    structure_type: int


class Executable(NamedTuple):
    name: str
    stage_bits: int
    statistics: dict[str, float]
    texts: dict[str, str]


class Device:
    """`application` is Fossilize's record of the application's name and features, and may be empty."""

    def __init__(self, kind: VulkanKind, target: str, application: Json) -> None:
        self.reports: list[str] = []
        self._callback = ffi.callback("PFN_vkDebugReportCallbackEXT", self._report)
        try:
            self._instance = _create_instance(application.get("applicationInfo", {}), self._callback)
            found = {_properties(each).deviceName: each for each in vk.vkEnumeratePhysicalDevices(self._instance)}
        except vk.VkError as error:
            raise NoDeviceError(f"the driver offers no device ({type(error).__name__})") from None
        # A driver that ignores the request would otherwise compile for this machine's own GPU.
        wanted = re.compile(kind.device_name.format(target.upper()))
        physical = next((each for name, each in found.items() if wanted.search(name)), None)
        if physical is None:
            raise NoDeviceError(f"the driver offers {', '.join(found) or 'no device'}, and not {target}")

        driver = vk.VkPhysicalDeviceDriverProperties()
        vk.vkGetPhysicalDeviceProperties2(physical, vk.VkPhysicalDeviceProperties2(pNext=driver))
        self.version = _text(driver.driverInfo)
        self._properties = _properties(physical)

        extensions = [each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(physical, None)]
        chain = _query_features(physical)
        features = list(_offered_features(chain))
        withheld = kind.withheld(target, os.environ) if kind.null_device in os.environ else set()
        offered = {*extensions, *withheld, *(feature.name for feature in features)}
        self.offer = Offer(f"{kind.title} on {target}", offered)

        recorded = application.get("physicalDeviceFeatures", {})
        requested = {name for part in (recorded, *recorded.get("pNext", ())) for name, value in part.items() if value}
        for feature in features:
            setattr(feature.structure, feature.name, feature.name in requested or _is_needed(feature, self.offer))
        creation = vk.VkDeviceCreateInfo(
            pNext=chain[0],
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(pQueuePriorities=[1.0])],
            ppEnabledExtensionNames=extensions,
        )
        try:
            self.handle = vk.vkCreateDevice(physical, creation, None)
        except vk.VkError as error:
            raise NoDeviceError(f"the driver cannot create a device ({type(error).__name__})") from None

    @property
    def limits(self) -> Any:
        """The device's VkPhysicalDeviceLimits."""
        return self._properties.limits

    def close(self) -> None:
        vk.vkDestroyDevice(self.handle, None)
        vk.vkDestroyInstance(self._instance, None)

    def function(self, name: str) -> Any:
        """Returns the C function. The binding's own wrappers lack extensions, and leave each item's sType unset."""
        return ffi.cast(f"PFN_{name}", vk.lib.vkGetDeviceProcAddr(self.handle, name.encode()))

    def executables(self, pipeline: Any, with_texts: bool) -> Iterator[Executable]:
        properties, _ = self._list("Properties", vk.VkPipelineInfoKHR(pipeline=pipeline))
        for index, each in enumerate(properties):
            which = vk.VkPipelineExecutableInfoKHR(pipeline=pipeline, executableIndex=index)
            texts = self._texts(which) if with_texts else {}
            yield Executable(_text(each.name), each.stages, self._statistics(which), texts)

    def _report(self, *arguments: Any) -> int:
        """Keeps and prints why the driver rejects a module. A release build says so nowhere else."""
        lines = (line.strip() for line in _text(arguments[-2]).splitlines())
        self.reports.append(" ".join(line for line in lines if not _PLACE_IN_SOURCE.match(line)))
        print("error:", self.reports[-1], file=sys.stderr, flush=True)
        return 0

    def _statistics(self, which: Any) -> dict[str, float]:
        statistics, _ = self._list("Statistics", which)
        return {_text(each.name): getattr(each.value, _STATISTIC_FIELDS[each.format]) for each in statistics}

    def _texts(self, which: Any) -> dict[str, str]:
        representations, fill_again = self._list("InternalRepresentations", which)
        buffers = [ffi.new("char[]", each.dataSize + 1) for each in representations]
        for representation, buffer in zip(representations, buffers, strict=True):
            representation.pData = buffer
        fill_again()
        return {_text(each.name): _text(buffer) for each, buffer in zip(representations, buffers, strict=True)}

    def _list(self, what: str, subject: Any) -> tuple[Any, Callable[[], object]]:
        """Calls vkGetPipelineExecutable<what>KHR, and returns the items with a function that fills them again."""
        function = self.function(f"vkGetPipelineExecutable{what}KHR")
        item_type = ffi.typeof(function).args[-1].item.cname.removeprefix("struct ")
        count = ffi.new("uint32_t *")
        function(self.handle, ffi.addressof(subject), count, ffi.NULL)
        items = ffi.new(f"{item_type}[]", [{"sType": structure_types()[item_type]}] * count[0])

        def fill() -> object:
            return function(self.handle, ffi.addressof(subject), count, items)

        fill()
        return items, fill


def _create_instance(recorded: Json, callback: Any) -> Any:
    """Creates an instance under the application's name, by which Mesa chooses its workarounds."""
    application = vk.VkApplicationInfo(
        pApplicationName=recorded.get("applicationName"),
        applicationVersion=recorded.get("applicationVersion"),
        pEngineName=recorded.get("engineName"),
        engineVersion=recorded.get("engineVersion"),
        apiVersion=vk.VK_MAKE_VERSION(1, 3, 0),
    )
    creation = vk.VkInstanceCreateInfo(pApplicationInfo=application, ppEnabledExtensionNames=["VK_EXT_debug_report"])
    instance = vk.vkCreateInstance(creation, None)
    reports = vk.VkDebugReportCallbackCreateInfoEXT(flags=vk.VK_DEBUG_REPORT_ERROR_BIT_EXT)
    reports.pfnCallback = callback
    vk.vkGetInstanceProcAddr(instance, "vkCreateDebugReportCallbackEXT")(instance, reports, None)
    return instance


def _query_features(physical: Any) -> list[Any]:
    """Returns a chain of every structure of features. Mesa leaves those that it does not know empty."""
    types = structure_types()
    names = {types[name]: name for name in types if re.fullmatch(r"VkPhysicalDevice\w+Features[A-Z]*", name)}
    chain = [ffi.new("VkPhysicalDeviceFeatures2 *", [types["VkPhysicalDeviceFeatures2"]])]
    for number, name in names.items():
        chain.append(ffi.new(f"{name} *", [number]))
        chain[-2].pNext = chain[-1]
    vk.lib.vkGetPhysicalDeviceFeatures2(physical, chain[0])
    return chain


def _offered_features(chain: list[Any]) -> Iterator[_Feature]:
    for link in chain:
        structure = link.features if link is chain[0] else link[0]
        for name, _ in ffi.typeof(structure).fields:
            if name not in ("sType", "pNext") and getattr(structure, name):
                yield _Feature(name, structure, link.sType)


def _is_needed(feature: _Feature, offer: Offer) -> bool:
    """Returns whether a pipeline may need the feature. Others stay off, since some crash a driver with no GPU."""
    if _ONLY_ON_REQUEST.fullmatch(feature.name):
        return False
    is_core = _CORE_FEATURES.fullmatch(ffi.typeof(feature.structure).cname) is not None
    adds_state = any(extension in offer for extension in extensions_for(feature.structure_type))
    return is_core or adds_state or feature.name in shader_features() or feature.name == "pipelineExecutableInfo"


def _properties(physical: Any) -> Any:
    return vk.vkGetPhysicalDeviceProperties(physical)


def _text(characters: Any) -> str:
    return bytes(ffi.string(characters)).decode(errors="replace")
