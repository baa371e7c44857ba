"""Every way of ending each of the four arms of two ifs."""

import pytest

from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import PASSES
from shaderdelta.compiler.runner import Runner
from tests.compiler.passes.case_files import build


def merge(arm, ending):
    arms = [f"store %p, {number} offset={4 * number}\n{ending if number == arm else ''}" for number in range(4)]
    ifs = "".join(f"if %c {{\n{then}\n}} else {{\n{orelse}\n}}\n" for then, orelse in (arms[:2], arms[2:]))
    module = build(f"loop {{\n{ifs}break\n}}")
    runner = Runner(module, Knobs({"merge_ifs.across_phis": True}), validate_each_pass=True)
    runner.run([PASSES["merge_ifs"]])
    return len(module.entry.body.ifs()), list(runner.record.refused["merge_ifs"])


@pytest.mark.parametrize("arm", range(4))
@pytest.mark.parametrize("jump", ["break", "continue", "return"])
def test_an_arm_that_ends_in_a_jump_is_refused(arm, jump):
    assert merge(arm, jump) == (2, ["an arm ends in a jump"])


@pytest.mark.parametrize("arm", range(4))
def test_a_discard_is_no_jump(arm):
    assert merge(arm, "discard true") == (1, [])
