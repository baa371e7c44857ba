"""Which files count as shaders, under what name, and with what version."""

import codecs
import os
from array import array
from pathlib import Path

import pytest

from shaderdelta.corpus import Shader, find_shaders, read_corpus, record_binaries
from shaderdelta.corpus.files import MAX_FILE_SIZE
from shaderdelta.corpus.glsl import GlslSource
from shaderdelta.support.errors import UserError

MAIN = "#version 450\nvoid main() {}\n"
SPIRV = array("I", [0x07230203, 0x10000, 0, 1, 0]).tobytes()


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content=MAIN, age=0):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (1e9 - age, 1e9 - age))
    return path


def found(*paths):
    return {shader.name: shader.kind for shader in find_shaders(paths)}


def only(*paths):
    (shader,) = find_shaders(paths)
    return shader


def test_names_follow_the_argument_and_the_app_is_the_folder():
    write("corpus/game/a.frag")
    assert (only("corpus").name, only("corpus").app) == ("corpus/game/a.frag", "game")
    (shader,) = find_shaders(["."], base=Path("corpus/game"))
    assert (shader.name, shader.app) == ("a.frag", "game")


def test_every_kind_of_file_is_found_in_any_letter_case():
    for name in ["a.VERT", "b.fs", "c.frag.glsl", "d.LL", "e.ir", "f.shader_test", "notes.txt", ".git/g.frag"]:
        write(name)
    write("h.SPV", SPIRV)
    expected = ["glsl", "glsl", "glsl", "llvm", "ir", "shader_test", "spirv"]
    assert list(found(".").values()) == expected


@pytest.mark.parametrize(
    ("name", "text", "stage"),
    [
        ("a.vs", MAIN, "vertex"),
        ("vertex_colors.frag", MAIN, "fragment"),
        ("a.comp.glsl", MAIN, "compute"),
        ("blur_vs.glsl", MAIN, "vertex"),
        ("mesh_lighting.glsl", MAIN, "fragment"),
        ("a.glsl", "#pragma shader_stage(compute)\n" + MAIN, "compute"),
        ("a.glsl", "void main() { gl_Position = vec4(0); }", "vertex"),
        ("a.glsl", "// no gl_Position here\n" + MAIN, "fragment"),
    ],
)
def test_the_stage_comes_from_the_name_or_else_the_text(name, text, stage):
    assert GlslSource.unpack(only(write(name, text)).data).stage == stage


def test_include_files_and_other_languages_are_not_shaders():
    write("uber.glsl")
    write("unused.glsl", "float f() { return 1.0; } // void main()")
    write("lighting.frag", "float g() { return 1.0; }")
    write("Program.cs", "class Program { static void Main() {} }")
    write("a.frag", '#version 450\n#include "lighting.frag"\n#include "uber.glsl"\n')
    assert found(".") == found("a.frag", "uber.glsl", "lighting.frag") == {"a.frag": "glsl"}


def test_a_shader_that_another_includes_is_still_a_shader():
    write("base.frag")
    write("variant.frag", '#define FOG\n#include "base.frag"\n')
    assert list(found(".")) == ["base.frag", "variant.frag"]


