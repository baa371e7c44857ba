"""Applies tables of algebraic rules.

A rule reads `(fmul a 1) -> a`. In the pattern, a name matches any value, `#name` a constant, a number a constant of
that value in whichever type, and `(op! ...)` an instruction with one user. Commutative opcodes match either way round.
In the replacement, constant parts are folded, and a conversion gives the type of the instruction that is being
replaced.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from ..ir import Builder, Const, Function, Instr, Type, Undef, Value, const, ops
from ..ir.types import TYPES
from ..ir.values import fold

Bindings = dict[str, Value]


@dataclass(frozen=True, slots=True)
class Apply:
    op: ops.Op
    args: tuple[Term, ...]
    used_once: bool = False


Term = Apply | str | float
"""A string is a name, `#name` or `undef`."""


class Rule:
    def __init__(self, text: str, when: Callable[..., object] | None = None) -> None:
        """`when` takes the pattern's names as keywords, and may veto a match."""
        self.text = text
        self.when = when
        pattern, self.replacement = (_parse(iter(re.findall(r"[()]|[^\s()]+", side))) for side in text.split("->"))
        assert isinstance(pattern, Apply)
        self.pattern = pattern

    def __repr__(self) -> str:
        return self.text

    def allows(self, bindings: Bindings) -> bool:
        if self.when is None:
            return True
        code = self.when.__code__
        return bool(self.when(*[bindings[name] for name in code.co_varnames[: code.co_argcount]]))


class RuleSet:
    """The first rule that matches wins. Each must lead towards a form that no rule turns back."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self._by_op: dict[ops.Op, list[tuple[Apply, Rule]]] = {}
        for rule in self.rules:
            orders = dict.fromkeys(_orders(rule.pattern))
            self._by_op.setdefault(rule.pattern.op, []).extend((order, rule) for order in orders)
        self._candidates: dict[tuple[object, ...], list[tuple[Apply, Rule]]] = {}
        patterns = [rule.pattern for rule in self.rules]
        numbers = {term.hex() for pattern in patterns for term in pattern.args if isinstance(term, float)}
        self._named_constants = {_literal(type, number) for type in TYPES.values() for number in numbers}

    def apply(self, function: Function) -> int:
        """Rewrites in one sweep, and returns how often."""
        count = 0
        for block in function.body.blocks():
            instr = block.first
            while instr is not None:
                previous = instr.prev
                if instr.op in self._by_op and instr.result.uses and self._rewrite(instr):
                    count += 1
                    instr = block.first if previous is None else previous.next  # the new code may match again
                else:
                    instr = instr.next
        return count

    def _rewrite(self, instr: Instr) -> bool:
        # What made each argument rules out most patterns, and few such combinations occur.
        shape: tuple[object, ...] = (instr.op,)
        for arg in instr.args:
            shape += (arg.instr.op if arg.instr else arg if arg in self._named_constants else type(arg),)
        candidates = self._candidates.get(shape)
        if candidates is None:
            candidates = self._candidates[shape] = [
                (pattern, rule)
                for pattern, rule in self._by_op[instr.op]
                if all(map(_could_be, pattern.args, shape[1:]))
            ]
        for pattern, rule in candidates:
            bindings: Bindings = {}
            if not (_match_args(pattern, instr, bindings) and rule.allows(bindings)):
                continue
            if isinstance(rule.replacement, str) and bindings[rule.replacement].type is not instr.result.type:
                continue
            instr.replace_with(_build(rule.replacement, instr.result.type, bindings, Builder.at(instr)))
            return True
        return False


def _parse(tokens: Iterator[str], token: str = "") -> Term:
    token = token or next(tokens)
    if token == "(":
        name = next(tokens)
        args = tuple(_parse(tokens, start) for start in iter(tokens.__next__, ")"))
        return Apply(ops.OPS[name.rstrip("!")], args, name.endswith("!"))
    if token in ("true", "false"):
        return float(token == "true")
    return float(token) if token.lstrip("-")[0].isdigit() else token


def _orders(pattern: Apply) -> Iterator[Apply]:
    choices = [list(_orders(arg)) if isinstance(arg, Apply) else [arg] for arg in pattern.args]
    for args in itertools.product(*choices):
        yield Apply(pattern.op, args, pattern.used_once)
        if pattern.op.commutative:
            yield Apply(pattern.op, (args[1], args[0], *args[2:]), pattern.used_once)


def _could_be(term: Term, maker: object) -> bool:
    if isinstance(term, Apply):
        return maker is term.op
    if not isinstance(term, str):
        return isinstance(maker, Const) and maker is _literal(maker.type, term.hex())
    if term[0] == "#":
        return maker is Const or isinstance(maker, Const)
    return term != "undef" or maker is Undef


def _match_args(pattern: Apply, instr: Instr, bindings: Bindings) -> bool:
    return all(map(_match, pattern.args, instr.args, itertools.repeat(bindings)))


def _match(term: Term, value: Value, bindings: Bindings) -> bool:
    if isinstance(term, Apply):
        instr = value.defined_by(term.op)
        return instr is not None and not (term.used_once and len(value.uses) > 1) and _match_args(term, instr, bindings)
    if not isinstance(term, str):
        return value is _literal(value.type, term.hex())
    if term == "undef":
        return isinstance(value, Undef)
    return (term[0] != "#" or isinstance(value, Const)) and bindings.setdefault(term.lstrip("#"), value) is value


@cache
def _literal(type: Type, number: str) -> Const:
    """Keyed by text, because 0.0 and -0.0 are equal as numbers."""
    return const(type, float.fromhex(number))


def _build(term: Term, type: Type, bindings: Bindings, builder: Builder) -> Value:
    """`type` is what a number or a conversion becomes."""
    if isinstance(term, str):
        return bindings[term]
    if not isinstance(term, Apply):
        return const(type, term)
    signature = term.op.signature
    known = {**TYPES, signature.results[0]: type}
    args: dict[int, Value] = {}
    # Numbers go last, to take the types of their neighbours.
    for index, arg in sorted(enumerate(term.args), key=lambda pair: isinstance(pair[1], float)):
        args[index] = _build(arg, known.get(signature.args[index], type), bindings, builder)
        known[signature.args[index]] = args[index].type
    values = [args[index] for index in range(len(args))]
    result_type = signature.infer([value.type for value in values]) or type
    constants = [value for value in values if isinstance(value, Const)]
    if len(constants) == len(values):
        return fold(term.op, result_type, constants)
    return builder.emit(term.op, *values, type=result_type)
