"""Turns optimised IR into machine code.

Passes and front ends that this module does not load cannot affect that code.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .ir import Module
from .ir.clone import clone_module
from .knobs import Knobs
from .passes.inline import leave_one_body
from .runner import Runner, Steps
from .targets import TARGETS, BlockCycles, Code, Listing
from .targets.target import BlockListing, Line
from .timers import timed
from .verify import Checker, MiscompileError, Verdict


class Variant(NamedTuple):
    code: Listing
    outcome: Verdict | MiscompileError | None = None
    """The result of verification, or None where the code was not verified."""


def lowering_for(target: str) -> Steps:
    return [leave_one_body, *TARGETS[target].lowering]


@timed("rest of the back end")
def generate(
    optimized: Module, target: str, knobs: Knobs, checker: Checker | None, validate_each_pass: bool
) -> list[Variant]:
    """Lowers a module and generates its variants.

    It works on a canonical copy, so the code follows from the IR's text alone.
    """
    module = clone_module(optimized)
    checker = checker and checker.fork(validate_each_pass)
    Runner(module, knobs, checker, validate_each_pass=validate_each_pass).run(lowering_for(target))
    if checker is None:
        return [Variant(code) for code in TARGETS[target].generate(module, knobs)]
    checker.check(module)
    return [_checked(checker, module, code, target) for code in TARGETS[target].generate(module, knobs)]


def _checked(checker: Checker, module: Module, code: Code, target: str) -> Variant:
    try:
        return Variant(code, checker.check_code(module, code.simulate, f"the {target} back end"))
    except MiscompileError as error:
        return Variant(code, error)


def to_json(variants: Sequence[Variant]) -> list[Any]:
    """Serialises variants for the cache. It drops their verification results."""
    return [(code.variant, code.metrics, code.blocks) for code, _ in variants]


def from_json(stored: list[Any]) -> list[Variant]:
    def block(cycles: list[Any], lines: list[Any]) -> BlockListing:
        return BlockListing(BlockCycles(*cycles), list(map(Line._make, lines)))

    return [Variant(Listing(name, metrics, [block(*each) for each in blocks])) for name, metrics, blocks in stored]
