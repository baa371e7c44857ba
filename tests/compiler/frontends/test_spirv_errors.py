"""Bad and unsupported binaries end in an error that gives the word and the cause."""

import json
import re
from pathlib import Path

import pytest

from shaderdelta.compiler.errors import CompileError, UnsupportedError
from shaderdelta.compiler.frontends.spirv import binary, function, memory, read_spirv
from shaderdelta.compiler.frontends.spirv import glsl as extended
from testkit.programs import ROOT, lacking
from tests.compiler.frontends.shaders import compute_assembly, glsl, translate


def sample():
    return (ROOT / "corpus" / "shaders").rglob("*.spv")


def failure(data):
    with pytest.raises(CompileError) as caught:
        translate(data)
    return caught.value.status, re.sub(r"^word \d+, ", "", re.sub(r"%\d+", "%n", str(caught.value)), count=1)


def test_damaged_headers():
    good = min(sample()).read_bytes()
    assert failure(b"") == ("failed", "word 0: not SPIR-V, since the file is empty")
    assert failure(b"#version 450\n") == ("failed", "word 0: not SPIR-V, since the magic number is wrong")
    assert failure(good[:12]) == ("failed", "word 3: the file is truncated in the middle of its header")
    assert failure(good[:101]) == ("failed", "word 25: the file is truncated in the middle of a word")
    assert failure(good[:4] + b"\0\7\1\0" + good[8:]) == ("unsupported", "word 1: SPIR-V version 1.7 is not supported")


def test_every_truncation_is_noticed():
    good = min((path.read_bytes() for path in sorted(sample())), key=len)
    for end in range(20, len(good), 4):
        status, message = failure(good[:end])
        assert status == "failed"
        assert re.search("truncated|the file ends", message), message


BAD_BODIES = {
    "%x = OpIAdd %int %i1 %nowhere": ("failed", "OpIAdd: %n is not a value that is defined before this use"),
    "%x = OpFAdd %float %i1 %i1": ("failed", "OpFAdd: the types `i32 i32 -> i32` do not fit fadd: `F F -> F`"),
    "%x = OpIAdd %float %i1 %i1": ("failed", "OpIAdd: the result does not have the declared type"),
    "OpStore %index %i1": ("failed", "OpStore: the memory is read-only"),
    "%x = OpAccessChain %to_word %buffer %i3": ("failed", "OpAccessChain: the index 3 is outside the struct"),
    "OpBranch %int %next = OpLabel": ("failed", "OpBranch: %n is not a block of this function"),
    """%c = OpIEqual %bool %lane %i1 OpSelectionMerge %end None OpBranchConditional %c %arm %end
    %arm = OpLabel %x = OpIAdd %int %lane %i1 OpBranch %end %end = OpLabel OpStore %out %x""": (
        "failed",
        "OpStore: %n is not defined on every path to this use",
    ),
    "%x = OpFunctionCall %void %main": ("unsupported", "OpEntryPoint: recursion, through function.2"),
    "%x = OpReadClockKHR %int %i3": ("unsupported", "OpReadClockKHR: this instruction is not supported"),
    "%x = OpExtInst %int %glsl IMix %i1 %i1 %i1": ("unsupported", "OpExtInst: GLSL.std.450 IMix is not supported"),
}


@pytest.mark.parametrize("body", BAD_BODIES, ids=lambda body: BAD_BODIES[body][1])
def test_bad_instructions_are_named(body):
    assert failure(compute_assembly(body)) == BAD_BODIES[body]


def test_other_stages_are_named():
    (entry,) = read_spirv(glsl("tesc", "layout(vertices = 3) out; void main() {}"))
    assert entry.stage == "tess_control"
    with pytest.raises(UnsupportedError, match="no TessellationControl stage: the radv toolchain takes it"):
        entry.translate()


def test_limits():
    huge = "%n = OpConstant %int 1000000 %array = OpTypeArray %int %n"
    assert "scalars in one value: 1,000,000" in failure(compute_assembly("%x = OpUndef %array", huge))[1]
    copies = "".join(f"%x{number} = OpUndef %array " for number in range(50))
    assert "scalars in all values" in failure(compute_assembly(copies, huge.replace("1000000", "50000")))[1]
    nested = "%t0 = OpTypeStruct %int " + "".join(f"%t{level + 1} = OpTypeStruct %t{level} " for level in range(600))
    assert "levels of types" in failure(compute_assembly("%x = OpUndef %t600", nested))[1]


def test_the_names_agree_with_the_khronos_grammar():
    path = Path("/usr/include/spirv/unified1/spirv.core.grammar.json")
    if not path.exists():
        lacking("the SPIR-V grammar", "spirv-headers")
    known = {entry["opcode"]: entry["opname"] for entry in reversed(json.loads(path.read_text())["instructions"])}
    core = {number: f"Op{name}" for number, name in binary.names("Op").items() if number < 4096}
    assert core.items() <= known.items()


def test_the_tables_hold_real_names_and_all_of_glsl_std_450():
    assert {*function._HANDLERS, *function._EFFECTS, *memory.POINTERS} <= set(binary.names("Op").values())
    assert set(binary.names("GLSL.std.450").values()) ^ set(extended.HANDLERS) == {"IMix"}  # which was withdrawn


@pytest.mark.parametrize(
    ("opcode", "reason"),
    [(4456, "OpTypeCooperativeMatrixKHR: cooperative matrices are not"), (60000, "Opcode 60000: this declaration")],
)
def test_a_type_that_is_newer_than_the_front_end_is_unsupported_wherever_it_is_used(opcode, reason):
    declarations = f"%uint = OpTypeInt 32 0 !{4 << 16 | opcode} %new %float %i3 %array = OpTypeArray %new %i2"
    status, error = failure(compute_assembly("%x = OpUndef %array", declarations))
    assert status == "unsupported"
    assert reason in error
