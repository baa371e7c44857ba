"""Selects comparisons, logic on bools, selects and the operations across lanes.

Every bool is a mask. Where a branch or a scalar select needs one in SCC, a scalar comparison is simply made again, so
that SCC never has to be kept.
"""

from collections.abc import Callable

from ...ir import Const, Instr, Value, const, ops
from ...ir.types import BOOL, I32
from ...ir.values import fold
from ..machine import Constant, Operand, Reg, without_nots
from . import isa
from .dpp import ROW_HALF_MIRROR, ROW_MIRROR, Dpp, quad_perm
from .emitter import Emitter
from .opcode import ISA, Opcode
from .operands import VCC, ZERO, is_vector, sgpr
from .select_floats import Source, apply, source_of
from .shuffles import select_shuffle

# The test, its opposite, and the letter of the type.
_TESTS = {
    ops.FEQ: ("eq", "neq", "f"),
    ops.FNE: ("neq", "eq", "f"),
    ops.FLT: ("lt", "nlt", "f"),
    ops.FGE: ("ge", "nge", "f"),
    ops.IEQ: ("eq", "ne", "u"),
    ops.INE: ("ne", "eq", "u"),
    ops.SLT: ("lt", "ge", "i"),
    ops.SGE: ("ge", "lt", "i"),
    ops.ULT: ("lt", "ge", "u"),
    ops.UGE: ("ge", "lt", "u"),
}

# As it is, with its second argument inverted, and with its result inverted.
_LOGIC = {ops.AND: ("and", "andn2", "nand"), ops.OR: ("or", "orn2", "nor"), ops.XOR: ("xor", "xnor", "xnor")}


def set_scc(e: Emitter, condition: Value) -> None:
    """For a uniform bool."""
    if condition.instr and (op := _scalar_test(e, condition.instr)):
        e.salu(op, *map(e.operand, condition.instr.args))
    else:
        e.salu(e.lm.and_, e.operand(condition), e.lm.exec)


def _test_name(instr: Instr, is_inverted: bool) -> str:
    test, opposite, letter = _TESTS[instr.op]
    return f"cmp_{opposite if is_inverted else test}_{letter}{instr.args[0].type.bits}"


def _scalar_test(e: Emitter, instr: Instr, is_inverted: bool = False) -> Opcode | None:
    if instr.op not in _TESTS or any(is_vector(e.operand(arg)) for arg in instr.args if arg.type.kind != "float"):
        return None
    return ISA.get("s_" + _test_name(instr, is_inverted).replace("_ne_", "_lg_"))


def _is_election(instr: Instr) -> bool:
    """Returns whether a comparison asks, of each lane, if it is the first active one."""
    lane, first = instr.args[0].defined_by(ops.SYSTEM), instr.args[1].defined_by(ops.READ_FIRST)
    if instr.op is not ops.IEQ or not lane or not first or first.next is not instr:
        return False
    return lane.attrs["name"] == "lane_id" and first.args[0] is lane.result


def _compare(e: Emitter, instr: Instr, is_inverted: bool = False) -> Operand:
    if _is_election(instr) and not is_inverted:
        lane = e.salu(ISA[f"s_ff1_i32_{e.lm.suffix}"], e.lm.exec)
        return e.salu(ISA[f"s_lshl_{e.lm.suffix}"], Constant(1, e.lm.cls.size), lane)
    if op := _scalar_test(e, instr, is_inverted):
        e.salu(op, *map(e.operand, instr.args))
        return e.salu(e.lm.cselect, e.lm.all, e.lm.none)
    return apply(e, ISA["v_" + _test_name(instr, is_inverted)], [source_of(arg) for arg in instr.args])


def combine_masks(e: Emitter, instr: Instr) -> Operand:
    if instr.op is ops.NOT:
        inner = instr.args[0].instr if len(instr.args[0].uses) == 1 else None
        if inner and inner.op in _TESTS:
            return _compare(e, inner, is_inverted=True)
        name, args = (_LOGIC[inner.op][2], inner.args) if inner and inner.op in _LOGIC else ("not", instr.args)
    else:
        name, args = _LOGIC[instr.op][0], instr.args
        for plain, other in (args, args[::-1]):
            negation = other.defined_by(ops.NOT)
            if negation and len(negation.args[0].uses) > 1:  # otherwise the negation itself is likely to be free
                name, args = _LOGIC[instr.op][1], [plain, negation.args[0]]
                break
    result = e.salu(ISA[f"s_{name}_{e.lm.suffix}"], *map(e.operand, args))
    if any(user.op is ops.SELECT for user in instr.result.uses):
        result.hint = VCC
    return result


