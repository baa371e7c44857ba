"""Indexes a module's text by name. A function, variable or type is parsed only when a program needs it."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ... import limits
from ...errors import CompileError
from .errors import at_line, unsupported
from .layout import Layout
from .parse_instructions import InstructionParser
from .parse_operands import TypeTable
from .syntax import Definition, GlobalVariable
from .tokens import CLOSERS, OPENERS, Span, Tokens, is_integer, is_word, name_of, shown, tokenize

_KERNEL_CONVENTIONS = frozenset(("amdgpu_kernel", "spir_kernel", "ptx_kernel"))
_KEYWORDS = ("declare", "attributes", "target", "source_filename", "module", "deplibs", "uselistorder")
_WITHOUT_INITIALIZER = frozenset(("external", "extern_weak"))

# Each also matches comments and strings, so that nothing inside them counts.
_DEFINE = re.compile(r';.*|"[^"\n]*"|define(?<![-\w.%@$!]define)(?=\s)')
_HEADER_MARK = re.compile(r';.*|"[^"\n]*"|[@(){]')
_BODY_MARK = re.compile(r';.*|"[^"\n]*"|\{|\}')  # With no set among the branches, `re` skips ahead far faster.
_NEXT_FUNCTION = re.compile(r"\ndefine\s")


class _FunctionText(NamedTuple):
    header: Span
    body: str
    body_line: int


class Source:
    def __init__(self, text: str) -> None:
        self._functions: dict[str, _FunctionText] = {}
        self._declared: set[str] = set()
        self._aliases: dict[str, list[str]] = {}
        self._symbols: dict[str, Span] = {}
        self._metadata: dict[str, list[str]] = {}
        self._named_types: dict[str, Span] = {}
        self._target: dict[str, str] = {}
        self._definitions: dict[str, Definition] = {}
        self._variables: dict[str, GlobalVariable] = {}
        self._index(text)
        self.layout = Layout(self._target.get("triple", ""), self._target.get("datalayout", ""))
        self._types = TypeTable(self.layout, self._named_types)

    @property
    def function_names(self) -> list[str]:
        return list(self._functions)

    @property
    def kernel_names(self) -> list[str]:
        """The functions that have a kernel's calling convention, or that older metadata lists as kernels."""
        nodes = [self._node(node) for node in self._node("!opencl.kernels")]
        nodes += [node for node in map(self._node, self._node("!nvvm.annotations")) if '!"kernel"' in node]
        listed = {name_of(word) for node in nodes for word in node if word.startswith("@")}
        return [
            name
            for name, text in self._functions.items()
            if name in listed or not _KERNEL_CONVENTIONS.isdisjoint(text.header.words)
        ]

    @cached_property
    def code_object_version(self) -> int:
        """The code object version, which decides the layout of AMDGPU's implicit arguments."""
        for flag in map(self._node, self._node("!llvm.module.flags")):
            if any(word.endswith('_code_object_version"') for word in flag) and is_integer(flag[-1]):
                return int(flag[-1])
        return 500

    def is_function(self, name: str) -> bool:
        return name in self._functions or name in self._declared

    def loop_properties(self, node: str) -> list[str]:
        """Returns the tokens of the nodes that a loop's node lists."""
        return [word for member in self._node(node) for word in self._node(member)]

    def _node(self, name: str) -> list[str]:
        """Returns a node's tokens, without punctuation. A missing node is empty."""
        return [word for word in self._metadata.get(name, ()) if word not in ("!", "{", "}", ",", "metadata")]

    def resolve(self, name: str) -> str:
        """Returns the name that an alias stands for."""
        for _ in range(limits.MAX_NESTING):
            if name not in self._aliases:
                return name
            words = self._aliases[name]
            targets = [word for word in words if word.startswith("@")]
            if not targets or "getelementptr" in words:
                raise unsupported(f"the alias @{name}, which is not just another name,")
            name = name_of(targets[0])
        raise CompileError(f"the alias @{name} leads back to itself")

    def definition(self, name: str) -> Definition | None:
        if name in self._functions and name not in self._definitions:
            text = self._functions[name]
            parser = InstructionParser(Tokens(*text.header), self._types)
            try:
                self._definitions[name] = self._parse_definition(parser, text)
            except (CompileError, RecursionError) as error:
                raise at_line(parser.tokens.line, error) from None
        return self._definitions.get(name)

    def variable(self, name: str) -> GlobalVariable | None:
        if name in self._symbols and name not in self._variables:
            self._variables[name] = _parse_variable(InstructionParser(Tokens(*self._symbols[name]), self._types))
        return self._variables.get(name)

    def _index(self, text: str) -> None:
        position, line = 0, 1
        while start := next((match for match in _DEFINE.finditer(text, position) if match[0] == "define"), None):
            self._index_statements(tokenize(text[position : start.start()], line))
            line += text.count("\n", position, start.start())
            opening, position = _find_body(text, start.end(), line)
            header = tokenize(text[start.start() : opening], line)
            name = next((name_of(word) for word in header.words if word.startswith("@")), "")
            if name in self._functions:
                raise CompileError(f"line {line}: @{name} is defined twice")
            line += text.count("\n", start.start(), opening)
            self._functions[name] = _FunctionText(header, text[opening:position], line)
            line += text.count("\n", opening, position)
        self._index_statements(tokenize(text[position:], line))

    def _index_statements(self, span: Span) -> None:
        for words, lines in _statements(span):
            first = words[0]
            if first == "target" and len(words) == 4:
                self._target[words[1]] = words[3].strip('"')
            elif first == "declare":
                self._declared.update(name_of(word) for word in words if word.startswith("@"))
            elif first in _KEYWORDS or first[0] in "$^":
                continue
            elif len(words) < 3 or (first[0] == "%" and (words[2] != "type" or len(words) < 4)):
                start = shown(" ".join(words[:3]))
                raise CompileError(f"line {lines[0]}: {start} does not define a type or variable")
            elif first[0] == "%":
                self._named_types[name_of(first)] = Span(words[3:], lines[3:])
            elif first[0] == "@" and "alias" in words:
                self._aliases[name_of(first)] = words[2:]
            elif first[0] == "@":
                self._symbols[name_of(first)] = Span(words[2:], lines[2:])
            else:
                self._metadata[first] = words[2:]

    def _parse_definition(self, parser: InstructionParser, text: _FunctionText) -> Definition:
        tokens = parser.tokens
        line = tokens.line
        if self.layout.is_big_endian:
            raise unsupported("a big-endian data layout")
        parser.attributes_before_type()
        result = parser.type()
        name = tokens.name("@")
        parameters = parser.parameters()
        attached = dict(pairwise(text.header.words))
        sizes = [int(word) for word in self._node(attached.get("!reqd_work_group_size", "")) if is_integer(word)]
        if sizes and (len(sizes) != 3 or min(sizes) < 1):
            raise CompileError("reqd_work_group_size needs three sizes above zero")
        limits.enforce(math.prod(sizes), limits.MAX_WORKGROUP_LANES, "lanes in a workgroup")
        workgroup_size = (sizes[0], sizes[1], sizes[2]) if sizes else None
        return Definition(name, line, result, parameters, parser.body(text.body, text.body_line), workgroup_size)


