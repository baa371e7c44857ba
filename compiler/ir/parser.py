"""Reads the IR's text form.

It takes what `printer` writes, and some shorthand for tests: any names, `#` comments, and no need for a label that no
phi mentions, an empty else-arm, or a result type that the arguments imply.
"""

import json
import math
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NoReturn, TypeVar, get_args

from .. import limits
from ..errors import CompileError
from . import ops
from .builder import Builder
from .cfg import Block, Function, IfHint, LoopHint, Module, enclosing_loop
from .interface import STAGES
from .types import CONSTANT, F32, GLOBAL, I32, PRIVATE, TYPES, Type
from .values import FALSE, TRUE, Phi, Value, Variable, const, const_bits, undef

_TOKEN = re.compile(r'#.*|"(?:[^"\\]|\\.)*+"?|->|[%@-]?[\w.]+(?:(?<=\de)[+-]\d+)?|[^\s\xa0]', re.ASCII)
_INSTRUCTION_LINE = re.compile(r"\n[ \t]*+(?!(?:var|func|entry)\b)[%a-z]")
_END_OF_LINE, _END_OF_TEXT = "the end of the line", "the end of the text"
_MAX_DIGITS = 30

Item = TypeVar("Item")


def parse_module(text: str) -> Module:
    """Parses IR text, without validating it."""
    limit = limits.MAX_INSTRUCTIONS  # Counting takes far less time than parsing up to it.
    if excess := next(islice(_INSTRUCTION_LINE.finditer(text, text.find("{")), limit, None), None):
        line = text.count("\n", 0, excess.end()) + 1
        limits.enforce(limit + 1, limit, f"line {line}: instructions")
    return _Parser(text).module()