def _select(e: Emitter, instr: Instr) -> Operand:
    condition, is_inverted = without_nots(instr.args[0])
    yes, no = instr.args[:0:-1] if is_inverted else instr.args[1:]
    if_yes, if_no = e.operand(yes), e.operand(no)
    is_mask = instr.result.type is BOOL
    if not e.is_divergent(condition) and not is_vector(if_yes) and not is_vector(if_no):
        set_scc(e, condition)
        return e.salu(e.lm.cselect if is_mask else isa.S_CSELECT, if_yes, if_no)
    if is_mask:
        mask = e.operand(condition)
        return e.salu(e.lm.or_, e.salu(e.lm.and_, if_yes, mask), e.salu(e.lm.andn2, if_no, mask))
    return apply(e, isa.V_CNDMASK, [source_of(no), source_of(yes), Source(condition)])


def nonzero(e: Emitter, word: Operand) -> Reg:
    if is_vector(word):
        return e.valu(ISA["v_cmp_ne_u32"], ZERO, word)
    e.salu(ISA["s_cmp_lg_u32"], word, ZERO)
    return e.salu(e.lm.cselect, e.lm.all, e.lm.none)


def as_word(e: Emitter, value: Value) -> Operand:
    """A bool as 0 or 1, and anything else as it is."""
    operand = e.operand(value)
    return e.valu(isa.V_CNDMASK, ZERO, Constant(1), operand) if value.type is BOOL else operand


def _ballot(e: Emitter, instr: Instr) -> Operand:
    lanes = e.salu(e.lm.and_, e.operand(instr.args[0]), e.lm.exec)
    return lanes if lanes.size == 2 else e.pair(lanes, ZERO)


def _source_lanes(index: Value, size: int, depth: int = 2) -> tuple[int, ...] | None:
    """Returns each lane's value of an index that comes from its own number and constants."""
    instr = index.instr
    if instr is not None and instr.op is ops.SYSTEM and instr.attrs["name"] == "lane_id":
        return tuple(range(size))
    if instr is None or not depth or instr.op not in _LOGIC or not isinstance(mask := instr.args[1], Const):
        return None
    lanes = _source_lanes(instr.args[0], size, depth - 1)
    return lanes and tuple(fold(instr.op, I32, (const(I32, lane), mask)).bits for lane in lanes)


def _dpp_for(index: Value, size: int) -> Dpp | None:
    """Returns the control that reads those lanes, as for a quad's swap or broadcast, if there is one."""
    lanes = _source_lanes(index, size)
    candidates = (quad_perm(*(lane & 3 for lane in lanes[:4])), ROW_HALF_MIRROR, ROW_MIRROR) if lanes else ()
    return next((control for control in candidates if control.sources[:size] == lanes), None)


def _read_lane(e: Emitter, instr: Instr) -> Operand:
    value, *chosen = instr.args
    word = as_word(e, value)
    if not is_vector(word):
        return word
    if not chosen:
        word = e.make(isa.V_READFIRSTLANE, sgpr(), [word])
    elif e.is_divergent(chosen[0]) and (control := _dpp_for(chosen[0], e.chip.wave_size)):
        word = e.valu(isa.V_MOV, word, dpp=control)
    elif e.is_divergent(chosen[0]):
        word = select_shuffle(e, word, e.operand(chosen[0]))
    else:
        lane = e.operand(chosen[0])
        lane = Constant(lane.bits % e.chip.wave_size) if isinstance(lane, Constant) else e.scalar(lane)
        word = e.make(isa.V_READLANE, sgpr(), [word, lane])
    return nonzero(e, word) if value.type is BOOL else word


VALUES: dict[ops.Op, Callable[[Emitter, Instr], Operand]] = {
    **dict.fromkeys(_TESTS, _compare),
    ops.SELECT: _select,
    ops.BALLOT: _ballot,
    ops.READ_FIRST: _read_lane,
    ops.READ_LANE: _read_lane,
}
