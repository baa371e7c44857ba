"""Past a limit, the command refuses and says why, within a cap on memory and CPU time."""

import json
import os
import re
import resource

import pytest
import zstandard

from shaderdelta.reports.readers import parse_log
from shaderdelta.support.errors import UserError
from shaderdelta.support.toml import parse_toml
from shaderdelta.tracker.reviews.patch_files import parse_patches
from testkit.programs import shaderdelta
from tests.compiler.frontends.shaders import compute_assembly
from tests.reports.logs import FOSSIL_HEADER, fossil_row


def capped(*arguments, **options):
    """The caps pass to the compiler's processes too."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    # Each thread has a stack and an arena, which count as data.
    few_threads = os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    return shaderdelta(*arguments, preexec_fn=cap, env=few_threads, timeout=600, **options)


def kernel(body, before=""):
    return f"{before}\ndefine amdgpu_kernel void @k(ptr %p) {{\n{body}\nret void\n}}\n"


def own_ir(body="", before="", size=64):
    return f"compute shader workgroup=({size} 1 1)\n{before}\nentry main() {{\n{body}\n}}\n"


def doubling(first, step):
    return first + "".join(step.format(old=level, new=level + 1) for level in range(40))


def oversized_shaders():
    array = "%n = OpConstant %int {} %array = OpTypeArray %int %n %to_array = OpTypePointer Private %array"
    tables = "".join(f" %v{number} = OpVariable %to_array Private" for number in range(40))
    calls_twice = "func f{new}() {{\ncall function=f{old}\ncall function=f{old}\n}}\n"
    reads = " %to_int = OpTypePointer Private %int"
    return {
        "includes.frag": ('#include "missing.h"\n' * 10_001, "10,000 #include lines"),
        "array.spv": (compute_assembly("%x = OpUndef %array", array.format(2**28)), "scalars in one value"),
        "variables.spv": (
            compute_assembly(
                "".join(f" %p{number} = OpAccessChain %to_int %v{number} %i0" for number in range(40)),
                array.format(65_536) + reads + tables,
            ),
            "scalars in all variables",
        ),
        "value.ll": (kernel("%y = load [4000000000 x i32], ptr %p"), "scalars in one value"),
        "private.ll": (kernel("%y = alloca [4000000000 x i32]"), "bytes in a private variable"),
        "table.ll": (
            kernel("store i32 0, ptr @g", "@g = global [1000000000 x i32] zeroinitializer"),
            "bytes in initialised variables",
        ),
        "types.ll": (kernel(f"%y = alloca {'[1 x ' * 50_000}i32{']' * 50_000}"), "levels of types"),
        "spelling.ll": (
            kernel("%y = alloca %t40", doubling("%t0 = type i8\n", "%t{new} = type [1 x {{ %t{old}, %t{old} }}]\n")),
            "characters to spell",
        ),
        "calls.ir": (
            own_ir("call function=f40", doubling("func f0() {\nfence\n}\n", calls_twice)),
            "instructions after inlining",
        ),
        "nesting.ir": (own_ir("if true {\n" * 100_000 + "}\n" * 100_000), "levels of ifs and loops"),
        "private.ir": (own_ir(before="var @a: private size=99999999999"), "bytes in a private variable"),
        "workgroup.ir": (own_ir(size=10**9), "lanes in a workgroup"),
    }


def test_shaders_past_a_limit_are_unsupported_and_the_rest_go_on(tmp_path):
    shaders = oversized_shaders() | {"huge.spv": (b"", "limit of 64 MiB")}
    for name, (content, _) in shaders.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    os.truncate(tmp_path / "huge.spv", 1 << 40)
    (tmp_path / "zero.ir").write_text(own_ir())

    done = capped("compile", ".", "--json", "--jobs", "1", cwd=tmp_path)

    programs = {program["shader"]: program for program in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1, done.stderr
    assert programs.pop("zero.ir")["status"] == "ok"
    assert programs.keys() == shaders.keys()
    for name, program in programs.items():
        assert (program["status"], shaders[name][1] in program["error"]) == ("unsupported", True), program


def endless_zstd():
    """64 GiB of one letter."""
    return zstandard.compress(b"a" * (1 << 26)) * (1 << 10)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["report", "endless.zst", "endless.zst"], "endless.zst:1: the line is longer than 4,194,304 characters"),
        (["review", "endless.zst"], "larger than 32 MiB"),
        (["compile", ".", "--pipeline", "/dev/zero"], "larger than the limit of 1 MiB"),
        (["experiment", "--vary", "fold.threshold=1..999999999"], "at most 256 candidates"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_endless_input_is_an_error(project, arguments, cause):
    (project.folder / "endless.zst").write_bytes(endless_zstd())
    done = capped(*arguments)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_a_line_may_be_as_long_as_the_limit_and_no_longer():
    before, after = "a - FS shader: 1 inst\n", "\nb - FS shader: 2 inst\n"
    assert parse_log(before + "x" * 2**22 + after, "log").frame.height == 2
    with pytest.raises(UserError, match="log:2: the line is longer"):
        parse_log(before + "x" * (2**22 + 1) + after, "log")


def test_a_table_may_be_only_so_wide():
    with pytest.raises(UserError, match="log:1: the header has more than 1,024 columns"):
        parse_log(FOSSIL_HEADER + ",x" * 100_000 + "\n" + fossil_row(1, 1), "log")


DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
MULTIPART = 'Content-Type: multipart/mixed; boundary="b{0}"\n\n--b{0}\n'


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("\nFrom a Mon Sep 17 00:00:00 2001\nSubject: s\n" * 5001, "at most 5,000 messages"),
        ("".join(map(MULTIPART.format, range(2000))), "mbox: a message is malformed: .*Too many boundaries"),
    ],
    ids=["messages", "depth"],
)
def test_mail_may_have_only_so_many_parts(body, cause):
    with pytest.raises(UserError, match=cause):
        parse_patches({"mbox": f"Subject: s\n{body}\n{DIFF}".encode()})


def test_a_header_of_any_length_is_cut_short():
    (patch,) = parse_patches({"mbox": f"Subject: {'word ' * 200_000}\n\n{DIFF}".encode()}).patches
    assert (patch.subject, patch.diff) == (("word " * 200).strip(), DIFF)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "9" * 5000, "file: not valid TOML: Exceeds the limit (4300 digits)"),
        ("a = " + "[" * 50_000, "file: not valid TOML: maximum recursion depth exceeded"),
        ("a = 1\nb =\xa02\n", "file: not valid TOML: Invalid value (at line 2, column 4)"),
    ],
    ids=["number", "nesting", "no-break space"],
)
def test_bad_toml_names_the_cause(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        parse_toml(text, "file")
