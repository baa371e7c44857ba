"""Writes shaders that grow in one direction each, for the scaling benchmark and the tests that count work.

A shape is written in what GLSL and OpenCL C have in common. It reads the floats `a` and `b`, the lane's index `i`, the
uniform `n` and the buffer `data`, and leaves its result in `a`.
"""

import subprocess
from collections.abc import Callable
from typing import NamedTuple


class Source(NamedTuple):
    body: str
    functions: str = ""


def each(count, line):
    return "\n".join(line(k) for k in range(count))


def length(size):
    """With few constants, since glslang's own time is quadratic in them."""
    return Source(each(size, lambda k: f"a = a * b + {k % 100}.5f; b = b * {k % 100}.25f - a;"))


def blocks(size):
    return Source(each(size, lambda k: f"if (a > {k}.5f) {{ data[i + {k}] = a; a = a * b; }} else a = a - b;"))


def selects(size):
    """Ifs that `fold_phis` turns into one block."""
    return Source(each(size, lambda k: f"if (a > {k}.5f) a = a * b; else a = a - b;"))


def same_condition(size):
    """Ifs that `merge_ifs` turns into one."""
    return Source("bool c = a > b;" + each(size, lambda k: f"if (c) data[i + {2 * k}] = a;"))


def phis(size):
    start = each(size, lambda k: f"float v{k} = a + {k}.5f;")
    step = each(size, lambda k: f"v{k} = v{k} * b + v{(k + 1) % size};")
    total = each(size, lambda k: f"a = a * v{k};")
    return Source(f"{start} for (int j = 0; j < n; j++) {{ if (data[j] > b) {{ data[j] = a; {step} }} }} {total}")


def loops(size):
    return Source(each(size, lambda k: f"for (int j = 0; j < n; j++) a = a * data[j + {k}] + b;"))


def nested_ifs(size):
    opening = each(size, lambda k: f"if (a > {k}.5f) {{ data[i + {k}] = a; a = a * b;")
    return Source(opening + each(size, lambda k: "a = a - b; }"))


def nested_loops(size):
    opening = each(size, lambda k: f"for (int j{k} = 0; j{k} < n; j{k}++) {{ a = a * data[j{k}];")
    return Source(opening + each(size, lambda k: f"data[i + {k}] = a; }}"))


def live_values(size):
    """The second chain starts where the first ends, so no order of instructions frees a value early."""
    first = each(size, lambda k: f"a = a * b + {k}.5f; float v{k} = a;")
    return Source(first + each(size, lambda k: f"a = a * v{k} + b;"))


def distant_uses(size):
    """Many variables, each of which passes many blocks."""
    first = each(size, lambda k: f"float v{k} = a * {k}.5f;")
    return Source(first + blocks(size).body + each(size, lambda k: f"a = a * v{k};"))


def constant_conditions(size):
    """Each if is decided only once the one before it is."""
    chain = each(size, lambda k: f"if (state == {k}) {{ state = state + 1; a = a * b; }}")
    return Source(f"int state = 0; {chain}")


def indexed_accesses(size):
    """In one block, and each becomes a ladder of ifs."""
    reads = each(size, lambda k: f"a = a * v[(i + {k}) & 1] + b;")
    return Source(f"float v[2]; v[0] = a; v[1] = b; {reads}")


def accesses(size):
    return Source(each(size, lambda k: f"a = a * data[i + {2 * k}]; data[i + {2 * k + 1}] = a;"))


def switch_cases(size):
    cases = each(size, lambda k: f"case {3 * k}: a = a * b + {k}.5f; data[i + {k}] = a; break;")
    return Source(f"switch (i) {{ {cases} }}")


def calls(size):
    function = "float f{0}(float x, float y) {{ if (x > y) return x * {0}.5f; return x * y + {0}.25f; }}"
    return Source(each(size, lambda k: f"a = f{k}(a, b) + f0(b, a);"), each(size, function.format))


def call_depth(size):
    function = "float f{0}(float x, float y) {{ return f{1}(x * y + {0}.5f, y) * x; }}"
    functions = "float f0(float x, float y) { return x; }" + each(size, lambda k: function.format(k + 1, k))
    return Source(f"a = f{size}(a, b);", functions)


def early_returns(size):
    return Source(each(size, lambda k: f"if (a > {k}.5f) {{ data[i + {k}] = a; return; }} a = a * b;"))


def breaks(size):
    exits = each(size, lambda k: f"if (a > {k}.5f) break; a = a * b;")
    return Source(f"for (int j = 0; j < n; j++) {{ {exits} }}")


def unrolled_trips(size):
    return Source(f"UNROLL for (int j = 0; j < {size}; j++) a = a * data[i + j] + b;")


def unrolled_exits(size):
    return Source(f"UNROLL for (int j = 0; j < {size}; j++) {{ if (a > data[i + j]) break; a = a * b; }}")


def array_size(size):
    filling = each(size, lambda k: f"a = a * b; v[{k}] = a;")
    return Source(f"float v[{size}]; {filling} v[i % {size}] = b; a = v[n % {size}];")


class Shape(NamedTuple):
    write: Callable[[int], Source]
    usual: int
    """A size that a large but ordinary shader might have."""


SHAPES = {
    write.__name__: Shape(write, usual)
    for write, usual in {
        length: 200,
        blocks: 30,
        selects: 30,
        same_condition: 20,
        phis: 20,
        loops: 8,
        nested_ifs: 4,
        nested_loops: 3,
        live_values: 60,
        distant_uses: 30,
        constant_conditions: 10,
        indexed_accesses: 16,
        accesses: 50,
        switch_cases: 16,
        calls: 12,
        call_depth: 4,
        early_returns: 4,
        breaks: 4,
        unrolled_trips: 10,
        unrolled_exits: 4,
        array_size: 16,
    }.items()
}

_GLSL = """#version 460
#extension GL_EXT_control_flow_attributes : require
#define UNROLL [[unroll]]
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data {{ float data[]; }};
layout(push_constant) uniform Parameters {{ int n; }};
{functions}
void main() {{
int i = int(gl_LocalInvocationID.x); float a = data[i], b = data[i + 64];
{body}
data[i] = a;
}}
"""

_OPENCL = """#define UNROLL _Pragma("unroll")
{functions}
kernel void shape(global float *data, int n) {{
int i = __builtin_amdgcn_workitem_id_x(); float a = data[i], b = data[i + 64];
{body}
data[i] = a;
}}
"""


def _pipe(command, data):
    return subprocess.run([*command, "-", "-o", "-"], input=data, stdout=subprocess.PIPE, check=True).stdout


def as_spirv(source):
    """Compiles a shape without optimisation, so that every variable is in memory."""
    return _pipe(["glslc", "-fshader-stage=compute"], _GLSL.format(**source._asdict()).encode())


def as_llvm(source):
    """Compiles a shape and only promotes its variables, so that the phis and the blocks are as written."""
    clang = ["clang-19", "-x", "cl", "-target", "amdgcn-amd-amdhsa", "-nogpulib"]
    options = ["-mcpu=gfx900", "-fbracket-depth=10000", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]
    text = _pipe([*clang, *options], _OPENCL.format(**source._asdict()).encode())
    return _pipe(["opt-19", "-passes=mem2reg", "-S"], text)


FORMATS = {"spirv": as_spirv, "llvm": as_llvm}