def test_the_version_covers_includes_but_not_the_name_or_the_way_of_saving():
    text = '#version 450\n#include "common.h"\nvoid main() {}\n'
    write("include/common.h", '#include "deep.h"\n')
    write("include/deep.h", '#include "common.h"\nfloat x;\n')
    write("app/a.frag", text)
    write("app/b.frag", codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    write("app/c.frag", text.encode("utf-16"))
    write("app/d.frag", text + "\0")
    (before,) = {shader.content_hash for shader in find_shaders(["app"])}
    write("include/deep.h", '#include "common.h"\nfloat y;\n')
    assert only("app/a.frag").content_hash != before


def test_an_include_in_a_comment_is_not_followed():
    write("old.h", "float x;")
    shader = only(write("a.frag", '/*\n#include "old.h"\n*/\n' + MAIN))
    assert GlslSource.unpack(shader.data).names == ("",)


def test_both_byte_orders_of_spirv_are_one_version():
    swapped = array("I", SPIRV)
    swapped.byteswap()
    assert only(write("big.spv", swapped.tobytes())).data == SPIRV


@pytest.mark.parametrize("binary", ["a.frag.spv", "a.spv", "A.FRAG.SPV"])
def test_a_source_and_its_binary_are_one_shader(binary):
    write("a.frag", age=10)
    write(binary, SPIRV)
    assert found(".") == found("a.frag") == found(binary, "a.frag") == {"a.frag": "glsl+spirv"}
    assert found(binary) == {binary: "spirv"}


def test_a_binary_that_could_be_of_either_source_stands_alone():
    for name in ["a.vert", "a.frag"]:
        write(name, age=10)
    write("a.spv", SPIRV)
    assert found(".") == {"a.frag": "glsl", "a.spv": "spirv", "a.vert": "glsl"}


@pytest.mark.parametrize("age", [-10, 10])
def test_a_binary_with_no_record_is_only_a_fallback_whatever_its_age(age):
    source = only(write("a.frag"))
    write("a.frag.spv", SPIRV, age=age)
    shader = only(".")
    assert (shader.format, shader.data, shader.fallback) == ("glsl", source.data, SPIRV)
    assert Shader.from_bytes(shader.name, shader.app, shader.to_bytes()) == shader


def test_a_recorded_binary_stands_for_its_source_until_either_changes():
    write("a.frag", '#include "a.h"\n' + MAIN)
    write("a.h", "")
    write("a.frag.spv", SPIRV, age=10)
    assert record_binaries(["."]) == 1
    assert found(".") == found("a.frag", "a.frag.spv", "sources.sha256") == {"a.frag": "spirv"}
    write("a.h", "// edited\n", age=20)
    assert found(".") == {"a.frag": "glsl"}
    write("a.frag.spv", SPIRV + bytes(4))
    assert found(".") == {"a.frag": "glsl+spirv"}


def test_recording_one_shader_keeps_the_records_of_the_others():
    for name in ("a.frag", "b.frag"):
        write(name)
        write(f"{name}.spv", SPIRV)
        assert record_binaries([name]) == 1
    assert found(".") == {"a.frag": "spirv", "b.frag": "spirv"}


def test_overlapping_arguments_and_links_count_a_file_once_under_its_own_name():
    write("corpus/z/a.frag")
    write("elsewhere/b.frag")
    write("neighbour.frag")
    Path("corpus/alias.frag").symlink_to("z/a.frag")
    Path("corpus/also_z").symlink_to("z")
    Path("corpus/linked").symlink_to("../elsewhere")
    Path("corpus/z/up").symlink_to("../..")
    assert list(found("corpus", "corpus/z", "./corpus/z/../z/a.frag")) == ["corpus/linked/b.frag", "corpus/z/a.frag"]


def test_bad_files_become_shaders_with_a_status_and_a_reason():
    write("empty.frag", " \n")
    write("nothing.spv", b"")
    os.truncate(write("huge.ll"), MAX_FILE_SIZE + 1)
    Path("dangling.vert").symlink_to("nowhere")
    os.mkfifo("pipe.comp")
    shaders = find_shaders([".", write("notes.txt")])
    restored = [Shader.from_bytes(shader.name, shader.app, shader.to_bytes()) for shader in shaders]
    assert restored == shaders
    assert {shader.name: (shader.rejection.status, shader.rejection.reason[:40]) for shader in restored} == {
        "dangling.vert": ("failed", "cannot read the file: No such file or di"),
        "empty.frag": ("failed", "the file is empty"),
        "nothing.spv": ("failed", "the file is empty"),
        "huge.ll": ("unsupported", "the file is larger than the limit of 64 "),
        "notes.txt": ("unsupported", "not a known kind of shader file, such as"),
        "pipe.comp": ("failed", "not a regular file"),
    }


def test_a_name_that_is_not_utf8_can_be_stored_and_printed():
    write(os.fsdecode(b"caf\xe9.frag"))
    assert only(".").name == "caf\\xe9.frag"


def test_a_missing_path_is_an_error_with_a_suggestion():
    write("shaders/a.frag")
    with pytest.raises(UserError, match=r"'shader'.*Did you mean 'shaders'"):
        find_shaders(["shader"])


def test_sources_in_other_languages_are_counted_unless_their_spirv_is_there(tmp_path):
    for name in ("a.hlsl", "b.HLSL", "c.wgsl", "d.slang", "d.spv", "e.slang", "e.frag.spv"):
        (tmp_path / name).write_text("x")
    shaders, notes = read_corpus(["."], tmp_path)
    assert [shader.name for shader in shaders] == ["d.spv", "e.frag.spv"]
    assert notes == [
        "2 HLSL files were left out. To measure HLSL, make SPIR-V of it with `dxc -spirv`.",
        "1 WGSL file was left out. To measure WGSL, make SPIR-V of it with `naga` or `tint`.",
    ]
    (named,) = find_shaders(["d.slang"], tmp_path)
    assert named.rejection.reason == "the source is Slang: make SPIR-V of it with `slangc -target spirv`"
