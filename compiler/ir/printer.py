"""The IR as text, which `parser` reads back. Values and blocks are numbered in order, so equal code prints the same."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from .cfg import Block, Function, If, Module, Region
from .types import BOOL, F32, I32
from .values import Const, Instr, Phi, Value, Variable

_BARE_WORD = re.compile(r"(?!true$|false$)\d?[A-Za-z_][\w.]*", re.ASCII)
_MAX_INDENT = 256  # or else the text would grow with the square of the nesting


def format_module(module: Module) -> str:
    return "\n".join([*Printer(module).lines(), ""])


class _Names(dict[Value | Block, str]):
    def __missing__(self, item: Value | Block) -> str:
        if isinstance(item, Block):
            return "a deleted block"
        return format_literal(item) if item.is_literal else "%deleted"


class Printer:
    """Also names the values and blocks for messages, as they appear in the text."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._names = _Names()
        self.name = self._names.__getitem__
        self._name_variables()
        self._position: dict[Block, int] = {}
        for function in module.functions:
            values = list(function.params)
            for number, block in enumerate(function.body.blocks()):
                self._names[block], self._position[block] = f"b{number}", number
                for instr in block.all_instrs():
                    values += instr.results
            self._names.update({value: f"%{number}" for number, value in enumerate(values)})

    def instr(self, instr: Instr) -> str:
        op, text = instr.op, instr.op.name
        if instr.args:
            text += " " + ", ".join(self._phi_inputs(instr) if isinstance(instr, Phi) else map(self.name, instr.args))
        if instr.attrs:
            for key, value in instr.attrs.items():
                if value != op.attrs.get(key) and value is not None:
                    text += f" {key}={_attr_value(value)}"
        if len(instr.results) == 1:
            return f"{self.name(instr.result)}: {instr.result.type.name} = {text}"
        return f"{self._typed(instr.results)} = {text}" if instr.results else text

    def _phi_inputs(self, phi: Phi) -> list[str]:
        # Not strict, since the validator prints broken phis.
        inputs = sorted(zip(phi.sources, phi.args, strict=False), key=lambda pair: self._position.get(pair[0], -1))
        return [f"[{self.name(source)}: {self.name(value)}]" for source, value in inputs]

    def lines(self) -> Iterator[str]:
        module = self._module
        yield f"{module.stage} shader {_attrs({'workgroup': module.workgroup_size})}".rstrip()
        yield from map(self._variable, module.variables)
        for function in module.functions:
            yield ""
            yield from self._function(function)

    def _name_variables(self) -> None:
        taken: set[str] = set()
        repeats: dict[str, int] = {}
        for variable in chain.from_iterable(self._module.scopes):
            name = stem = re.sub(r"[^\w.]", "_", variable.name, flags=re.ASCII) or "unnamed"
            while name in taken:
                repeats[stem] = repeats.get(stem, 0) + 1
                name = f"{stem}.{repeats[stem]}"
            taken.add(name)
            self._names[variable] = f"@{name}"

    def _typed(self, values: list[Value]) -> str:
        return ", ".join([f"{self.name(value)}: {value.type.name}" for value in values])

    def _variable(self, variable: Variable) -> str:
        attrs = {
            "size": variable.size or None,
            "binding": variable.binding,
            "count": None if variable.count == 1 else variable.count,
            "initializer": None if variable.initializer is None else "x" + variable.initializer.hex(),
            "read_only": variable.read_only or None,
            "uniform_index": variable.uniform_index or None,
            "array_lengths": tuple(chain.from_iterable(sorted(variable.array_lengths.items()))) or None,
        }
        return f"var {self.name(variable)}: {variable.type} {_attrs(attrs)}".rstrip()

    def _function(self, function: Function) -> list[str]:
        keyword = "entry" if function is self._module.entry else "func"
        results = " -> " + ", ".join(map(str, function.result_types)) if function.result_types else ""
        lines = [f"{keyword} {_attr_value(function.name)}({self._typed(function.params)}){results} {{"]
        lines += [f"  {self._variable(variable)}" for variable in function.variables]
        self._region(function.body, "", lines)
        return [*lines, "}"]

    def _region(self, region: Region, outer: str, lines: list[str]) -> None:
        indent = outer + "  " if len(outer) < _MAX_INDENT else outer
        for node in region:
            if isinstance(node, Block):
                lines.append(f"{outer}{self.name(node)}:")
                instrs = node.all_instrs()[: -1 if isinstance(node.next, If) else None]
                lines += [indent + self.instr(instr) for instr in instrs]
                continue
            hint = f" {node.hint}" if node.hint else ""
            if isinstance(node, If):
                lines.append(f"{indent}if {self.name(node.condition)}{hint} {{")
                self._region(node.then, indent, lines)
                lines.append(f"{indent}}} else {{")
                self._region(node.orelse, indent, lines)
            else:
                lines.append(f"{indent}loop{hint}{f' {node.factor}' if node.factor > 1 else ''} {{")
                self._region(node.body, indent, lines)
            lines.append(f"{indent}}}")


@lru_cache(maxsize=4096)
def format_literal(value: Value) -> str:
    """Formats a literal, with its type unless that is bool, i32 or f32. NaN and infinity are written as bits."""
    if not isinstance(value, Const):
        return f"undef:{value.type}"
    if value.type is BOOL:
        return "true" if value.bits else "false"
    if not math.isfinite(value.number):
        return f"{value.bits:#x}:{value.type}"
    number = str(value.lanes[0] if value.type.kind == "float" else value.number)
    return number if value.type in (I32, F32) else f"{number}:{value.type}"


def _attrs(attrs: dict[str, Any]) -> str:
    return " ".join(f"{key}={_attr_value(value)}" for key, value in attrs.items() if value is not None)


def _attr_value(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({' '.join(map(_attr_value, value))})"
    if type(value) is int:
        return str(value)
    return value if isinstance(value, str) and _BARE_WORD.fullmatch(value) else json.dumps(value)