def _lines_of(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each line's number and its tokens, the last first.

    Lines are read as needed, so that a limit stops the work.
    """
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if words := [word for word in _TOKEN.findall(line) if not word.startswith("#")]:
            yield number, [_END_OF_LINE, *reversed(words)]
    yield len(lines), [_END_OF_TEXT]


class _Tokens:
    def __init__(self, text: str) -> None:
        self._lines = _lines_of(text)
        self._next_line, self._rest = next(self._lines)
        self.line = 1
        """The line of the token taken last."""

    def fail(self, message: str) -> NoReturn:
        raise CompileError(f"line {self.line}: {message}")

    def enforce(self, amount: int, limit: int, what: str) -> None:
        if amount > limit:
            limits.enforce(amount, limit, f"line {self.line}: {what}")

    def peek(self, ahead: int = 0) -> str:
        """Sees no further than the end of the line."""
        return self._rest[max(len(self._rest) - 1 - ahead, 0)]

    def take(self) -> str:
        self.line = self._next_line
        if self.peek() == _END_OF_TEXT:
            self.fail("the text ends too soon")
        token = self._rest.pop()
        if not self._rest:
            self._next_line, self._rest = next(self._lines)
        return token

    def accept(self, *choices: str) -> Any:
        return self.take() if self.peek() in choices else None

    def expect(self, *choices: str) -> str:
        token = self.take()
        if token not in choices:
            self.fail(f"expected {' or '.join(choices)}, found {token}")
        return token

    def separated(self, item: Callable[[], Item]) -> list[Item]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def type(self) -> Type:
        name = self.take()
        return TYPES.get(name) or self.fail(f"unknown type {name}")

    def attr_value(self, nested: bool = False) -> Any:
        token = self.take()
        if token == "(" and not nested:
            items = []
            while not self.accept(")"):
                items.append(self.attr_value(nested=True))
            return tuple(items)
        if token[0] == '"' or token in ("true", "false") or re.fullmatch(r"-?\d+", token):
            try:
                return json.loads(token)
            except ValueError:
                self.fail(f"bad value {token[:_MAX_DIGITS]}")
        return token

    def attrs(self, allowed: dict[str, Callable[[Any], bool]]) -> dict[str, Any]:
        attrs = {}
        while not self.accept(_END_OF_LINE):
            key = self.expect(*allowed, _END_OF_LINE)
            self.expect("=")
            attrs[key] = self.attr_value()
            if not allowed[key](attrs[key]):
                self.fail(f"bad value for {key}")
        return attrs


def _is_natural(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**64


def _is_no_huge_number(value: Any) -> bool:
    return type(value) is not int or abs(value) < 2**32


def _are_naturals(count: int) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, tuple) and len(value) == count and all(map(_is_natural, value))


_VARIABLE_ATTRS: dict[str, Callable[[Any], bool]] = {
    "size": _is_natural,
    "count": _is_natural,
    "binding": _are_naturals(2),
    "initializer": lambda value: bool(re.fullmatch(r"x([0-9a-f]{2})*", str(value))),
    "read_only": lambda value: type(value) is bool,
    "uniform_index": lambda value: type(value) is bool,
    "array_lengths": lambda value: isinstance(value, tuple) and _are_naturals(len(value) // 2 * 2)(value),
}


class _Parser(_Tokens):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._instructions = 0
        self._values: ChainMap[str, Value] = ChainMap()
        self._labels: dict[str, Block] = {}
        self._phis: list[tuple[Phi, Block, list[tuple[str, Value | str]], int]] = []

    def module(self) -> Module:
        stage = self.expect(*STAGES)
        self.expect("shader")
        workgroup_size = self.attrs({"workgroup": _are_naturals(3)}).get("workgroup")
        if workgroup_size and 0 in workgroup_size:
            self.fail("the workgroup has no lanes")
        self.enforce(math.prod(workgroup_size or ()), limits.MAX_WORKGROUP_LANES, "lanes in a workgroup")
        variables = self._variables()
        callees = {}
        while self.expect("func", "entry") == "func":
            function = self._function()
            if function.name in callees:
                self.fail(f"{function.name} is defined twice")
            callees[function.name] = function
        entry = self._function()
        if self.peek() != _END_OF_TEXT:
            self.fail(f"the entry point must come last, but {self.take()} follows it")
        return Module(stage, entry, callees, variables, workgroup_size)

    def _variables(self) -> list[Variable]:
        variables = []
        while self.accept("var"):
            name, space = self._typed_name()
            attrs = self.attrs(_VARIABLE_ATTRS)
            largest = limits.MAX_PRIVATE_BYTES if space is PRIVATE else limits.MAX_VARIABLE_BYTES
            self.enforce(attrs.get("size", 0), largest, f"bytes in a {space} variable")
            if "initializer" in attrs:
                attrs["initializer"] = bytes.fromhex(attrs["initializer"][1:])
                if space not in (PRIVATE, CONSTANT, GLOBAL) or len(attrs["initializer"]) != attrs.get("size", 0):
                    self.fail("only a private, constant or global variable has an initializer, which must fill it")
            if lengths := attrs.get("array_lengths"):
                attrs["array_lengths"] = dict(zip(lengths[::2], lengths[1::2], strict=True))
            variables.append(Variable(name[1:], space, **attrs))
            self._define(name, variables[-1])
        return variables

    def _function(self) -> Function:
        self._values = self._values.new_child()
        name = str(self.attr_value())
        self.expect("(")
        params = [] if self.peek() == ")" else self.separated(self._typed_name)
        self.expect(")")
        function = Function(name, [type for _, type in params], self.separated(self.type) if self.accept("->") else [])
        for (param_name, _), param in zip(params, function.params, strict=True):
            self._define(param_name, param)
        self._open()
        function.variables = self._variables()
        self._region(Builder(function.body.first), depth=0)
        self.expect(_END_OF_LINE)
        self._attach_phis()
        self._values, self._labels, self._phis = self._values.parents, {}, []
        return function

    def _open(self) -> None:
        self.expect("{")
        self.expect(_END_OF_LINE)

    def _region(self, builder: Builder, depth: int) -> None:
        self.enforce(depth, limits.MAX_NESTING, "levels of ifs and loops")
        while not self.accept("}"):
            self._instructions += 1
            self.enforce(self._instructions, limits.MAX_INSTRUCTIONS, "instructions")
            if builder.block.jump:
                self.fail(f"{self.take()} follows a jump")
            if self.accept("if"):
                self._if(builder, depth)
            elif self.accept("loop"):
                self._loop(builder, depth)
            elif self.peek(1) == ":" and self.peek()[0] != "%":
                self._label(builder.block)
            else:
                self._instr(builder)

    def _if(self, builder: Builder, depth: int) -> None:
        node = builder.begin_if(self._value(), self.accept(*get_args(IfHint)))
        self._open()
        self._region(builder, depth + 1)
        if self.accept("else"):
            self._open()
            builder.begin_else(node)
            self._region(builder, depth + 1)
        self.expect(_END_OF_LINE)
        builder.end(node)

    def _loop(self, builder: Builder, depth: int) -> None:
        hint = self.accept(*get_args(LoopHint))
        node = builder.begin_loop(hint, self.attr_value() if self.peek().isdecimal() and self.peek().isascii() else 1)
        self._open()
        self._region(builder, depth + 1)
        self.expect(_END_OF_LINE)
        builder.end(node)

    def _label(self, block: Block) -> None:
        name = self.take()
        if self._labels.setdefault(name, block) is not block:
            self.fail(f"{name} is defined twice")
        self.expect(":")
        self.accept(_END_OF_LINE)

    def _instr(self, builder: Builder) -> None:
        results = []
        if self.peek()[0] == "%":
            results = self.separated(lambda: (self.take(), self.type() if self.accept(":") else None))
            self.expect("=")
        name = self.take()
        op = ops.OPS.get(name) or self.fail(f"unknown opcode {name}")
        if op is ops.PHI:
            self._phi(builder.block, results)
            return
        args = [] if self.peek() == _END_OF_LINE or self.peek(1) == "=" else self.separated(self._value)
        attrs = self.attrs(
            dict.fromkeys([*op.attrs, "precise", "allows"], _is_no_huge_number)
        )  # the validator checks the rest
        if op.effect is ops.Effect.CONTROL:
            if results:
                self.fail(f"{op} has no result")
            if op is not ops.RETURN and enclosing_loop(builder.block) is None:
                self.fail(f"{op} is outside any loop")
            builder.jump(op, args)
            return
        implied = op.signature.infer([arg.type for arg in args])
        types = [type or implied or self.fail(f"{name} needs a type") for name, type in results]
        for (name, _), result in zip(results, builder.add(op, args, types, **attrs).results, strict=True):
            self._define(name, result)

    def _phi(self, block: Block, results: list[tuple[str, Type | None]]) -> None:
        if len(results) != 1 or block.first is not None:
            self.fail("a phi has one result, and comes before the block's other instructions")
        inputs = self.separated(self._phi_input) if self.peek() == "[" else []
        self.expect(_END_OF_LINE)
        name, type = results[0]
        implied = next((value.type for _, value in inputs if isinstance(value, Value)), None)
        phi = Phi(type or implied or self.fail(f"{name} needs a type"))
        self._define(name, phi.result)
        self._phis.append((phi, block, inputs, self.line))

    def _phi_input(self) -> tuple[str, Value | str]:
        self.expect("[")
        label = self.take()
        self.expect(":")
        comes_later = self.peek()[0] == "%" and self.peek() not in self._values
        value = self.take() if comes_later else self._value()
        self.expect("]")
        return label, value

    def _attach_phis(self) -> None:
        """Gives the phis their inputs, once the edges are final and a loop's later values are known."""
        for phi, block, inputs, line in self._phis:
            self.line = line
            block.add_phi(phi)
            for label, value in inputs:
                source = self._labels.get(label) or self.fail(f"{label} is not defined")
                phi.add_input(source, self._look_up(value) if isinstance(value, str) else value)

    def _typed_name(self) -> tuple[str, Type]:
        name = self.take()
        self.expect(":")
        return name, self.type()

    def _define(self, name: str, value: Value) -> None:
        sigil = "@" if isinstance(value, Variable) else "%"
        if name[0] != sigil:
            self.fail(f"{name} should start with {sigil}")
        if self._values.setdefault(name, value) is not value:
            self.fail(f"{name} is defined twice")

    def _look_up(self, name: str) -> Value:
        return self._values.get(name) or self.fail(f"{name} is not defined")

    def _value(self) -> Value:
        token = self.take()
        if token[0] in "%@":
            return self._look_up(token)
        if token in ("true", "false"):
            return TRUE if token == "true" else FALSE
        is_hex = token.startswith("0x")
        type = self.type() if self.accept(":") else F32 if re.search(r"[.e]", token) and not is_hex else I32
        if token == "undef":
            return undef(type)
        try:
            return const(type, float(token)) if type.kind == "float" and not is_hex else const_bits(type, int(token, 0))
        except ValueError:
            self.fail(f"expected a value, found {token[:_MAX_DIGITS]}")
