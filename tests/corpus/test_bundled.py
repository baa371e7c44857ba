"""The bundled corpus is large and varied enough, and its derived files are fresh and valid."""

import shutil
import subprocess

from shaderdelta.corpus import bundled_corpus, find_shaders
from shaderdelta.corpus.records import Record, file_hash, read_records
from shaderdelta.toolchains.rebuild_corpus import rebuild, source_hash
from testkit.programs import require_program

CORPUS = bundled_corpus()
SHADERS = find_shaders(["."], base=CORPUS)


def test_it_needs_no_glsl_compiler_and_repeats_nothing():
    assert {shader.format for shader in SHADERS} == {"spirv", "llvm"}
    assert len({shader.content_hash for shader in SHADERS}) == len(SHADERS) >= 300
    assert len({shader.app for shader in SHADERS}) >= 12
    assert sum(shader.format == "llvm" for shader in SHADERS) >= 25


def test_every_derived_file_is_fresh():
    """If not, run `python -m shaderdelta.toolchains.rebuild_corpus`."""
    pairs = {binary: binary.with_suffix("") for binary in CORPUS.rglob("*.spv")}
    pairs |= {source.with_suffix(".ll"): source for source in CORPUS.rglob("*.cl")}
    assert len(pairs) == len(SHADERS)
    for derived, source in pairs.items():
        expected = Record(source_hash(source), file_hash(derived.read_bytes()))
        assert read_records(derived.parent).get(derived.name) == expected, f"{derived} is stale"


def test_the_spirv_is_valid():
    command = [require_program("spirv-val", package="spirv-tools"), "--target-env", "vulkan1.1"]
    results = {path: subprocess.run([*command, path], capture_output=True) for path in CORPUS.rglob("*.spv")}
    assert {path.name: result.stderr for path, result in results.items() if result.returncode} == {}


def test_one_command_follows_edits_and_removals(tmp_path):
    for program, package in [
        ("glslc", "glslc"),
        ("spirv-opt", "spirv-tools"),
        ("clang-19",) * 2,
        ("opt-19", "llvm-19"),
    ]:
        require_program(program, package=package)
    shutil.copytree(CORPUS / "include", tmp_path / "include")
    app = tmp_path / "app"
    app.mkdir()
    for source in [*CORPUS.glob("reductions/sum_64.*comp"), CORPUS / "reductions/reduce.glsl"]:
        shutil.copy(source, app)
    shutil.copy(CORPUS / "numerics/dot_product.cl", app)
    assert rebuild(tmp_path) == 3
    plain = (app / "sum_64.comp.spv").read_bytes()
    assert len((app / "sum_64.opt.comp.spv").read_bytes()) < len(plain)
    assert "amdgpu_kernel void @dot_product" in (app / "dot_product.ll").read_text()

    (app / "dot_product.cl").unlink()
    (app / "reduce.glsl").write_text((app / "reduce.glsl").read_text().replace("lane == 0", "lane == 1"))
    assert [shader.format for shader in find_shaders([app / "sum_64.comp"])] == ["glsl"]
    assert rebuild(tmp_path) == 2
    assert [shader.format for shader in find_shaders([app])] == ["spirv", "spirv"]
    assert (app / "sum_64.comp.spv").read_bytes() != plain
