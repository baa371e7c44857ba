"""Which rewrites the checker lets through and which it catches. Only undefined behaviour may be refined."""

import pytest

from shaderdelta.compiler import driver
from shaderdelta.compiler.ir import format_module, ops
from shaderdelta.compiler.ir.types import BUFFER
from shaderdelta.compiler.pipeline import PASSES, configure
from shaderdelta.compiler.runner import Pass
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.compiler.verify import Checker, Execution, MiscompileError

from .modules import check_rewrite, shader

SEEN = "store %own, %x offset=32\n"
"""Gives every case something defined to compare."""

NAN = "%zero = fsub %x, %x\n%nan = fdiv %zero, %zero\n"
SLOT = "%slot = ptradd @tile, %word\n"
NEXT_SLOT = SLOT + "%flipped = xor %word, 4\n%next = ptradd @tile, %flipped\n"
PAIRED = (
    "%pair = and %word, -8\n%slot = ptradd @tile, %pair\nstore %slot, 1\nbarrier\n"
    "%r: i32 = load %slot\nif %odd {\nstore %slot, 2\n}\n"
)
UNSURE = "%unsure = slt undef:i32, %lane\n"


COUNTING = "%n = phi [start: 0], [latch: %next]\n%next = iadd %n, 1\n"
LONG_LOOP = "loop {\n" + COUNTING + "%done = ieq %next, 0\nif %done {\nbreak\n}\nlatch:\n}"


def in_odd_lanes(code):
    return f"if %odd {{\n{code}\n}}\n"


ALLOWED = {
    "undef becomes anything": ("output undef:i32", "output 5"),
    "uninitialised private memory": ("var @v: private size=4\n%r: i32 = load @v\noutput %r", "output 5"),
    "uninitialised shared memory": (SLOT + "%r: i32 = load %slot\noutput %r", "output 5"),
    "division by zero": ("%r = udiv 9, %bit\noutput %r", "output 9"),
    "a private index out of bounds": (
        "var @v: private size=4\nvar @w: private size=256\nstore @v, 1\nstore @w, 2\n"
        "%p = ptradd @v, %word\n%r: i32 = load %p\noutput %r",
        "output 1",
    ),
    "a read past the end of a table": ("%r: i32 = load @table offset=4\noutput %r", "output 5"),
    "a shared store out of bounds": (
        SLOT + "store %slot, 1 offset=4\nbarrier\n%r: i32 = load @tile offset=8\noutput %r",
        "output 5",
    ),
    "a private store out of bounds": (
        "var @v: private size=4\n" + in_odd_lanes("store @v, 1 offset=4") + "output %bit",
        "output 0",
    ),
    "the trips of a loop with an undefined exit": (
        "loop {\n%n = phi [start: 0], [latch: %next]\n%next = iadd %n, 1\n%done = ult undef:i32, -1\n"
        "if %done {\nbreak\n}\nlatch:\n}\noutput %next",
        "output 7",
    ),
    "a derivative beside an inactive lane": (
        in_odd_lanes("%r = ddx %x\nstore %own, %r"),
        in_odd_lanes("store %own, 1"),
    ),
    "a read of an inactive lane": (in_odd_lanes("%r = read_lane %x, 0\nstore %own, %r"), in_odd_lanes("store %own, 1")),
    "another NaN as an output": (NAN + "output %nan", "output 0xffc00001:f32"),
    "another NaN in memory, stored as an integer": (NAN + "store %own, %nan", "store %own, 0xffc00001"),
    "the bits of a computed NaN": (NAN + "%r: i32 = bitcast %nan\noutput %r", "output 0xffc00001"),
    "the bits of a computed NaN, through memory": (
        NAN + "var @v: private size=4\nstore @v, %nan\n%r: i32 = load @v\noutput %r",
        "output 0xffc00001",
    ),
    "either side of an undefined branch": (
        UNSURE + "if %unsure {\nstore @other, 1\nthen:\n} else {\nelse:\n}\n%r = phi [then: 1], [else: 2]\noutput %r",
        "output 3",
    ),
    "a store that an undefined branch happened to skip": (
        "%never = ieq undef:i32, 12345\nif %never {\nstore @other, 999\n}",
        "store @other, 999",
    ),
    "an undefined discard": (UNSURE + "%both = and %unsure, %odd\ndiscard %both\noutput %x", "output %x"),
    "an undefined address": ("%p = ptradd @other, undef:i32\nstore %p, 999", "store @other, 999"),
    "racing stores": ("store @other, %lane", "store @other, 0"),
    "a read that races with a later write": (
        NEXT_SLOT + "store %slot, 1\nbarrier\n%r: i32 = load %next\nstore %slot, 2\noutput %r",
        "output 2",
    ),
    "a read of a byte that two lanes write, by one of them": (
        PAIRED + "store %slot, 2\noutput %r",
        "output 2",
    ),
    "a read of a byte that only another lane writes": (
        PAIRED + "%s = select %odd, 1, %r\noutput %s",
        "%s = select %odd, 1, 2\noutput %s",
    ),
    "a barrier that only some lanes reach": (
        NEXT_SLOT + "store %slot, 1\n" + in_odd_lanes("barrier") + "%r: i32 = load %next\noutput %r",
        "output 2",
    ),
    "the order of atomics": (
        "%r: i32 = atomic @other, 1 operation=add\noutput %r",
        in_odd_lanes("%a: i32 = atomic @other, 2 operation=add") + "output 0",
    ),
    "the order of float sums": ("%r: f32 = atomic @other, %x operation=fadd", "store @other, 999"),
    "where a variable lies": (
        "var @v: private size=4\n%r: i32 = bitcast @v\noutput %r",
        "var @pad: private size=4\nvar @v: private size=4\n%r: i32 = bitcast @v\noutput %r",
    ),
    "a select of bools as logic": (
        "%r = select %odd, undef:bool, false\noutput %r",
        "%r = and %odd, undef:bool\noutput %r",
    ),
}

