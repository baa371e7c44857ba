"""The readers of Mesa's debug output, on short dumps in the layouts of 22.3 and 25.0."""

import pytest

from shaderdelta.reports.diffs.listing import read_listing
from shaderdelta.support.errors import InputError
from shaderdelta.toolchains import Measurement
from shaderdelta.toolchains.command.dumps import attach_dump
from shaderdelta.toolchains.mesa import dumps, passes_to_skip
from shaderdelta.tracker.traces import explanation_of

OLD_LAYOUT = {
    "branch": "\tvec1 32 ssa_{0} = intrinsic load_input ()\n\tif ssa_{0} {{\n\t\tvec1 32 ssa_{1} = fneg ssa_{0}\n\t}}",
    "select": "\tvec1 32 ssa_{0} = intrinsic load_input ()\n\tvec1 32 ssa_{1} = bcsel ssa_{0}, ssa_{0}, ssa_{0}",
    "empty": "\tblock block_0:",
}
NEW_LAYOUT = {
    "branch": "    32    %{0} = @load_input (base=0)\n    if %{0} {{\n        32    %{1} = fneg %{0}\n    }}",
    "select": "    32    %{0} = @load_input (base=0)\n    32    %{1} = bcsel %{0}, %{0}, %{0}",
    "empty": "    block b0:",
}


def nir(stage, body, name="GLSL1"):
    return f"shader: MESA_SHADER_{stage}\nname: {name}\ndecl_function main ()\n\nimpl main {{\n{body}\n}}\n\n"


def intel(stage, width, sha1, *cycles):
    blocks = "".join(
        f"   START B{n} <-B0 ({each} cycles)\nadd({width})  g{n}<1>F  g2<8,8,1>F  {{ align1 1Q }};\n   END B{n} ->B9\n"
        for n, each in enumerate(cycles)
    )
    return (
        f"Native code for unnamed {stage} shader GLSL1 (src_hash 0x0badf00d) (sha1 {sha1 * 40})\n"
        f"SIMD{width} shader: {len(cycles)} instructions. 0 loops. {sum(cycles)} cycles. scheduled with mode lifo.\n"
        f"{blocks}\n"
    )


def program(stage, variant=None, **metrics):
    return {"entry": "main", "stage": stage, "variant": variant, "status": "ok", "metrics": metrics}


def measured(text, *programs):
    dumps.attach(programs, text, dumps.EMITS)
    return [Measurement(shader="a", configuration=0, target="gpu", **each) for each in programs]


@pytest.mark.parametrize("layout", [OLD_LAYOUT, NEW_LAYOUT])
def test_each_stage_gets_its_own_first_pass_whatever_its_values_and_program_are_called(layout):
    def side(folds, numbers, name):
        branch, select, empty = (layout[kind].format(*numbers) for kind in ("branch", "select", "empty"))
        text = "nir_lower_io\n" + nir("VERTEX", branch, name) + "nir_lower_io\n" + nir("FRAGMENT", branch, name)
        text += "nir_opt_dce\nnir_opt_peephole_select\n" + (nir("FRAGMENT", select, name) if folds else "")
        text += "nir_sweep\n" + nir("FRAGMENT", select if folds else branch, name)
        text += "nir_opt_dce\n" + nir("VERTEX", empty, name)
        return measured(text, program("vertex", cycles=5), program("fragment", cycles=9 - folds))

    vertex, fragment = map(explanation_of, side(False, (1, 2), "GLSL1"), side(True, (7, 30), "GLSL4"))

    assert (vertex.first_pass, vertex.cause) == (None, "The two sides are the same.")
    assert fragment.cause == "First difference: nir_opt_peephole_select fires after the change, and did not before."
    assert (fragment.ir.added, fragment.ir.removed) == ({"select": 1}, {"arithmetic": 1, "branch": 1})
    assert list(fragment.after.details.passes) == ["nir_opt_peephole_select"]  # nir_sweep printed, and changed nothing.
    assert fragment.after.details.opcodes == {"load_input": 1, "select": 1}


