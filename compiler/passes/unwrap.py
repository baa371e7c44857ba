"""Turns a loop that never repeats into ifs. Lowered returns, switches and unrolled loops all end up as such loops.

    loop {
      if %c { A; break }                  if %c { A } else { B }
      B; break                     ->
    }

Where a break is not the whole of an arm's story, a flag skips what follows.
"""

from enum import Enum, auto

from .. import limits
from ..ir import FALSE, TRUE, Builder, Function, If, Loop, Region, Type, Variable, edit, ops, ssa
from ..ir.types import BOOL, PRIVATE
from .arms import falls_through, inputs_to_join, substitute
from .promote import promote_variables


class _Breaks(Enum):
    NEVER = auto()
    SOMETIMES = auto()
    ALWAYS = auto()


def runs_once(loop: Loop) -> bool:
    has_continue = any(pred.jump and pred is not loop.before for pred in loop.header.preds)
    if has_continue or falls_through(loop.body):
        return False
    return not any(block.jump and block.jump.op is ops.RETURN for block in loop.body.blocks())


def enforce_nesting(function: Function) -> None:
    what = "levels of ifs and loops after inlining, unrolling and lowering returns"
    limits.enforce(function.body.nesting(), limits.MAX_OPTIMIZED_NESTING, what)


class Unwrapper:
    """Unwraps any number of loops. The function is not valid SSA again until `finish`."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._variables: dict[Variable, Type] = {}

    def variable(self, type: Type) -> Variable:
        """Returns a scalar that `finish` will promote."""
        variable = Variable("carried", PRIVATE, type.size)
        self._variables[variable] = type
        return variable

    def unwrap(self, loop: Loop) -> None:
        for phi in list(loop.header.phis):
            phi.replace_with(phi.input_from(loop.before))
        for phi in list(loop.after.phis):
            variable = self.variable(phi.result.type)
            for source, value in phi.inputs():
                Builder(source).store(variable, value)
            phi.replace_with(Builder.at(phi).load(phi.result.type, variable))
        has_left = self.variable(BOOL)
        Builder(loop.before).store(has_left, FALSE)
        self._remove_breaks(loop.body, has_left)
        edit.paste(edit.cut(loop.header, loop.body.last), loop.before)
        edit.remove(loop)

    def finish(self) -> None:
        if self._variables:
            enforce_nesting(self._function)
            ssa.repair(self._function)
            promote_variables(self._function, self._variables)

    def _remove_breaks(self, region: Region, has_left: Variable) -> _Breaks:
        rest = _Breaks.NEVER
        if region.last.jump:
            Builder(region.last).store(has_left, TRUE)
            edit.remove_jump(region.last)
            rest = _Breaks.ALWAYS
        # Backwards, so that the code which moves into an arm has no breaks left.
        for node in reversed([node for node in region if isinstance(node, If)]):
            then, orelse = (self._remove_breaks(arm, has_left) for arm in node.arms)
            if then is orelse is _Breaks.NEVER:
                continue
            following = edit.cut(node.after, region.last)
            if then is orelse is _Breaks.ALWAYS:
                edit.delete(following)
                rest = _Breaks.ALWAYS
                continue
            if {then, orelse} == {_Breaks.ALWAYS, _Breaks.NEVER}:
                arm = node.then if then is _Breaks.NEVER else node.orelse
                if node.after.phis:
                    substitute(following.instrs(), inputs_to_join(node, arm))
                edit.paste(following, arm.last)
            elif not following.is_empty:
                builder = Builder(node.after)
                edit.paste(following, builder.begin_if(builder.load(BOOL, has_left)).orelse.last)
            rest = _Breaks.ALWAYS if rest is _Breaks.ALWAYS else _Breaks.SOMETIMES
        return rest