CAUGHT = {
    "an entry of a table": ("%r: i32 = load @table\noutput %r", "output 5", "not 42"),
    "the last bit": (
        "output 1.0",
        "output 1.0000001",
        r"location\[0\].0 in lane 0 is 1.0000001 \(0x3f800001\), not 1.0",
    ),
    "the sign of zero": ("output 0.0", "output -0.0", "is -0.0"),
    "one lane": ("output 0", "%c = ieq %lane, 37\n%r = select %c, 1, 0\noutput %r", "in lane 37 is 1"),
    "a lost output": ("output %x", "", "is not written in lane 0"),
    "a lost discard": ("discard %odd", "", "lane 1 should be discarded"),
    "a wrong store": (in_odd_lanes("store %own, 998"), in_odd_lanes("store %own, 999"), "byte 64 of @out, from lane 1"),
    "a stray store": ("", "store @other, 999 offset=-8", "byte -8 of @other, which nothing should write, holds 999"),
    "a defined value made undefined": ("output 0", "output undef:i32", "not 0"),
    "the defined side of a select": ("%r = select %odd, 1, undef:i32\noutput %r", "output 2", "in lane 1 is 2"),
    "a division beside one by zero": ("%r = udiv 9, %bit\noutput %r", "output 8", "in lane 1 is 8"),
    "a NaN that becomes a number": (NAN + "store %own, %nan", "store %own, 1.0", "holds 1.0"),
    "a NaN's payload that was only moved": ("store %own, 0x7fc01234:f32", "store %own, 0x7fc00000:f32", "0x7fc01234"),
    "a derivative sunk into an arm": (
        "%r = ddx %x\n" + in_odd_lanes("store %own, %r"),
        in_odd_lanes("%r = ddx %x\nstore %own, %r"),
        "from lane 1",
    ),
    "a ballot hoisted out of an arm": (
        in_odd_lanes("%r = ballot true\nstore %own, %r"),
        "%r = ballot true\n" + in_odd_lanes("store %own, %r"),
        "from lane 1",
    ),
    "code after an undefined branch has ended": (UNSURE + "if %unsure {\n}\noutput 1", "output 2", "is 2"),
    "the total of racing atomics": (
        "%r: i32 = atomic @other, 1 operation=add",
        "%r: i32 = atomic @other, 2 operation=add",
        "byte 0 of @other",
    ),
    "the result of an atomic that one lane has to itself": (
        "store %own, 4\n%r: i32 = atomic %own, 1 operation=add\noutput %r",
        "store %own, 5\noutput 5",
        "is 5",
    ),
    "a flag that all lanes set alike": ("store @other, 998", "store @other, 999", "holds 999"),
    "a read after a barrier": (
        NEXT_SLOT + "store %slot, 1\nbarrier\n%r: i32 = load %next\noutput %r",
        "output 2",
        "is 2",
    ),
    "a read by the only lane that writes the byte": (PAIRED + "output %r", "output 2", "in lane 1 is 2"),
    "swapped texture coordinates": (
        "%r: f32 = sample @image, %x, 0.5 dim=2d roles=(image coord coord)\noutput %r",
        "%r: f32 = sample @image, 0.5, %x dim=2d roles=(image coord coord)\noutput %r",
        "output",
    ),
}


@pytest.mark.parametrize("case", ALLOWED)
def test_allowed(case):
    before, after = ALLOWED[case]
    assert check_rewrite(SEEN + before, SEEN + after).name == "match"


@pytest.mark.parametrize("case", CAUGHT)
def test_caught(case):
    before, after, message = CAUGHT[case]
    with pytest.raises(MiscompileError, match=f"^miscompiled by rewrite: .*{message}"):
        check_rewrite(SEEN + before, SEEN + after)


