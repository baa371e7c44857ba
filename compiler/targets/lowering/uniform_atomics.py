"""Lets one lane do an atomic for its whole subgroup, where all have one address, as `nir_opt_uniform_atomics` does.

%old = atomic %p, %x      ->      %sum = reduce %x
                                  if (this is the first lane) { %first = atomic %p, %sum }
                                  %old = iadd (read_first %first), (exclusive scan of %x)
"""

from ...ir import TRUE, Function, If, Instr, Module, Value, const, ops, undef
from ...ir.interface import ATOMIC_OPERATIONS
from ...ir.types import BOOL, GENERIC, I32, I64, PRIVATE
from ...runner import Context, function_pass
from ..uniformity import Uniformity
from .code import Code

_MERGEABLE = ("add", "and", "or", "xor", "smin", "smax", "umin", "umax")
_LANE = "lane"
"""Beside the axes of a workgroup."""
_MAX_DEPTH = 6


@function_pass(required=True)
def merge_uniform_atomics(function: Function, context: Context) -> None:
    """Combine the operands of an atomic across the subgroup, where all lanes have the same address."""
    module, instrs = context.module, function.body.instrs()
    atomics = [instr for instr in instrs if _is_mergeable(instr)]
    # After a demote, nothing tells which lanes are helpers.
    if not atomics or module.workgroup_size == (1, 1, 1) or any(instr.op is ops.DEMOTE for instr in instrs):
        return
    uniformity = Uniformity(function)
    chosen = [
        (atomic, uniformity.is_divergent(atomic.args[-1]))
        for atomic in atomics
        if not any(map(uniformity.is_divergent, atomic.args[:-1])) and not _runs_in_one_lane(atomic, module, uniformity)
    ]
    # Backwards, so that splitting a block never moves the code after the next atomic.
    for atomic, has_divergent_data in reversed(chosen):
        code = Code.at(atomic)
        if module.stage == "fragment":
            node = code.begin_if(code(ops.NOT, code.emit(ops.SYSTEM, type=BOOL, name="helper_invocation")))
            old = _merged(code, atomic, has_divergent_data)
            old = code.join(node, old, undef(old.type))
        else:
            old = _merged(code, atomic, has_divergent_data)
        atomic.replace_with(old)
        context.fired()


def _is_mergeable(instr: Instr) -> bool:
    if instr.op is not ops.ATOMIC and instr.op is not ops.IMAGE_ATOMIC:
        return False
    is_shared_by_lanes = instr.op is ops.IMAGE_ATOMIC or instr.args[0].type not in (PRIVATE, GENERIC)
    return is_shared_by_lanes and instr.attrs["operation"] in _MERGEABLE and instr.result.type in (I32, I64)


def _merged(code: Code, atomic: Instr, has_divergent_data: bool) -> Value:
    """Writes the merged atomic, and returns the value that each lane would have found."""
    *place, data = atomic.args
    op = ATOMIC_OPERATIONS[atomic.attrs["operation"]]
    assert op is not None
    if atomic.is_used and has_divergent_data:  # the last lane's scan all but gives the total
        below = code.emit(ops.REDUCE, data, combine=op.name, scan="exclusive")
        total = code.emit(ops.READ_LANE, code(op, below, data), code(ops.FIND_MSB, code.emit(ops.BALLOT, TRUE)))
    else:
        below, total = None, code.emit(ops.REDUCE, data, combine=op.name)
    lane = code.emit(ops.SYSTEM, type=I32, name="lane_id")
    node = code.begin_if(code(ops.IEQ, lane, code.emit(ops.READ_FIRST, lane)))
    first = code.add(atomic.op, [*place, total], [data.type], **atomic.attrs).result
    code.end(node)
    if not atomic.is_used:
        return const(data.type, 0)
    first = code.emit(ops.READ_FIRST, code.join(node, first, undef(data.type)))
    return code(op, first, below or code.emit(ops.REDUCE, data, combine=op.name, scan="exclusive"))


def _runs_in_one_lane(instr: Instr, module: Module, uniformity: Uniformity) -> bool:
    """Returns whether the ifs around an instruction compare the lane's ids with uniform values, as `id == 0` does."""
    fixed: set[int | str] = set()
    region = instr.block.region
    while not isinstance(owner := region.owner, Function | None):
        if isinstance(owner, If):
            fixed |= _fixed_ids(owner.condition, region is owner.then, uniformity)
        region = owner.before.region
    size = module.workgroup_size or (0, 0, 0)
    return _LANE in fixed or (module.stage == "compute" and all(size[axis] == 1 or axis in fixed for axis in range(3)))


def _fixed_ids(condition: Value, holds: bool, uniformity: Uniformity, depth: int = _MAX_DEPTH) -> set[int | str]:
    instr = condition.instr
    if instr is None or not depth:
        return set()
    if instr.op is (ops.AND if holds else ops.OR):
        return set().union(*(_fixed_ids(arg, holds, uniformity, depth - 1) for arg in instr.args))
    if instr.op is (ops.IEQ if holds else ops.INE) and not all(map(uniformity.is_divergent, instr.args)):
        return _ids_in(instr.args[uniformity.is_divergent(instr.args[1])], _MAX_DEPTH)
    return set()


def _ids_in(value: Value, depth: int) -> set[int | str]:
    instr = value.instr
    if instr is None or not depth:
        return set()
    if instr.op is ops.SYSTEM:
        ids: dict[str, set[int | str]] = {"lane_id": {_LANE}, "local_id": {instr.attrs["component"]}}
        return ids.get(instr.attrs["name"], set())
    is_linear = instr.op in (ops.IADD, ops.IMUL, ops.SHL)
    return set().union(*(_ids_in(arg, depth - 1) for arg in instr.args)) if is_linear else set()
