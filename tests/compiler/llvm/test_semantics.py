"""Instructions and intrinsics compute what they do in `lli`, at every width.

A case is the text between its arguments %x, %y and %z and its result %r. Both ends are converted to and from i64.
"""

import re
from itertools import product

import pytest

from tests.compiler.llvm.running import run, run_lli, seeded_rows, translate

USUAL = ("i8", "i16", "i32", "i64", "<4 x i16>")
ANY = (*USUAL, "i1", "i3", "i24", "i37", "<3 x i7>")
FLOATS = ("float", "double", "<2 x float>")
FLOAT_BITS = {"half": 16, "float": 32, "double": 64}

PRELUDE = """
%record = type { i8, <3 x i16>, [2 x { i16, i64 }], i1 }
%packed = type <{ i8, i32, i16 }>
@table = constant [4 x %packed] [%packed <{ i8 1, i32 -2, i16 3 }>, %packed zeroinitializer,
                                 %packed <{ i8 4, i32 5, i16 6 }>, %packed <{ i8 7, i32 u0xBEEF, i16 9 }>]
@text = constant [4 x i8] c"a\\5C\\00\\FF"
@floats = constant { float, double, half } { float 0x3FB99999A0000000, double -1.5e+10, half 0xH3C01 }
define i64 @bump(ptr byval([2 x i64]) %copy) {
  %old = load i64, ptr %copy
  store i64 0, ptr %copy
  ret i64 %old
}
define { i8, <2 x i16> } @choose(i1 %which, i32 %bits) {
  %pair = bitcast i32 %bits to <2 x i16>
  br i1 %which, label %1, label %3
  %2 = insertvalue { i8, <2 x i16> } { i8 1, <2 x i16> undef }, <2 x i16> %pair, 1
  ret { i8, <2 x i16> } %2
  ret { i8, <2 x i16> } { i8 2, <2 x i16> <i16 3, i16 4> }
}
"""


def split(type):
    count, _, lane = type.strip("<>").rpartition(" x ")
    return int(count or 1), lane


def lane_bits(type):
    return FLOAT_BITS.get(split(type)[1]) or int(split(type)[1][1:])


def like(type, lane):
    return f"<{split(type)[0]} x {lane}>" if type.startswith("<") else lane


def splat(type, number):
    return f"splat ({split(type)[1]} {number})" if type.startswith("<") else str(number)


def intrinsic(name, type, count, result=None, more="", target="%r"):
    lanes, lane = split(type)
    suffix = (f"v{lanes}" if lanes > 1 else "") + (f"f{FLOAT_BITS[lane]}" if lane in FLOAT_BITS else lane)
    args = ", ".join(f"{type} %{name}" for name in "xyz"[:count])
    return f"{target} = call {result or type} @llvm.{name}.{suffix}({args}{more})"


def integer_cases():
    for type in ANY:
        for opcode in ("add", "sub", "mul", "and", "or", "xor"):
            yield type, f"%r = {opcode} {type} %x, %y", type
        for predicate in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"):
            yield type, f"%r = icmp {predicate} {type} %x, %y", like(type, "i1")
        if type == "i1":
            continue
        for opcode in ("shl", "lshr", "ashr"):
            yield type, f"%n = urem {type} %y, {splat(type, lane_bits(type))}; %r = {opcode} {type} %x, %n", type
        for opcode in ("udiv", "urem", "sdiv", "srem"):  # by neither 0 nor -1
            divisor = f"%even = and {type} %y, {splat(type, -2)}; %n = or {type} %even, {splat(type, 2)}"
            yield type, f"{divisor}; %r = {opcode} {type} %x, %n", type
    for source, target in product(("i1", "i3", "i8", "i24", "i32", "i37", "i64"), repeat=2):
        opcodes = ("zext", "sext") if lane_bits(source) < lane_bits(target) else ("trunc",) * (source != target)
        for opcode in opcodes:
            yield source, f"%r = {opcode} {source} %x to {target}", target