def test_an_inexact_pass_is_not_compared():
    assert check_rewrite("output 1.0", "output 1.0000001", inexact=True).name == "match"


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("", "", "no defined output"),
        ("output undef:f32", "output 1.0", "no defined output"),
        (NAN + "output %nan", NAN + "output %nan", "no defined output"),
        (SEEN + LONG_LOOP, SEEN, "did not end within 200,000 steps"),
        (SEEN, SEEN + "loop {\n}", "reaches a limit after rewrite"),
    ],
)
def test_inconclusive(before, after, reason):
    padding = "fence\n" * 100  # fewer trips to the limit
    verdict = check_rewrite(*(body.replace("latch:\n", "latch:\n" + padding) for body in (before, after)))
    assert verdict.name == "inconclusive"
    assert reason in verdict.reason


def test_a_huge_workgroup_is_not_run():
    module = shader(SEEN)
    module.workgroup_size = (2**20, 2**20, 1)
    assert "the limit is 4,096" in Checker(module).verdict.reason


def test_machine_code_is_compared_at_its_own_subgroup_size():
    module = shader("%id: i32 = system name=local_id\n%at = shl %id, 2\n%p = ptradd @out, %at\nstore %p, %lane")

    def simulator(lanes_in_a_subgroup):
        def simulate(inputs):
            run = Execution(inputs, 16)
            addresses = inputs.address(module.variables[0], offset=4 * inputs.lanes)
            run.store(BUFFER, inputs.lanes, addresses, (inputs.lanes % lanes_in_a_subgroup).astype("u4"))
            return run

        return simulate

    assert Checker(module).check_code(module, simulator(16)).name == "match"
    with pytest.raises(MiscompileError, match="byte 64 of @out, from lane 16, holds 16"):
        Checker(module).check_code(module, simulator(64))


def compile_verified(body, passes=None):
    text = format_module(shader(body, stage="fragment")).encode()
    return driver.compile_shader("ir", text, [configure(passes and f"passes = {passes}")], list(TARGETS), verify=True)


def test_the_driver_names_the_pass_at_fault_and_keeps_the_metrics(monkeypatch):
    def swap_subtractions(context):
        for instr in context.module.entry.body.instrs():
            if instr.op is ops.FSUB:
                instr.set_args(instr.args[::-1])
                context.fired()

    monkeypatch.setitem(PASSES, "licm", Pass("licm", "", swap_subtractions))
    body = "%a = fmul %x, 3.0\n%b = fmul %x, 3.0\n%c = fsub %a, %x\n%d = fadd %b, %c\noutput %d"
    programs = compile_verified(body, ["fast_math", "cse", "licm", "remove_dead_code"])
    assert {program.target for program in programs} == set(TARGETS)
    for program in programs:
        assert (program.status, program.verified) == ("miscompiled", None)
        assert program.error.startswith("miscompiled by licm: output location[0].0 in lane")
        assert program.code.metrics["instructions"] > 0


def test_the_driver_gives_each_program_its_verdict():
    assert {program.verified for program in compile_verified("output %x")} == {"match"}
    for program in compile_verified(""):
        assert (program.status, program.verified) == ("ok", "inconclusive")
        assert "no defined output" in program.record.warnings[0]


def compiled(body):
    text = format_module(shader(body)).encode()
    return driver.compile_shader("ir", text, [configure()], ["vega"], verify=True)


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("%r: i32 = load 0:buffer\nstore %own, %r", "match"),
        ("%p = ptradd 16:uniform, %word\n%r: i32 = load %p\nstore %own, %r", "match"),
        ("%p = select %odd, @other, 0:buffer\n%r: i32 = load %p\nstore %own, %r", "match"),
        ("store 0:buffer, 7", "inconclusive"),
    ],
)
def test_an_access_through_a_literal_buffer_pointer_is_undefined(body, verdict):
    assert {(program.status, program.verified) for program in compiled(SEEN + body)} == {("ok", verdict)}


@pytest.mark.parametrize(
    "trip",
    [
        "store %own, 1",
        "store %own, 1\nif %odd {\nbreak\n}",
        COUNTING + "store %own, %n\nloop {\nbreak\n}",
    ],
)
def test_a_loop_that_never_ends_is_given_up_after_a_few_trips(trip, monkeypatch):
    steps = []
    monkeypatch.setattr(Execution, "step", counting(Execution.step, steps))
    verdict = Checker(shader(f"loop {{\n{trip}\nlatch:\n}}")).verdict
    assert verdict == ("inconclusive", "it enters a loop that never ends")
    assert sum(steps) < 20_000


def counting(step, counts):
    return lambda run, count: (counts.append(count), step(run, count))


@pytest.mark.parametrize("place", ["@count", "%own"])
def test_a_loop_that_counts_in_memory_is_run_to_its_end(place):
    trip = (
        f"%n: i32 = load {place}\n%next = iadd %n, 1\nstore {place}, %next\n%done = uge %n, 140\nif %done {{\nbreak\n}}"
    )
    module = shader(f"var @count: private size=4\nstore {place}, 0\nloop {{\n{trip}\n}}\noutput %next")
    assert Checker(module).verdict.name == "match"
