"""Bad or unsupported text ends in an error that names the line and the cause, and costs only its own program."""

import re

import pytest

from shaderdelta.compiler import limits
from shaderdelta.compiler.errors import CompileError, UnsupportedError
from shaderdelta.compiler.frontends.llvm import read_llvm
from shaderdelta.compiler.ir import validate
from tests.compiler.llvm.running import translate


def error_of(body, before=""):
    """The body's lines are separated by `|`. Its first is line 3."""
    lines = "\n".join(body.split(" | "))
    with pytest.raises(CompileError) as raised:
        translate(f"{before}\ndefine i32 @f(i32 %x, i1 %c, ptr %p) {{\n{lines}\nret i32 %x\n}}\n", "f")
    return raised.value.status, str(raised.value)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%y = add i32 %x 1", "line 3: expected `,`, found `1`"),
        ("%y = frobnicate i32 %x", "line 3: expected an instruction, found `frobnicate`"),
        ("%y = add i32 %x, 1.5", "line 3: expected a value of type i32, found `1.5`"),
        ("%y = add i32 %x, %z", "line 3: %z is not defined here"),
        ("%y = add i64 %x, 1", "line 3: %x is not of type i64"),
        ("%y = fadd i32 %x, 1", "line 3: `fadd` cannot take i32"),
        ("%y = icmp less i32 %x, 1", "line 3: `icmp` has no predicate `less`"),
        ("%y = bitcast i32 %x to double", "line 3: i32 and double differ in size"),
        ("%y = load i32, ptr @nowhere", "line 3: @nowhere is not defined"),
        ("%y = load ptr %p", "line 3: the type that ptr points to is missing"),
        ("%y = getelementptr %unknown, ptr %p, i32 1", "line 3: the type %unknown has no size"),
        ("%y = call i32 @llvm.smax.i32(i32 %x)", "line 3: @llvm.smax.i32 lacks argument 2"),
        ("%x = add i32 1, 1", "line 3: %x is defined twice"),
        ("br label %nowhere", "line 3: there is no block %nowhere"),
        ("%y = add i32 %x, 1 | next:", "line 4: expected a terminator such as `br` or `ret`, found `next:`"),
        ("br label %a | a: | %y = phi i32 [ 0, %a ]", "line 5: the phi has no input from %0"),
        ("ret float 0.0", "line 3: the function returns i32"),
        (
            "br i1 %c, label %a, label %b | a: | %y = add i32 %x, 1 | br label %b | b: | store i32 %y, ptr %p",
            "line 8: %y is not defined on every path to here",
        ),
    ],
)
def test_malformed_text_fails(body, message):
    assert error_of(body) == ("failed", message)


@pytest.mark.parametrize(
    ("body", "construct"),
    [
        ("%y = va_arg ptr %p, i32", "the instruction `va_arg`"),
        ('call void asm sideeffect "s_nop 0", ""()', "inline assembly"),
        ("call void %p()", "an indirect call"),
        ("%y = call i64 @llvm.readcyclecounter()", "the intrinsic @llvm.readcyclecounter"),
        ("%y = zext i32 %x to i128", "the type i128"),
        ("%y = load x86_fp80, ptr %p", "the type x86_fp80"),
        ("%y = load <vscale x 4 x i32>, ptr %p", "a scalable vector"),
        ("%y = addrspacecast ptr %p to ptr addrspace(7)", "the type ptr addrspace(7)"),
        ("%y = alloca i32, i32 %x", "an `alloca` whose size is not constant"),
        ("%y = atomicrmw nand ptr %p, i32 1 seq_cst", "the atomic operation `nand`"),
        ("%y = call i32 @f(i32 %x, i1 %c, ptr %p)", "recursion, through @f,"),
        ("store ptr @f, ptr %p", "the address of @f"),
    ],
)
def test_unsupported_constructs_are_named(body, construct):
    assert error_of(body) == ("unsupported", f"line 3: {construct} is not supported")


@pytest.mark.parametrize("condition", ["%c", "true"])
def test_irreducible_flow_is_refused(condition):
    body = f"br i1 {condition}, label %b, label %a | a: | br i1 %c, label %b, label %end | b: | br label %a | end:"
    if condition == "true":  # the dead entry is the one that the walk takes first
        body = body.replace("label %b, label %a", "label %a, label %b")
    status, message = error_of(body)
    assert status == "unsupported"
    assert re.fullmatch(r"line 2: irreducible control flow: the loop through %[ab] \(line \d\) has .*", message)


@pytest.mark.parametrize(
    ("before", "body", "cause"),
    [
        ("", "%y = alloca i32 | " + "store i32 0, ptr %y | " * 20_000, "instructions: 10,001 is over"),
        ("%self = type { %self }", "%y = alloca %self", "nested too deeply"),
        (
            "define void @g0() { ret void } "
            + "".join(
                f"define void @g{n + 1}() {{ call void @g{n}() call void @g{n}() ret void }} " for n in range(40)
            ),
            "call void @g40()",
            "instructions",
        ),
    ],
    ids=["length", "cycle", "calls"],
)
def test_limits_refuse(before, body, cause, monkeypatch):
    monkeypatch.setattr(limits, "MAX_INSTRUCTIONS", 10_000)
    status, message = error_of(body, before)
    assert status == "unsupported"
    assert re.match(rf"line \d+: .*{cause}", message)


def test_text_that_is_no_module():
    with pytest.raises(CompileError, match="line 2: expected a definition or a declaration, found `Dear`"):
        read_llvm("; a comment\nDear maintainers,\n")
    with pytest.raises(CompileError, match="line 2: expected a definition or a declaration, found `defne`"):
        read_llvm("declare void @g()\ndefne void @f() {\n  ret void\n}\n")
    with pytest.raises(UnsupportedError, match="defines no function"):
        read_llvm("declare void @f()\n")


def test_a_broken_function_costs_only_its_own_program():
    first, second = read_llvm("define void @a() {\n  what\ndefine void @b() {\n  ret void\n}\n")
    validate(second.translate())
    with pytest.raises(CompileError, match="line 2: expected an instruction"):
        first.translate()