def integer_intrinsic_cases():
    for type in ANY:
        for name, count in (("smin", 2), ("smax", 2), ("umin", 2), ("umax", 2), ("ctpop", 1)):
            yield type, intrinsic(name, type, count), type
        yield type, intrinsic("abs", type, 1, more=", i1 false"), type
    for type in USUAL:
        for name in ("ctlz", "cttz"):
            yield type, intrinsic(name, type, 1, more=", i1 false"), type
        for name in ("fshl", "fshr"):
            yield type, intrinsic(name, type, 3), type
            yield type, intrinsic(name, type, 2, more=f", {type} {splat(type, 5)}"), type
            yield type, intrinsic(name, type, 2, more=f", {type} {splat(type, 64)}"), type
        yield type, intrinsic("bitreverse", type, 1), type
        if type != "i8":
            yield type, intrinsic("bswap", type, 1), type
        for name in ("sadd", "uadd", "ssub", "usub"):
            yield type, intrinsic(f"{name}.sat", type, 2), type
        for name in ("sadd", "uadd", "ssub", "usub", "smul", "umul"):
            pair = f"{{ {type}, {like(type, 'i1')} }}"
            call = intrinsic(f"{name}.with.overflow", type, 2, pair, target="%both")
            yield type, f"{call}; %r = extractvalue {pair} %both, 1", like(type, "i1")
    for name, type in product(("add", "mul", "and", "or", "xor", "smin", "umax"), ("<4 x i16>", "<8 x i1>")):
        yield type, intrinsic(f"vector.reduce.{name}", type, 1, split(type)[1]), split(type)[1]


def float_cases():
    ordered = ("eq", "ne", "lt", "le", "gt", "ge")
    for type in FLOATS:
        for opcode in ("fadd", "fsub", "fmul", "fdiv"):
            yield type, f"%r = {opcode} {type} %x, %y", type
        yield type, f"%r = fneg {type} %x", type
        for predicate in ("true", "false", "ord", "uno", *(order + test for order in "ou" for test in ordered)):
            yield type, f"%r = fcmp {predicate} {type} %x, %y", like(type, "i1")
        for name in ("fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round"):
            yield type, intrinsic(name, type, 1), type
        for name in ("copysign", "minimum", "maximum"):
            yield type, intrinsic(name, type, 2), type
        for mask in (0, 3, 4, 96, 144, 264, 504, 516, 63, 960, 1023, 682):
            yield type, intrinsic("is.fpclass", type, 1, like(type, "i1"), f", i32 {mask}"), like(type, "i1")
    yield "float", "%r = fpext float %x to double", "double"
    yield "double", "%r = fptrunc double %x to float", "float"
    for type, (opcode, back) in product(("i1", "i8", "i24", "i32"), (("sitofp", "fptosi"), ("uitofp", "fptoui"))):
        yield type, f"%r = {opcode} {type} %x to float", "float"
        yield type, f"%f = {opcode} {type} %x to double; %r = {back} double %f to {type}", type


def vector_cases():
    shapes = ("i64", "<2 x i32>", "<4 x i16>", "<8 x i8>", "<2 x float>", "double", "<64 x i1>", "<4 x half>")
    for source, target in (*product(shapes, repeat=2), ("<3 x i16>", "<2 x i24>"), ("<3 x i7>", "i21")):
        if source.startswith("<") and target.startswith("<"):
            count, lane = split(target)
            yield (
                source,
                f"%v = bitcast {source} %x to {target}; %r = extractelement {target} %v, i32 {count - 1}",
                lane,
            )
        yield source, f"%r = bitcast {source} %x to {target}", target
    v = "<4 x i16>"
    yield v, f"%r = shufflevector {v} %x, {v} %y, <3 x i32> <i32 7, i32 0, i32 4>", "<3 x i16>"
    yield v, f"%r = shufflevector {v} %x, {v} poison, <4 x i32> zeroinitializer", v
    yield v, f"%i = and i64 %c, 3; %r = extractelement {v} %x, i64 %i", "i16"
    yield v, f"%i = trunc i64 %c to i2; %r = insertelement {v} %x, i16 -7, i2 %i", v
    yield v, f"%m = icmp slt {v} %z, zeroinitializer; %r = select <4 x i1> %m, {v} %x, {v} %y", v
    yield v, f"%m = icmp slt i64 %c, 0; %r = select i1 %m, {v} %x, {v} %y", v
    for which in ("true", "false", "%odd"):
        call = f"%odd = trunc i64 %b to i1; %s = call {{ i8, <2 x i16> }} @choose(i1 {which}, i32 %x)"
        yield "i32", f"{call}; %r = extractvalue {{ i8, <2 x i16> }} %s, 1", "<2 x i16>"


