"""Links the stages of a `.shader_test`. OpenGL matches varyings by name, and Vulkan by location alone."""

import re
from collections.abc import Container

from ...compiler.errors import UnsupportedError
from .reflection import MAX_LOCATIONS, Reflection, Varying

# The fixed-function colours have another name in a fragment shader.
_FRONT_COLOUR = re.compile(r"(?<=^gl0_)Front(?=(?:Secondary)?Color$)")
_PLACED_INPUT = re.compile(r"\b(?:location\s*=[^;{]*\bin|in\b[^;{(]*\(\s*location\s*=)([^;{]*)")


def placed_inputs(glsl: str) -> list[str]:
    """Returns the words in each declaration of an input that has a location. Such an input is matched by it."""
    return sorted({word for rest in _PLACED_INPUT.findall(glsl) for word in re.findall(r"\w+", rest)})


def linked(producer: Reflection, consumer: Reflection, placed: Container[str]) -> Reflection:
    """Returns the consumer with each input where the output of its name is. One with no output gets a free place."""
    outputs = producer.varyings(producer.entry_points[0], "Output")
    inputs = consumer.varyings(consumer.entry_points[0], "Input")
    by_name = {name: output for output in outputs for name in (output.name, _FRONT_COLOUR.sub("", output.name))}
    locations = {}
    taken = {location for output in outputs for location in _locations(output)}
    taken |= {location for each in inputs if each.name in placed for location in _locations(each)}
    for each in inputs:
        if each.name in placed:
            continue
        size = len(_locations(each))
        match = by_name.get(each.name)
        start = _locations(match).start if match else _free_place(taken, size)
        taken.update(range(start, start + size))
        if start != _locations(each).start:
            locations[each.variable] = start
    return Reflection(consumer.with_decorations("Location", locations)) if locations else consumer


def _locations(varying: Varying) -> range:
    return range(min(varying.slots).location, max(slot.location + slot.locations for slot in varying.slots))


def _free_place(taken: set[int], size: int) -> int:
    for start in range(MAX_LOCATIONS - size + 1):
        if taken.isdisjoint(range(start, start + size)):
            return start
    raise UnsupportedError(f"the driver has only {MAX_LOCATIONS} locations for inputs or outputs")
