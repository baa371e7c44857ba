"""Text from any release, as people paste it, and the conventions by which it becomes IR."""

import re
from pathlib import Path

import pytest

from shaderdelta.compiler.errors import CompileError
from shaderdelta.compiler.frontends.llvm import read_llvm
from shaderdelta.compiler.ir import format_module, parse_module
from shaderdelta.corpus import bundled_corpus
from tests.compiler.llvm.running import optimized_text, run, translate

SAMPLES = Path(__file__).parent / "samples"

LOOP = """
define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end, !llvm.loop !0
end:
  ret i32 %i
}
!0 = distinct !{!0, !1}
"""

CAST_WEB = """
define void @f(i32 %n, i64 %slot, ptr %out) {
entry:
  %array = alloca [300 x float]
  %p = getelementptr [300 x float], ptr %array, i64 0, i64 %slot
  %start = uitofp i32 %n to float
  %start.bits = bitcast float %start to i32
  br label %loop
loop:
  %bits = phi i32 [ %start.bits, %entry ], [ %sum.bits, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %q = getelementptr [300 x float], ptr %array, i64 0, i32 %i
  store i32 %bits, ptr %p
  %item.bits = load i32, ptr %q
  %item = bitcast i32 %item.bits to float
  %total = bitcast i32 %bits to float
  %sum = fadd float %total, %item
  %sum.bits = bitcast float %sum to i32
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  store float %sum, ptr %out
  ret void
}
"""


@pytest.mark.parametrize("name", ["old_syntax.ll", "new_syntax.ll"])
@pytest.mark.parametrize(
    "paste", [str, lambda text: text.replace("\n", "\r\n"), lambda text: text.replace("  ", "\xa0\t")]
)
def test_every_release_gives_the_same_function(name, paste):
    module = translate(paste((SAMPLES / name).read_text()), "sum")
    assert run(module, [[1], [2], [3]])[0][:3] == [0x0101 + 30 + total for total in (10, 30, 60)]
    assert "loop 2 {" in format_module(module)


def test_a_fence_and_a_banner_from_a_bug_report_are_skipped():
    assert optimized_text(f"```llvm\n*** IR Dump After SROA ***{LOOP}```\n") == optimized_text(LOOP)


def test_an_atomic_load_stays_in_its_loop():
    text = optimized_text(
        LOOP.replace("(i32 %n)", "(ptr addrspace(4) %p)").replace(
            "%more =", "%n = load atomic i32, ptr addrspace(4) %p monotonic, align 4\n%more ="
        )
    )
    assert text.index("loop {") < text.index("load %0 volatile=true")


def test_kernels_are_the_programs_or_else_every_function():
    helper = "define void @helper() { ret void }\n"
    plain = "define void @plain() { ret void }\n"

    def names(text):
        return [entry.name for entry in read_llvm(text)]

    assert names(helper + plain + "declare void @other()") == ["helper", "plain"]
    assert names(helper + "define amdgpu_kernel void @k() { ret void }") == ["k"]
    assert names(helper + "define spir_kernel void @k() { ret void }") == ["k"]
    assert names(helper + plain + '!nvvm.annotations = !{!0}\n!0 = !{ptr @plain, !"kernel", i32 1}') == ["plain"]


def test_a_plain_function_takes_inputs_and_gives_outputs():
    text = optimized_text("""
        define { i32, float } @f(i32 %x, ptr %p, <2 x float> %v, i32 inreg %n) {
          %at = getelementptr i32, ptr %p, i64 3
          store i32 %n, ptr %at
          %y = extractelement <2 x float> %v, i32 1
          %a = insertvalue { i32, float } poison, i32 %x, 0
          %b = insertvalue { i32, float } %a, float %y, 1
          ret { i32, float } %b
        }""")
    assert [line.strip() for line in text.splitlines()[4:-1]] == [
        "%0: i32 = input location=0",
        "%1: global = argument offset=0",
        "%2: f32 = input location=2",
        "%3: i32 = argument offset=8",
        "store %1, %3 offset=12",
        "output %0",
        "output %2 index=1",
    ]


