"""Builds Vulkan's structures from JSON as Fossilize writes it, guided by the binding's own types.

A key is its member's name without the `p`. An array implies its count, `pNext` is a list, and a handle is a hash.
"""

import base64
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import vulkan as vk

from ...compiler.errors import UnsupportedError
from .requirements import Offer

Json = Mapping[str, Any]

ffi = vk.ffi

# The members that Fossilize names otherwise.
_KEYS = {
    "pNext": "pNext",
    "pDynamicStates": "dynamicState",
    "pVertexAttributeDescriptions": "attributes",
    "pVertexBindingDescriptions": "bindings",
}


class _Member(NamedTuple):
    name: str
    key: str
    type: Any
    count_name: str | None  # The member that holds this array's length.


@cache
def structure_types() -> dict[str, int]:
    """Returns each structure's sType. The binding's constants are wrong for some, but its C enum is right."""
    enumerants = ffi.typeof("VkStructureType").relements
    numbers = {name.removeprefix("VK_STRUCTURE_TYPE").replace("_", ""): number for name, number in enumerants.items()}
    return {name: numbers[key] for name in ffi.list_types()[1] if (key := name.removeprefix("Vk").upper()) in numbers}


@cache
def _structure_names() -> dict[int, str]:
    return {number: name for name, number in structure_types().items()}


@cache
def _members(type: Any) -> list[_Member]:
    members: list[_Member] = []
    for name, field in type.fields:
        key = _KEYS.get(name) or re.sub(r"^p([A-Z])", lambda start: start[1].lower(), name)
        previous = members[-1].name if members else ""
        is_counted = field.type.kind == "pointer" and previous.endswith(("Count", "dataSize", "codeSize"))
        members.append(_Member(name, key, field.type, previous if is_counted else None))
    return members


def _name(type: Any) -> str:
    return str(type.cname.removeprefix("struct "))


class Builder:
    """Owns the memory of all that it builds. JSON of the wrong shape raises LookupError, TypeError or ValueError."""

    def __init__(self, offer: Offer, handle_for: Callable[[str, str], Any]) -> None:
        self._offer = offer
        self._handle_for = handle_for  # Takes a type, such as `Sampler`, and a hash.
        self._memory: list[Any] = []

    def build(self, name: str, json: Json) -> Any:
        """Returns a pointer to a new structure."""
        return self._new(f"{name} *", self._structure(ffi.typeof(name), json))

    def _structure(self, type: Any, json: Json) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for member in _members(type):
            if member.name == "sType":
                values["sType"] = structure_types()[_name(type)]
            elif member.key in json:
                given = json[member.key]
                if member.name == "pNext":
                    values["pNext"] = self._chain(given)
                    continue
                if member.name == "pData":
                    given = base64.b64decode(given)
                values[member.name] = self._value(member.type, given)
                if member.count_name and isinstance(given, list | bytes):
                    values[member.count_name] = len(given)
        return values

    def _chain(self, links: list[Json]) -> Any:
        following = ffi.NULL
        for link in reversed(links):
            if link["sType"] not in _structure_names():
                raise UnsupportedError(f"Vulkan's Python binding lacks the structure whose sType is {link['sType']}")
            self._offer.check_enumerant(link["sType"])
            structure = self.build(_structure_names()[link["sType"]], link)
            structure.pNext, following = following, structure
        return following

    def _value(self, type: Any, given: Any) -> Any:
        if isinstance(given, ffi.CData):
            return given
        match type.kind:
            case "pointer":
                return self._pointer(type, given)
            case "struct" if _name(type).startswith("VkMutableDescriptorTypeList"):
                return self._structure(type, {"descriptorTypes": given})
            case "struct" if not isinstance(given, list):
                return self._structure(type, given)
            case "union":  # The only one is a colour, recorded as bits.
                return {"uint32": given}
            case "enum":
                self._offer.check_enumerant(given)
        return given

    def _pointer(self, type: Any, given: Any) -> Any:
        item = _name(type.item)
        if item.endswith("_T"):
            return self._handle_for(item.removeprefix("Vk").removesuffix("_T"), given) if int(given, 16) else ffi.NULL
        if isinstance(given, str | bytes):
            return ffi.cast(type, self._new("char[]", given.encode() if isinstance(given, str) else given))
        items = [self._value(type.item, each) for each in (given if isinstance(given, list) else [given])]
        return self._new(ffi.getctype(type.item, "[]"), items) if items else ffi.NULL

    def _new(self, type: str, values: Any) -> Any:
        try:
            self._memory.append(ffi.new(type, values))
        except OverflowError as error:
            raise ValueError(error) from None
        return self._memory[-1]