def _find_body(text: str, start: int, line: int) -> tuple[int, int]:
    """Returns the start and end of the body of the function that is defined at `start`."""
    depth, is_named, opening = 0, False, None
    for mark in _HEADER_MARK.finditer(text, start):
        is_named |= mark[0] == "@"
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if mark[0] == "{" and is_named and depth <= 0:  # an earlier brace belongs to a struct type
            opening = mark.start()
            break
    if opening is None:
        raise CompileError(f"line {line}: the function has no {'body' if is_named else 'name'}")
    depth = 0
    end = following.start() if (following := _NEXT_FUNCTION.search(text, opening)) else len(text)
    for mark in _BODY_MARK.finditer(text, opening, end):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if depth == 0:
            return opening, mark.end()
    return opening, end  # the brace is missing, which costs only this function


def _statements(span: Span) -> Iterator[Span]:
    """Splits top-level tokens into statements, before each line that starts with a keyword or with `name =`."""
    words, lines = span
    line_starts = [index for index, line in enumerate(lines) if index == 0 or line != lines[index - 1]]
    starts = []
    depth = 0
    for start, end in pairwise([*line_starts, len(words)]):
        row = words[start:end]
        if row[0] in _KEYWORDS or (row[0][0] in "%@!$^" and row[1:2] == ["="]):
            starts.append(start)
            depth = 0
        elif not starts or (depth <= 0 and not _continues_statement(words[starts[-1]], words[start - 1], row)):
            raise CompileError(f"line {lines[start]}: expected a definition or a declaration, found {shown(row[0])}")
        depth += sum((word in OPENERS) - (word in CLOSERS) for word in row)
    for start, end in pairwise([*starts, len(words)]):
        yield Span(words[start:end], lines[start:end])


def _continues_statement(first: str, previous: str, row: list[str]) -> bool:
    """Returns whether a line continues a statement whose brackets are all closed. A misspelt `define` does not."""
    if previous in ("=", "type") or row[0] in OPENERS:
        return True
    return (first == "declare" or first[0] == "@") and not (is_word(row[0]) and "{" in row)


def _parse_variable(parser: InstructionParser) -> GlobalVariable:
    tokens = parser.tokens
    line = tokens.line
    attributes = parser.attributes_before(("global", "constant", "addrspace", "ifunc"))
    pointer = parser.layout.pointer(parser.address_space())
    attributes |= parser.attributes_before(("global", "constant", "ifunc"))
    if tokens.next not in ("global", "constant"):
        tokens.expected("`global` or `constant`")
    is_constant = tokens.take() == "constant"
    type = parser.type()
    has_initializer = _WITHOUT_INITIALIZER.isdisjoint(attributes)
    initializer = parser.value(type) if has_initializer else None
    is_known = "externally_initialized" not in attributes
    return GlobalVariable(line, pointer, type, is_constant, initializer if is_known else None)
