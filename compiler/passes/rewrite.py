"""Applies tables of algebraic rules.

A rule reads `(fmul a 1) -> a`. In the pattern, a name matches any value, `#name` a constant, a number a constant of
that value in whichever type, and `(op! ...)` an instruction with one user. Commutative opcodes match either way round.
In the replacement, constant parts are folded, and a conversion gives the type of the replaced instruction.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..ir import Builder, Const, Function, Instr, Type, Undef, Value, const, ops
from ..ir.interface import FAST
from ..ir.types import TYPES
from ..ir.values import fold, type_of

Bindings = dict[str, Value]
_Shape = tuple[Any, ...]
"""An instruction's opcode, whether it has an argument twice, and what made each argument."""


@dataclass(frozen=True, slots=True)
class Apply:
    op: ops.Op
    args: tuple[Term, ...]
    used_once: bool = False


Term = Apply | str | float
"""A string is a name, `#name` or `undef`."""


class Rule:
    def __init__(self, text: str, when: Callable[..., object] | None = None, needs: str = "") -> None:
        """`when` takes the pattern's names as keywords, and may veto a match.

        `needs` lists the fast-math flags that every matched instruction must have.
        """
        self.needs = frozenset(needs.split())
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


class _Matcher:
    """One order of a rule's pattern, as flat lists of tests.

    The tests refer to a list of values: the instruction's arguments, then those of each inner instruction in turn.
    """

    def __init__(self, pattern: Apply, rule: Rule) -> None:
        self.pattern, self.rule = pattern, rule
        self._inner: list[tuple[int, ops.Op, bool]] = []
        self._numbers: list[tuple[int, str]] = []
        self._classes: list[tuple[int, type[Value]]] = []
        self._repeats: list[tuple[int, int]] = []
        self._names: dict[str, int] = {}
        terms = list(pattern.args)
        for index, term in enumerate(terms):  # grows as it goes
            if isinstance(term, Apply):
                self._inner.append((index, term.op, term.used_once))
                terms += term.args
            elif not isinstance(term, str):
                self._numbers.append((index, term.hex()))
            elif term == "undef":
                self._classes.append((index, Undef))
            else:
                if term[0] == "#":
                    self._classes.append((index, Const))
                if (first := self._names.setdefault(term.lstrip("#"), index)) != index:
                    self._repeats.append((index, first))
        self.needs_repeat = any(index < len(pattern.args) for index, _ in self._repeats)
        """Two of the instruction's own arguments must be the same."""

    def match(self, instr: Instr) -> tuple[Bindings, frozenset[str]] | None:
        """Returns what the names stand for, and the fast-math flags that all the matched instructions have."""
        values = [*instr.args]
        for index, op, used_once in self._inner:
            maker = values[index].instr
            if maker is None or maker.op is not op or (used_once and len(values[index].uses) > 1):
                return None
            values += maker.args
        for index, first in self._repeats:
            if values[index] is not values[first]:
                return None
        for index, kind in self._classes:
            if type(values[index]) is not kind:
                return None
        for index, number in self._numbers:
            if values[index] is not _literal(values[index].type, number):
                return None
        flags = instr.fast_math
        for index, _, _ in self._inner:
            if (maker := values[index].instr) and maker.attrs:
                flags &= maker.fast_math
        return {name: values[index] for name, index in self._names.items()}, flags


class RuleSet:
    """The first rule that matches wins. Each must lead towards a form that no rule turns back."""

    def __init__(self, rules: Iterable[Rule], *, inexact: bool = False) -> None:
        """An inexact rule that names no flags needs them all. A replacement has the flags of what it replaces."""
        self.rules = tuple(rules)
        self._inexact = inexact
        self._by_op: dict[ops.Op, list[Rule]] = {}
        for rule in self.rules:
            self._by_op.setdefault(rule.pattern.op, []).append(rule)
        self._matchers = cache(self._make_matchers)
        self._candidates: dict[_Shape, list[_Matcher]] = {}
        numbers = {term.hex() for rule in self.rules for term in rule.pattern.args if isinstance(term, float)}
        self._named_constants = {_literal(type, number) for type in TYPES.values() for number in numbers}

    def apply(self, function: Function) -> int:
        """Rewrites in one sweep, and returns how often."""
        count = 0
        by_op, named, known = self._by_op, self._named_constants, self._candidates
        for block in function.body.blocks():
            instr = block.first
            while instr is not None:
                if instr.op in by_op and instr.result.uses:
                    # What made each argument rules out most patterns, and few such combinations occur.
                    args = instr.args
                    if len(args) == 2:  # most are
                        a, b = args
                        first = a.instr.op if a.instr else a if a in named else type(a)
                        second = b.instr.op if b.instr else b if b in named else type(b)
                        shape: _Shape = (instr.op, a is b, first, second)
                    else:
                        shape = (instr.op, len(set(args)) < len(args))
                        for arg in args:
                            shape += (arg.instr.op if arg.instr else arg if arg in named else type(arg),)
                    matchers = known.get(shape)
                    if matchers is None:
                        matchers = known[shape] = self._matchers_for(*shape)
                    previous = instr.prev
                    if matchers and self._rewrite(instr, matchers):
                        count += 1
                        instr = block.first if previous is None else previous.next  # the new code may match again
                        continue
                instr = instr.next
        return count

    def _make_matchers(self, op: ops.Op) -> list[_Matcher]:
        return [_Matcher(order, rule) for rule in self._by_op[op] for order in dict.fromkeys(_orders(rule.pattern))]

    def _matchers_for(self, op: ops.Op, has_repeat: bool, *makers: object) -> list[_Matcher]:
        return [
            matcher
            for matcher in self._matchers(op)
            if (has_repeat or not matcher.needs_repeat) and all(map(_could_be, matcher.pattern.args, makers))
        ]

    def _rewrite(self, instr: Instr, matchers: list[_Matcher]) -> bool:
        for matcher in matchers:
            if (match := matcher.match(instr)) and self._replace(instr, matcher.rule, *match):
                return True
        return False

    def _replace(self, instr: Instr, rule: Rule, bindings: Bindings, flags: frozenset[str]) -> bool:
        if (self._inexact and not flags >= (rule.needs or FAST)) or not rule.allows(bindings):
            return False
        if isinstance(rule.replacement, str) and bindings[rule.replacement].type is not instr.result.type:
            return False
        builder = Builder.at(instr)
        builder.fast_math = flags
        instr.replace_with(_build(rule.replacement, instr.result.type, bindings, builder))
        return True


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


@cache
def _literal(type: Type, number: str) -> Const:
    """Returns a constant, cached by its text, because 0.0 and -0.0 are equal as numbers."""
    return const(type, float.fromhex(number))


def _build(term: Term, type: Type, bindings: Bindings, builder: Builder) -> Value:
    """Emits a replacement. `type` is what a number or a conversion becomes."""
    if isinstance(term, str):
        return bindings[term]
    if not isinstance(term, Apply):
        return const(type, term)
    signature = term.op.signature
    known = {signature.results[0]: type}
    args: list[Any] = list(term.args)
    # Numbers go last, to take the types of their neighbours.
    for wants_number in (False, True):
        for index, arg in enumerate(term.args):
            if isinstance(arg, float) is wants_number:
                word = signature.args[index]
                args[index] = _build(arg, known.get(word) or TYPES.get(word, type), bindings, builder)
                known[word] = args[index].type
    result_type = signature.infer(list(map(type_of, args))) or type
    if all(isinstance(arg, Const) for arg in args):
        return fold(term.op, result_type, args)
    return builder.add(term.op, args, (result_type,)).result