def test_equal_nir_and_other_code_is_the_back_ends_doing_and_each_width_has_its_blocks():
    def side(sha1, cycles):
        text = "nir_lower_io\n" + nir("FRAGMENT", NEW_LAYOUT["empty"])
        text += (
            intel("fragment", 8, "0", 1) + intel("fragment", 8, "a", 10, 20) + intel("fragment", 16, sha1, 12, cycles)
        )
        return measured(
            text, program("fragment", "SIMD8", cycles=30), program("fragment", "SIMD16", cycles=12 + cycles)
        )

    narrow, wide = map(explanation_of, side("b", 40), side("c", 25))

    assert (narrow.after.code_hash, narrow.is_same) == ("a" * 16, True)  # The first listing is the driver's own.
    assert (wide.before.code_hash, wide.after.code_hash, wide.first_pass) == ("b" * 16, "c" * 16, "back end")
    assert [(each.name, each.why) for each in wide.stretches if each.change] == [("B1", "40 -> 25")]
    assert wide.after.scheduler == "lifo"
    assert "add(8)" not in wide.after.assembly


def test_a_send_and_its_description_are_one_instruction():
    send = "sendc(8)  null<1>UW  g4<0,1,0>UD\n        render MsgDesc: RT write Surface = 0 mlen 4 { align1 1Q EOT };"
    (fragment,) = measured(intel("fragment", 8, "a", 1).replace("add(8)", f"{send}\nadd(8)"), program("fragment"))
    assert [line.opcode for line in read_listing(fragment.asm)] == [None, "send render", "add"]


def test_radeonsi_s_listings_go_by_the_statistics_that_follow_them():
    def messages(code, stage):
        lines = ("Shader Disassembly Begin", code, "Shader Disassembly End", f"Shader Stats: SGPRS: 8 ({stage}, W64)")
        return "".join(f"a.shader_test - {line}\n" for line in lines)

    text = messages("s_endpgm", "PS") + messages("exp pos0", "VS")
    vertex, fragment = measured(text, program("vertex"), program("fragment"))
    assert (vertex.asm, fragment.asm) == ("exp pos0\n", "s_endpgm\n")
    assert vertex.code_hash != fragment.code_hash


def test_what_cannot_be_told_apart_goes_to_no_program():
    twins = intel("vertex", 8, "a", 5) + intel("vertex", 8, "b", 5)
    assert measured(twins, program("vertex", "SIMD8", cycles=5))[0].asm is None
    kernels = [program("compute") | {"entry": entry} for entry in ("one", "two")]
    assert [each.trace for each in measured("nir_lower_io\n" + nir("COMPUTE", ""), *kernels)] == [None, None]
    cut_short = "nir_lower_io\n" + nir("VERTEX", NEW_LAYOUT["empty"])[:-8]
    assert measured(cut_short, program("vertex"))[0].trace is None


def test_a_commands_dump_is_split_by_its_headings_or_else_kept_apart():
    def attached(text):
        programs = [program("vertex"), program("fragment", "SIMD8")]
        attach_dump(programs, "asm", text)
        return programs

    headed = attached("; program VS\nmov a\n; program: FS SIMD8\r\nmov b\n")
    assert [each["asm"] for each in headed] == ["mov a\n", "mov b\n"]
    assert "add(8)" in attached(intel("fragment", 8, "a", 1))[1]["asm"]
    first, second = attached("mov a\nmov b\n")
    assert (first["asm"], second["asm"], first["whole_file"]) == (None, None, {"asm": "mov a\nmov b\n"})


def test_a_pass_that_the_driver_never_skips_is_an_error():
    library = b"NIR_SKIP\0after nir_opt_dce in ../src/a.c\0after nir_opt_cse in ../src/a.c\0nir_opt_direct\0"
    assert passes_to_skip(library, "nir_opt_dce+nir_opt_cse") == "nir_opt_cse,nir_opt_dce"
    with pytest.raises(InputError, match=r"never skips a pass called 'nir_opt_dc'\. Did you mean 'nir_opt_dce'"):
        passes_to_skip(library, "nir_opt_dc")
    with pytest.raises(InputError, match="never skips a pass called 'nir_opt_direct'"):
        passes_to_skip(library, "nir_opt_direct")
    with pytest.raises(InputError, match="built without assertions"):
        passes_to_skip(b"nir_opt_dce", "nir_opt_dce")
