"""The values that users give to specialisation constants. Each set of values makes a program of its own."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from ..support.errors import InputError
from .shader import Shader
from .spirv import SpirvModule, may_have_constants

Values = Mapping[int, bool | int | float]

DEFAULT_LANES = 64
"""The size of a workgroup that its shader leaves to the application. One lane would say nothing about real use."""
MAX_SETS = 256

_TAKES_VALUES = ("spirv", "glsl", "spvasm", "shader_test")


def parse_sets(arguments: Iterable[str]) -> list[Values]:
    """Reads `ID=VALUE` arguments. An ID may have several values, as in `0=64,128`, and each combination is a set."""
    choices: dict[int, list[bool | int | float]] = {}
    for argument in arguments:
        id = None
        for item in argument.split(","):
            name, is_named, text = item.rpartition("=")
            if is_named or id is None:
                id = _parse_id(name, argument)
            choices.setdefault(id, []).append(_parse_value(text.strip().lower(), argument))
    if math.prod(map(len, choices.values())) > MAX_SETS:
        raise InputError(f"--spec gives more than the limit of {MAX_SETS} combinations")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values()) if values]


def with_values(shader: Shader, sets: Sequence[Values]) -> Shader:
    """Returns the shader with these sets. A pipeline keeps its application's values."""
    if not sets or shader.format not in _TAKES_VALUES:
        return shader
    return replace(
        shader, specialisations=json.dumps([sorted(values.items()) for values in sets], separators=(",", ":"))
    )


def marked_if_widened(shader: Shader) -> Shader:
    """Gives SPIR-V with an open workgroup size an empty set, so that no run which measured one lane is reused."""
    is_widened = shader.format == "spirv" and specialised(shader.data, {})[1]
    return with_values(shader, [{}]) if is_widened else shader


def sets_for(shader: Shader, modules: Sequence[bytes]) -> list[Values]:
    """Returns a shader's distinct sets of values, without the IDs that none of its SPIR-V modules has."""
    if not shader.specialisations:
        return [{}]
    ids = {id for spirv in modules for id in SpirvModule(spirv).constant_ids}
    sets = [{id: value for id, value in pairs if id in ids} for pairs in json.loads(shader.specialisations)]
    return list({variant_name(values): values for values in sets}.values())


def specialised(spirv: bytes, values: Values) -> tuple[bytes, int | None]:
    """Returns a module with these values, and the number of lanes that it was given if its workgroup size was open."""
    if not may_have_constants(spirv):
        return spirv, None
    module = SpirvModule(spirv)
    module.specialise(values)
    lanes = _fill_workgroups(module, values)
    return module.to_bytes(), max(lanes, default=None)


def variant_name(values: Values, lanes: int | None = None) -> str | None:
    """Returns what tells a program from its shader's others, such as `0=256 3=true` or `64 lanes`."""
    words = [f"{id}={json.dumps(value)}" for id, value in values.items()]
    return " ".join([*words, f"{lanes} lanes"] if lanes else words) or None


def ids_in(variant: str | None) -> list[int]:
    return [int(id) for id in re.findall(r"\b([0-9]{1,10})=", variant or "")]


def _fill_workgroups(module: SpirvModule, given: Values) -> list[int]:
    """Widens each workgroup whose size is a constant that was left at 1, and returns their new numbers of lanes."""
    widened = []
    for place in range(len(module.workgroup_sizes())):
        axes = module.workgroup_sizes()[place]
        # A width that the shader or the user chose stands, whatever the axes after it are.
        id, value = next((axis for axis in axes if axis != (None, 1)), (None, None))
        others = math.prod(size or DEFAULT_LANES for other, size in axes if other != id)
        if id is None or value != 1 or id in given or others > DEFAULT_LANES // 2:
            continue
        uses = axes.count((id, value))
        value = round((DEFAULT_LANES // others) ** (1 / uses))
        module.specialise({id: value.to_bytes(8, "little")})
        widened.append(value**uses * others)
    return widened


def _parse_id(text: str, argument: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,10}\s*", text):
        raise InputError(f"--spec {argument}: expected ID=VALUE, where ID is the shader's `constant_id`")
    return int(text)


def _parse_value(text: str, argument: str) -> bool | int | float:
    if text in ("true", "false"):
        return text == "true"
    try:
        return int(text, 16 if "x" in text else 10) if re.fullmatch(r"[-+]?(0x\w+|\d+)", text) else float(text)
    except ValueError:
        raise InputError(f"--spec {argument}: the value must be a number, true or false") from None