def memory_cases():
    filled = "%p = alloca [3 x i64]; store [3 x i64] [i64 1, i64 -2, i64 3], ptr %p; store i64 %c, ptr %p"
    shifted = f"{filled}; %q = getelementptr i8, ptr %p, i32 3; %n = and i64 %b, 7"
    for type in ("i8", "i16", "i24", "i40", "i56", "<3 x i8>", "<2 x i16>", "float"):
        yield type, f"{shifted}; store {type} %x, ptr %q, align 1; %r = load i64, ptr %p", "i64"
        yield type, f"{shifted}; %r = load {type}, ptr %q, align 1", type
    for length, (target, source) in product(("5", "%n"), (("%q", "%p"), ("%p", "%q"))):
        move = f"call void @llvm.memmove.p0.p0.i64(ptr {target}, ptr {source}, i64 {length}, i1 false)"
        yield "i8", f"{shifted}; {move}; %r = load i64, ptr %p", "i64"
    for length in ("7", "%n"):
        fill = f"call void @llvm.memset.p0.i64(ptr align 4 %p, i8 %x, i64 {length}, i1 false)"
        copy = f"call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @table, i64 {length}, i1 false)"
        yield from (("i8", f"{shifted}; {call}; %r = load i64, ptr %p", "i64") for call in (fill, copy))
    fill = "call void @llvm.memset.p0.i64(ptr align 4 %p, i8 %x, i64 1200, i1 false)"
    yield (
        "i8",
        f"%p = alloca i32, i32 300; {fill}; %q = getelementptr i32, ptr %p, i32 299; %r = load i32, ptr %q",
        "i32",
    )
    for operation in ("xchg", "add", "sub", "and", "or", "xor", "min", "max", "umin", "umax"):
        atomic = f"%old = atomicrmw {operation} ptr %p, i64 %x seq_cst"
        yield "i64", f"{filled}; {atomic}; %new = load i64, ptr %p; %r = sub i64 %new, %old", "i64"
    swap = "%p = alloca i32; store i32 %x, ptr %p; %s = cmpxchg ptr %p, i32 %y, i32 %z monotonic monotonic"
    yield "i32", f"{swap}; %r = extractvalue {{ i32, i1 }} %s, 1", "i1"
    yield "i32", f"{swap}; %r = load i32, ptr %p", "i32"
    for indices in ("i2 %x", "i2 %x, i32 1, i32 2", "i64 -3, i32 2, i2 %y, i32 1", "i8 1, i32 3"):
        yield "i2", f"%p = getelementptr %record, ptr null, {indices}; %r = ptrtoint ptr %p to i64", "i64"
    yield (
        "i2",
        "%i = zext i2 %x to i32; %p = getelementptr %packed, ptr @table, i32 %i, i32 1; %r = load i32, ptr %p, align 1",
        "i32",
    )
    yield "i8", "%r = load i16, ptr getelementptr ([4 x %packed], ptr @table, i32 0, i32 2, i32 2), align 1", "i16"
    yield "i8", "%r = load i32, ptr @text, align 1", "i32"
    for field, type in enumerate(("float", "double", "half")):
        yield (
            "i8",
            f"%r = load {type}, ptr getelementptr ({{ float, double, half }}, ptr @floats, i32 0, i32 {field})",
            type,
        )
    yield "i8", f"{filled}; %old = call i64 @bump(ptr byval([2 x i64]) %p); %r = load i64, ptr %p", "i64"


def function(name, source, body, result):
    def integer(type):
        return f"i{split(type)[0] * lane_bits(type)}"

    def cast(opcode, value, old, new):
        return f"{'bitcast' if old == new else opcode} {old} {value} to {new}"

    lines = [f"define i64 @{name}(i64 %a, i64 %b, i64 %c) {{"]
    for arg, given in zip("xyz", "abc", strict=True):
        lines += [f"%{arg}.bits = {cast('trunc', '%' + given, 'i64', integer(source))}"]
        lines += [f"%{arg} = bitcast {integer(source)} %{arg}.bits to {source}"]
    lines += body.split("; ")
    value = "%r"
    if split(result)[1] in ("float", "double") and "bitcast" not in body and "load" not in body:
        lines += [f"%nan = fcmp uno {result} %r, %r"]  # which NaN comes out is up to the machine
        lines += [f"%known = select {like(result, 'i1')} %nan, {result} {splat(result, '12345.0')}, {result} %r"]
        value = "%known"
    lines += [f"%r.bits = bitcast {result} {value} to {integer(result)}"]
    lines += [f"%wide = {cast('zext', '%r.bits', integer(result), 'i64')}", "ret i64 %wide", "}", ""]
    return "\n".join(lines)


@pytest.mark.parametrize("cases", [integer_cases, integer_intrinsic_cases, float_cases, vector_cases, memory_cases])
def test_results_agree_with_lli(cases):
    functions = {f"case{number}": function(f"case{number}", *case) for number, case in enumerate(cases())}
    rows = seeded_rows(0)
    expected = run_lli(PRELUDE + "".join(functions.values()), list(functions), rows)
    wrong = [
        text
        for name, text in functions.items()
        if run(translate((PRELUDE if re.search(r"@(?!llvm|case)|%record", text) else "") + text), rows)
        != [expected[name]]
    ]
    assert not wrong, "\n".join(wrong)