@pytest.mark.parametrize(
    ("hint", "header"),
    [
        ('!"llvm.loop.unroll.full"', "loop unroll {"),
        ('!"llvm.loop.unroll.enable"', "loop unroll {"),
        ('!"llvm.loop.unroll.disable"', "loop rolled {"),
        ('!"llvm.loop.unroll.count", i32 1', "loop rolled {"),
        ('!"llvm.loop.unroll.count", i32 16', "loop 16 {"),
        ('!"llvm.loop.unroll.runtime.disable"', "loop {"),
    ],
)
def test_loop_metadata_becomes_a_hint(hint, header):
    assert header in format_module(translate(f"{LOOP}!1 = !{{{hint}}}"))


def test_bitcasts_reach_the_optimiser_as_written():
    assert format_module(translate(CAST_WEB)).count("bitcast") == 4
    optimized = optimized_text(CAST_WEB)
    assert "f32 = phi" in optimized
    assert "bitcast" not in optimized


@pytest.mark.parametrize(("layout", "offset"), [("", 8), ("e-i64:32", 4)])
def test_the_data_layout_places_fields(layout, offset):
    text = f"""
        target datalayout = "{layout}"
        define i64 @f(ptr %p) {{
          %field = getelementptr {{ i8, i64 }}, ptr %p, i32 0, i32 1
          %x = load i64, ptr %field
          ret i64 %x
        }}"""
    assert f"load %0 offset={offset}" in optimized_text(text)


@pytest.mark.parametrize(("triple", "space"), [("amdgcn-amd-amdhsa", "constant"), ("spir64-unknown-unknown", "global")])
def test_the_triple_numbers_the_address_spaces(triple, space):
    text = f'target triple = "{triple}"\ndefine void @f(ptr addrspace(4) %p) {{ ret void }}'
    assert f"{space} = argument" in format_module(translate(text))


def test_code_behind_a_constant_is_never_translated():
    module = translate("""
        @chip = addrspace(4) constant i32 9000
        define i32 @library(i32 %mode, i32 %x) {
          %chip = load i32, ptr addrspace(4) @chip
          %sum = add i32 %chip, %mode
          switch i32 %sum, label %other [ i32 9001, label %ours ]
        other:
          call void @missing()
          unreachable
        ours:
          ret i32 %x
        }
        define i32 @f(i32 %x) {
          %y = call i32 @library(i32 1, i32 %x)
          ret i32 %y
        }""")
    assert run(module, [[5]])[0][0] == 5
    assert not module.variables


def test_the_bundled_kernels_translate_and_their_text_reads_back():
    paths = sorted(bundled_corpus().rglob("*.ll"))
    assert len(paths) >= 25
    for path in paths:
        for entry in read_llvm(path.read_text()):
            text = format_module(translate(path.read_text(), entry.name))
            assert format_module(parse_module(text)) == text == format_module(entry.translate()), path


def returning_bits(type, literal):
    bits = {"half": "i16", "float": "i32", "double": "i64"}[type]
    return f"""
        define {bits} @f() {{
          %x = call {type} @llvm.ssa.copy({type} noundef {literal})
          %bits = bitcast {type} %x to {bits}
          ret {bits} %bits
        }}"""


@pytest.mark.parametrize(
    ("type", "literal", "bits"),
    [
        ("float", "+qnan", 0x7FC00000),
        ("half", "-qnan", 0xFE00),
        ("double", "+qnan", 0x7FF8000000000000),
        ("float", "+nan(0x3FFFFF)", 0x7FFFFFFF),
        ("float", "-snan(0x123)", 0xFF800123),
        ("double", "+snan(0x1)", 0x7FF0000000000001),
        ("float", "-inf", 0xFF800000),
        ("half", "+inf", 0x7C00),
        ("float", "0x1.fp13", 0x46780000),
        ("double", "-0x1.8p-1", 0xBFE8000000000000),
        ("float", "f0x42B0C0A5", 0x42B0C0A5),
        ("half", "1.275630e-01", 0x3015),
        ("half", "0xH3E00", 0x3E00),
        ("float", "0xFFF4000020000000", 0xFFA00001),
    ],
)
def test_float_literals_of_every_release_have_their_bits(type, literal, bits):
    assert run(translate(returning_bits(type, literal)), [])[0][0] == bits


@pytest.mark.parametrize("literal", ["+snan(0x0)", "+nan(0x400000)", "+nan()", "0x1p99999"])
def test_a_float_literal_without_an_encoding_is_named(literal):
    with pytest.raises(CompileError, match=re.escape(f"line 3: expected a value of type float, found `{literal}`")):
        translate(returning_bits("float", literal))
