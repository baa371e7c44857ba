import pytest

from shaderdelta.compiler.errors import InvalidIRError
from shaderdelta.compiler.ir import Undef, const, edit, ops, parse_module, ssa, validate
from shaderdelta.compiler.ir.dominance import Dominance
from shaderdelta.compiler.ir.types import I32

LOOP = """
fragment shader
entry main() {
start:
  %i: i32 = input location=0 interpolation=flat
  %c = ine %i, 0
  loop {
  header:
    %n: i32 = phi [start: 0], [latch: %merged]
    if %c {
    then: %a = iadd %n, 1
    } else {
    orelse: %b = iadd %n, 2
    }
  join:
    %merged: i32 = phi [then: %a], [orelse: %b]
    %done = sge %merged, 9
    if %done {
    exit: break
    }
  latch:
  }
after:
  %last: i32 = phi [exit: %merged]
  output %last
}
"""
NAMES = ["start", "header", "then", "orelse", "join", "exit", "stay", "latch", "after"]


class Loop:
    def __init__(self, text=LOOP):
        self.module = parse_module(text)
        self.function = self.module.entry
        vars(self).update(zip(NAMES, self.function.body.blocks(), strict=True))


@pytest.fixture
def loop():
    return Loop()


@pytest.mark.parametrize(("jump", "target"), [(ops.BREAK, "after"), (ops.CONTINUE, "header"), (ops.RETURN, None)])
def test_a_jump_leaves_the_old_successor_and_feeds_the_new_one(loop, jump, target):
    sum_in_arm = loop.then.first.result

    edit.add_jump(loop.then, jump, phi_input=lambda _: const(I32, 7))

    validate(loop.module)
    assert loop.join.preds == loop.join.phis[0].sources == [loop.orelse]
    assert not sum_in_arm.uses
    assert loop.then.succs == ([getattr(loop, target)] if target else [])
    if target:
        assert getattr(loop, target).phis[0].input_from(loop.then) is const(I32, 7)


def test_jumps_in_both_arms_leave_a_phi_with_no_input_in_an_unreachable_block(loop):
    before = Dominance(loop.function)

    edit.add_jump(loop.then, ops.BREAK)
    edit.add_jump(loop.orelse, ops.BREAK)

    validate(loop.module)
    assert loop.join.phis[0].inputs() == []
    assert before.is_reachable(loop.join)
    assert not Dominance(loop.function).is_reachable(loop.join)


def test_a_jump_before_an_if_leaves_both_arms_and_deletes_what_follows(loop):
    counter = loop.header.phis[0]

    edit.add_jump(loop.header, ops.BREAK, phi_input=lambda _: counter.result)

    validate(loop.module)
    assert loop.function.body.blocks() == [loop.start, loop.header, loop.after]
    assert counter.sources == [loop.start]
    assert counter.result.uses == {loop.after.phis[0]: 1}


def test_removing_a_jump_gives_the_restored_edge_undef(loop):
    edit.add_jump(loop.then, ops.BREAK)

    edit.remove_jump(loop.then)

    validate(loop.module)
    assert isinstance(loop.join.phis[0].input_from(loop.then), Undef)
    assert loop.after.phis[0].sources == [loop.exit]


def test_a_new_edge_can_break_dominance_which_repair_mends():
    loop = Loop(LOOP.replace("output %last", "output %merged"))
    edit.add_jump(loop.then, ops.BREAK)
    with pytest.raises(InvalidIRError, match="does not dominate"):
        validate(loop.module)

    ssa.repair(loop.function)

    validate(loop.module)
    phi = loop.after.last.args[0].instr
    assert phi.input_from(loop.exit) is loop.join.phis[0].result
    assert isinstance(phi.input_from(loop.then), Undef)


def test_the_fault_leaves_a_stale_input_that_the_validator_names(loop):
    with edit.stale_phi_sources(True):
        edit.add_jump(loop.then, ops.BREAK)

    with pytest.raises(
        InvalidIRError, match=r"block b4, `%5: i32 = phi .*`: the phi has an input from b2, which is not a"
    ):
        validate(loop.module)


def test_splitting_the_last_block_of_a_loop_renames_the_back_edge(loop):
    node = edit.insert_if(loop.latch, None, loop.start.last.result)

    validate(loop.module)
    assert loop.header.phis[0].sources == [loop.start, node.after]
