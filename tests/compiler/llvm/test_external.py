"""A call to a function without a body is an opaque effect with an opaque result, and the user is told."""

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.errors import UnsupportedError
from shaderdelta.compiler.pipeline import configure
from tests.compiler.llvm.running import optimized_text, translate

TEST_FILE = """
declare void @use(i32)
declare { i1, i24, <2 x double> } @get()
declare void @touch(ptr)
declare void @tick()

define double @f(i32 %x, i1 %c) {
entry:
  %local = alloca i32
  store i32 %x, ptr %local
  br i1 %c, label %then, label %end
then:
  call void @touch(ptr %local)
  call void @tick()
  br label %end
end:
  %held = load i32, ptr %local
  call void @use(i32 %held)
  %got = call { i1, i24, <2 x double> } @get()
  %odd = extractvalue { i1, i24, <2 x double> } %got, 1
  %wide = zext i24 %odd to i32
  call void @use(i32 %wide)
  %pair = extractvalue { i1, i24, <2 x double> } %got, 2
  %y = extractelement <2 x double> %pair, i32 1
  ret double %y
}
"""


def optimized(body):
    return optimized_text(f"define i32 @f(i32 %x, ptr %p) {{\n{body}\n}}")


def test_a_test_file_compiles_and_verifies_with_a_warning_for_each_function():
    for program in compile_shader("llvm", TEST_FILE.encode(), [configure()], ["vega", "gen9"], verify=True):
        assert (program.status, program.error, program.verified) == ("ok", None, "match")
        assert [warning.split()[0] for warning in program.record.warnings] == ["@touch", "@tick", "@use", "@get"]


def test_calls_are_neither_dropped_nor_shared():
    text = optimized(
        "%a = call i32 @g(i32 %x)\n%b = call i32 @g(i32 %x)\ncall i32 @g(i32 %x)\n%d = sub i32 %a, %b\nret i32 %d"
    )
    assert [text.count(word) for word in ("store", "fence", "load", "isub")] == [3, 3, 3, 1]


@pytest.mark.parametrize(("call", "loads"), [("", 0), ("call void @g()", 1)])
def test_a_call_may_change_memory(call, loads):
    assert optimized(f"store i32 %x, ptr %p\n{call}\n%y = load i32, ptr %p\nret i32 %y").count("load") == loads


def test_a_kernel_that_lacks_its_library_is_refused():
    text = "define amdgpu_kernel void @k() {\n%x = call float @__ocml_cbrt_f32(float 1.0)\nret void\n}"
    with pytest.raises(UnsupportedError, match="line 2: a call to @__ocml_cbrt_f32, which needs its library"):
        translate(text)
