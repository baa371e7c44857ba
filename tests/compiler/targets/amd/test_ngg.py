"""Vertex shaders on RDNA2, which export their own triangles and may cull them."""

import numpy as np
import pytest

from shaderdelta.compiler.ir import parse_module
from shaderdelta.compiler.targets.amd import ngg, ngg_abi
from shaderdelta.compiler.targets.amd.geometry_engine import CULLING
from shaderdelta.compiler.targets.amd.simulator import draw
from shaderdelta.compiler.verify import Execution, MiscompileError, SeededInputs
from tests.compiler.targets.amd.compiling import assert_llvm_agrees, compile_module, mnemonics, verified

POSITION = "".join(f"%p{k}: f32 = input location=0 component={k}\n" for k in range(4))
POSITION += "".join(f"output %p{k} name=position component={k}\n" for k in range(4))
VARYINGS = """
%u: f32 = input location=1
%instance: i32 = system name=instance_index
%root: f32 = fsqrt %u
output %root
output %instance index=1
"""


def vertex_shader(body=VARYINGS, position=POSITION):
    return parse_module(
        f"vertex shader\nvar @data: buffer size=512 binding=(0 0)\nentry main() {{\n{position}{body}\n}}"
    )


def culls(code):
    return "s_barrier" in mnemonics(code)


@pytest.mark.parametrize("chip", ["wave64", "wave32"])
@pytest.mark.parametrize("is_on", [True, False])
def test_a_full_workgroup_keeps_its_outputs(chip, is_on):
    module = vertex_shader()
    module.workgroup_size = (ngg_abi.GROUP_LANES, 1, 1)
    code = verified(module, chip=chip, ngg_culling=is_on)
    assert culls(code) == is_on == (code.metrics["lds"] > 0)
    assert_llvm_agrees([code], chip)


def varyings(count):
    return "".join(
        f"%v{k}: f32 = fmul %p0, {k}.5\noutput %v{k} index={k // 4} component={k % 4}\n" for k in range(count)
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (varyings(24), True),
        (varyings(25), False),
        ("store @data, 1", False),
        ("%lane: i32 = system name=lane_id\noutput %lane", False),
        ("%first: f32 = read_first %p0\noutput %first", False),
        ("output 1 name=viewport", False),
    ],
    ids=["six varyings", "seven", "a store", "the lane's number", "another lane's value", "a viewport"],
)
def test_which_shaders_cull(body, expected):
    assert culls(verified(vertex_shader(body), chip="wave64")) == expected


def test_only_what_both_parts_need_is_computed_twice():
    position = POSITION.replace("output %p3", "%w: f32 = fexp2 %p3\noutput %w")
    position = position.replace("output %p2", "%z: f32 = flog2 %p2\noutput %z")
    names = mnemonics(verified(vertex_shader(VARYINGS + "output %w index=2", position), chip="wave64"))
    assert [names.count(name) for name in ("v_exp_f32", "v_log_f32", "v_sqrt_f32")] == [2, 1, 1]


# The corners as (x, y, w). In the simulated viewport, pixels' centres lie at odd multiples of 1/128.
TRIANGLES = {
    "in front": [(0, 0, 1), (1, 0, 1), (0, 1, 1)],
    "facing away": [(0, 0, 1), (0, 1, 1), (1, 0, 1)],
    "right of the viewport": [(2, 0, 1), (3, 0, 1), (2, 1, 1)],
    "below it": [(0, -3, 1), (1, -3, 1), (0, -2, 1)],
    "far and in it": [(2, 0, 4), (3, 0, 4), (2, 1, 4)],
    "behind the eye": [(0, 0, -1), (0, 1, -1), (1, 0, -1)],
    "partly behind": [(-2, 0, -1), (2, 1, 1), (3, 0, 1)],
    "between pixels": [(0, 0, 1), (1 / 256, 0, 1), (0, 1, 1)],
    "over one pixel": [(1 / 256, 1 / 256, 1), (1 / 64, 1 / 256, 1), (1 / 256, 1 / 64, 1)],
}
VISIBLE = {"in front", "far and in it", "partly behind", "over one pixel"}


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        ({}, VISIBLE),
        ({ngg_abi.CULLS_SMALL: 0}, VISIBLE | {"between pixels"}),
        ({ngg_abi.CULLS_BACK: 0}, VISIBLE | {"facing away"}),
        ({ngg_abi.FRONT_IS_CCW: 0}, {"facing away"}),
        ({ngg_abi.CULLS_FRONT: 1}, set()),
    ],
)
def test_which_triangles_are_culled(changes, kept):
    module = vertex_shader()
    program, chip, abi = compile_module(module, chip="wave32").simulate.args
    inputs = SeededInputs(module)
    x, y, w = np.array([corner for corners in TRIANGLES.values() for corner in corners]).T
    inputs.given_inputs = {(0, 0): x, (0, 1): y, (0, 3): w}
    triangles = np.arange(len(x)).reshape(-1, 3) + len(x)  # the inputs repeat, and these straddle two waves
    engine = draw(program, chip, abi, Execution(inputs, 32), triangles, {**CULLING, **changes})
    assert {list(TRIANGLES)[index] for index in engine.kept()} == kept
    assert len(engine.vertex_of_each_lane()) == 3 * len(kept)


@pytest.mark.parametrize(("name", "wrong"), [("_IDS", 16), ("_NEW_PLACE", 12), ("_WAVE_COUNTS", 28)])
def test_verification_notices_a_fault_that_only_culling_shows(monkeypatch, name, wrong):
    monkeypatch.setattr(ngg, name, wrong)
    with pytest.raises(MiscompileError):
        verified(vertex_shader(), chip="wave32")
