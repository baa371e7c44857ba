"""How a loop is unrolled. Whether it is worth it is for `unroll` and the targets to say.

The body is repeated inside the same loop, so that every break stays a break. After a full unroll the loop runs once,
and folding and `remove_dead_control_flow` take away the counter, its exits and the loop itself.
"""

from collections.abc import Sequence

from ..ir import Builder, If, Instr, Loop, Phi, Value, const, edit, ops, ssa, undef
from ..ir.clone import clone_region
from ..ir.types import BOOL
from .arms import falls_through
from .trip_count import CountedExit


def is_straight_loop(loop: Loop) -> bool:
    """Returns whether the loop's only control flow is one exit."""
    node = loop.header.next
    is_one_if = isinstance(node, If) and node.after.next is None and all(arm.first is arm.last for arm in node.arms)
    return is_one_if and falls_through(loop.body) and len(loop.header.preds) == 2


def repeat_body(loop: Loop, copies: int, fully: bool, exit: CountedExit | None) -> None:
    """Replaces the body of a loop that has no continue with copies. With `fully`, they cover all of its trips."""
    copier = _Copier(loop, from_start=fully)
    for index in range(copies):
        values = copier.copy()
        # Only one of the copies can be the one in which a counted exit is taken.
        if exit and fully and index == exit.trips:
            _decide(exit, values, is_taken=True)
        elif exit and not fully and index != exit.trips % copies:
            _decide(exit, values, is_taken=False)
    if fully:
        copier.builder.jump(ops.BREAK)
    else:
        for phi in loop.header.phis:
            phi.set_input(loop.body.last, copier.current[phi.result])
    copier.finish()


def peel(loop: Loop, trips: int, overruns: Sequence[Instr]) -> None:
    """Puts copies of the first trips before a loop that has one break and no continue.

    The loop that remains loses the `overruns`: accesses that are out of bounds from then on.
    """
    copier = _Copier(loop, from_start=True)
    (source,) = loop.after.preds
    for _ in range(trips):
        copier.copy()
    for access in overruns:
        access.replace_with(*(undef(result.type) for result in access.results))
    results = edit.inputs_from(source)
    builder, starts = copier.builder, copier.current
    rest = builder.begin_loop("rolled")
    phis = {value: Phi(value.type) for value in starts}
    copier.current = {value: phi.result for value, phi in phis.items()}
    values = copier.copy()
    for value, phi in phis.items():
        rest.header.add_phi(phi).add_input(rest.before, starts[value])
        phi.add_input(rest.body.last, copier.current[value])
    edit.add_jump(rest.after, ops.BREAK, phi_input=lambda phi: values.get(results[phi], results[phi]))
    copier.finish()


class _Copier:
    """Cuts out a loop's body, and writes copies of it that each go on from the one before."""

    def __init__(self, loop: Loop, from_start: bool) -> None:
        ssa.close_loop(loop)
        self._loop = loop
        self._dead_phis = list(loop.header.phis) if from_start else []
        self.current = {
            phi.result: phi.input_from(loop.before) if from_start else phi.result for phi in loop.header.phis
        }
        """What each phi of the header is in the next copy."""
        self._body = edit.cut(loop.header, loop.body.last)
        self.builder = Builder(loop.header)

    def copy(self) -> dict[Value, Value]:
        """Writes one copy, and returns what each value is in it."""
        values = dict(self.current)
        clone_region(self._body, self.builder, values)
        updates = {phi.result: phi.input_from(self._loop.body.last) for phi in self._loop.header.phis}
        self.current = {value: values.get(update, update) for value, update in updates.items()}
        return values

    def finish(self) -> None:
        edit.delete(self._body)
        for phi in self._dead_phis:
            phi.remove()
        self._loop.hint, self._loop.factor = "rolled", 1


def _decide(exit: CountedExit, values: dict[Value, Value], is_taken: bool) -> None:
    values[exit.node.condition].replace_uses(const(BOOL, is_taken == exit.leaves_on))
