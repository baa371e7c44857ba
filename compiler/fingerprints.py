"""Hashes the compiler's source, to tell when an earlier result still holds."""

import ast
import hashlib
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from .dependencies import defaults_read, is_late, is_outside_back_end
from .knobs import KnobValue
from .pipeline import KNOBS
from .sources import Sources, own_sources

_DEFAULT_PIPELINE = "pipeline.toml"
# Calling these changes nothing but what they return.
_CONSTRUCTORS = {
    *("Knob", "function_pass", "module_pass", "Rule", "RuleSet", "TypeVar", "frozenset", "tuple", "range"),
    *("cache", "cached_property", "classmethod", "dataclass", "field", "property", "staticmethod"),
}


class Fingerprints(NamedTuple):
    whole: str
    without_defaults: str
    """Leaves out the default pipeline and the defaults that no code reads: a configuration overrides them all."""
    early: str
    """Also leaves out the late passes, unless importing one could change another module."""
    back_end: str
    """Leaves out the front ends as well, and every pass that the back end does not load."""


@cache
def own_fingerprints() -> Fingerprints:
    sources = own_sources()
    unread = {name: vars(knob)["default"] for name, knob in KNOBS.items() if name not in defaults_read}
    code = {path: without_defaults(text, unread) for path, text in sources.items() if path.endswith(".py")}
    data = {path: text for path, text in sources.items() if path not in code and path != _DEFAULT_PIPELINE}
    back_end = {path: text for path, text in code.items() if not is_outside_back_end(_module_name(path))}
    late = [path for path in code if is_late(_module_name(path))]
    left_out = late if all(only_defines_names(sources[path]) for path in late) else []
    early = {path: text for path, text in code.items() if path not in left_out}
    return Fingerprints(_digest(sources), _digest(code | data), _digest(early | data), _digest(back_end | data))


def only_defines_names(source: bytes) -> bool:
    """Returns whether importing a file can do nothing but define its own names. Where in doubt, it returns False."""
    try:
        pending: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError):
        return False
    for node in pending:  # grows as it goes
        is_store = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        decorators = [each for each in getattr(node, "decorator_list", ()) if not isinstance(each, ast.Call)]
        called = [node.func] if isinstance(node, ast.Call) else decorators
        if is_store or isinstance(node, ast.AugAssign) or not _CONSTRUCTORS.issuperset(map(ast.unparse, called)):
            return False
        if isinstance(node, ast.FunctionDef):
            pending += [*node.decorator_list, node.args, *filter(None, [node.returns])]
        else:
            pending += ast.iter_child_nodes(node)
    return True


def without_defaults(source: bytes, defaults: Mapping[str, KnobValue]) -> bytes:
    """Replaces each of these defaults with its type's name, where it is a literal in `Knob(name, default, ...)`."""
    if b"Knob(" not in source:
        return source
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):  # A front end is loaded only with its first shader, and fails then.
        return source
    literals = []
    for node in nodes:
        match node:
            case ast.Call(ast.Name("Knob"), [ast.Constant(str(name)), ast.Constant() as literal, *_]):
                if literal.value == defaults.get(name) and literal.lineno == literal.end_lineno:
                    literals.append(literal)
    lines = source.splitlines(keepends=True)
    for literal in sorted(literals, key=lambda literal: -literal.col_offset):
        line, type_name = lines[literal.lineno - 1], type(literal.value).__name__.encode()
        lines[literal.lineno - 1] = line[: literal.col_offset] + b"\0" + type_name + line[literal.end_col_offset :]
    return b"".join(lines)


def _module_name(path: str) -> str:
    return f"{__package__}.{path.removesuffix('.py').replace('/', '.')}".removesuffix(".__init__")


def _digest(sources: Sources) -> str:
    """Hashes sources together with NumPy's version, since NumPy folds the constants and seeds the verifier."""
    digest = hashlib.sha256(np.__version__.encode())
    for path, text in sorted(sources.items()):
        digest.update(f"\0{path}\0{len(text)}\0".encode() + text)
    return digest.hexdigest()[:32]
