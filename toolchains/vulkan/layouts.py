"""Makes the descriptor set layouts for shaders that come with none."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .reflection import DescriptorType, Resource

_MUTABLE = 1000351000  # Both the descriptor type, and with 2 added, the sType of the lists of its types.
_COMBINABLE = {DescriptorType.SAMPLER, DescriptorType.SAMPLED_IMAGE, DescriptorType.COMBINED_IMAGE_SAMPLER}
_NEVER_MUTABLE = {DescriptorType.COMBINED_IMAGE_SAMPLER, DescriptorType.INPUT_ATTACHMENT}


@dataclass
class _Binding:
    types: set[DescriptorType]
    length: int

    @property
    def type(self) -> int:
        if len(self.types) == 1:
            return min(self.types)
        return DescriptorType.COMBINED_IMAGE_SAMPLER if self.types <= _COMBINABLE else _MUTABLE


class Layout:
    """Gives each variable a descriptor of its own type. The driver would accept a wrong one, and make wrong code.

    Arrays of different types on one binding are a descriptor heap, and get a mutable descriptor. Other variables
    clash because OpenGL numbers each kind of resource from zero, and move to a binding of their own.
    """

    def __init__(self, all_resources: Iterable[Resource], has_mutable_descriptors: bool) -> None:
        self._has_mutable_descriptors = has_mutable_descriptors
        self._sets: dict[int, dict[int, _Binding]] = defaultdict(dict)
        self._last_bindings: dict[int, int] = {}
        for resource in all_resources:
            self._last_bindings[resource.set] = max(resource.binding, self._last_bindings.get(resource.set, 0))

    def add(self, resources: Iterable[Resource]) -> dict[int, int]:
        """Adds one stage's resources, and returns the new binding of each variable that must move."""
        moved = {}
        for resource in resources:
            bindings, number = self._sets[resource.set], resource.binding
            if number in bindings and not self._can_share(bindings[number], resource):
                self._last_bindings[resource.set] += 1
                number = moved[resource.variable] = self._last_bindings[resource.set]
            binding = bindings.setdefault(number, _Binding(set(), 0))
            binding.types.add(resource.type)
            binding.length = max(binding.length, resource.length)
        return moved

    def set_layouts(self, stage_bits: int) -> list[dict[str, Any]]:
        """Returns each set's create-info, as Fossilize would write it."""
        return [_set_layout(self._sets[number], stage_bits) for number in range(max(self._sets, default=-1) + 1)]

    def _can_share(self, binding: _Binding, resource: Resource) -> bool:
        types = binding.types | {resource.type}
        is_heap = min(binding.length, resource.length) > 1 and not types & _NEVER_MUTABLE
        return len(types) == 1 or types <= _COMBINABLE or (is_heap and self._has_mutable_descriptors)


def _set_layout(bindings: dict[int, _Binding], stage_bits: int) -> dict[str, Any]:
    bindings = dict(sorted(bindings.items()))  # Mesa 22.3 sorts them, but not the lists that go with them.
    lists = [sorted(binding.types) if binding.type == _MUTABLE else [] for binding in bindings.values()]
    return {
        "bindings": [
            {"binding": number, "descriptorType": each.type, "descriptorCount": each.length, "stageFlags": stage_bits}
            for number, each in bindings.items()
        ],
        "pNext": [{"sType": _MUTABLE + 2, "mutableDescriptorTypeLists": lists}] if any(lists) else [],
    }
