"""Archives and specialisation constants, from the command line and through the database."""

from pathlib import Path

import pytest
from sqlalchemy import select

from shaderdelta.corpus import bundled_corpus
from shaderdelta.service.shaders import source_of
from shaderdelta.tracker.runs import get_run, load_measurements
from shaderdelta.tracker.shaders import Selection, load_listing, load_shaders, store_corpus
from shaderdelta.tracker.storage import blobs
from shaderdelta.tracker.storage.schema import Blob
from testkit import archives
from testkit.archives import FRAGMENT, VERTEX, compute, graphics, module, stage
from testkit.programs import require_program
from testkit.projects import ToyProject, command, measure, write_real_project

SIZED = "#version 450\nlayout(local_size_x_id = 0) in;\nvoid main() {}\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    with ToyProject(tmp_path / "project") as project:
        monkeypatch.chdir(project.folder)
        yield project


def bundled(name):
    return (bundled_corpus() / f"{name}.spv").read_bytes()


def test_an_archive_is_run_explained_and_compared_with_fossilizes_csv(project):
    require_program("spirv-dis", package="spirv-tools")
    write_real_project(project)
    project.write({"shaderdelta.toml": 'corpus = ["fossils"]'})
    modules = ["linear_algebra/huber.comp", "postprocess/fullscreen.vert", "postprocess/bloom_downsample.frag"]
    entries = [module(hash, bundled(name)) for hash, name in enumerate(modules, 1)]
    entries += [compute(0xC, 1), graphics(0xF, stage(VERTEX, 2), stage(FRAGMENT, 3)), compute(0xD, 1)[:-1]]
    archives.write(Path("fossils/game.foz"), *entries)

    compared = command("compare", "HEAD~", "HEAD")
    assert "game.foz/000000000000000c CS" in compared.stdout
    Path("fossils/game.foz").rename("fossils/moved.foz")
    explained = command("explain", "run:1", "run:2", "game.foz/000000000000000c").stdout
    assert "fold_phis" in explained
    source = source_of(tracker := project.tracker(), get_run(tracker, 2), "game.foz/000000000000000f")
    assert "OpEntryPoint Vertex" in source.text
    assert "OpEntryPoint Fragment" in source.includes["fragment"]

    rows = [("c", "Compute Shader"), ("f", "Vertex Shader"), ("f", "fragment")]
    Path("replay.csv").write_text(
        "Database,Pipeline type,Pipeline hash,Executable name,Instructions\n"
        + "".join(f"/home/ci/fossils/game.foz,GRAPHICS,{hash:0>16},{name},9000\n" for hash, name in rows)
    )
    command("import", "replay.csv", "--commit", "HEAD~", "--target", "vega")
    report = command("compare", "run:3", "run:2").stdout
    assert "total instructions in shared programs: 27000 -> " in report
    assert "LOST:   0\nGAINED: 0" in report


def test_a_module_is_stored_once_and_fetched_only_for_its_pipelines(project, monkeypatch, caplog):
    shared, own = module(1, b"both" * 100), module(2, b"mine" * 100)
    archives.write(Path("fossils/a.foz"), shared, own, compute(1, 1), compute(2, 1), compute(3, 2), b"cut")
    archives.write(Path("fossils/b.foz"), shared, compute(4, 1))
    project.configure(corpus=["fossils"])
    database = (tracker := project.tracker()).database
    listing = load_listing(database, store_corpus(tracker, Selection()).hash)
    assert caplog.messages[0].startswith("note: a.foz: the archive is cut off at byte ")
    with database.read() as session:
        stored = blobs.get(session, Blob, list(session.scalars(select(Blob.hash)))).values()
    assert [sum(entry in content for content in stored) for entry in (shared, own)] == [1, 1]

    fetched, get = [], blobs.get
    monkeypatch.setattr(blobs, "get", lambda *arguments: fetched.append(get(*arguments)) or fetched[-1])
    (shader,) = load_shaders(database, [each for each in listing if each.name.endswith("3")])
    assert shader.read_parts(shader.part_names) == [compute(3, 2), own]
    assert sum(map(len, fetched)) == 3


def test_the_settings_give_values_by_glob(project):
    project.write({"sized/a.comp": SIZED, "sized/b.comp": SIZED, "sized/c.comp": SIZED})
    table = '[spec]\n"a.*" = [{ 0 = 8 }, { 0 = 16 }]\n"[ab].comp" = { 0 = 32, 5 = true }'
    project.write({"shaderdelta.toml": f'corpus = ["sized"]\n{table}'})
    (run,) = measure(tracker := project.tracker())
    assert sorted(load_measurements(tracker, run).frame["shader", "variant"].rows()) == [
        *(("a.comp", f"0={lanes}") for lanes in (16, 32, 8)),
        ("b.comp", "0=32"),
        ("c.comp", "64 lanes"),
    ]
    project.write({"shaderdelta.toml": '[spec]\n"a.*" = { size = 8 }'})
    assert "to the constants' IDs for 'a.*'" in command("run", expect=2).stderr


def test_compile_shows_the_values_and_ends_with_causes_and_notes(project):
    sparse = (
        "#version 450\n#extension GL_ARB_sparse_texture2 : require\nlayout(binding = 0) uniform sampler2D s;\n"
        "layout(location = 0) out vec4 o;\nvoid main() {{ {}; }}"
    )
    sources = {"a.frag": "sparseTextureARB(s, vec2(0), o)", "b.frag": "o.x = sparseTexelFetchARB(s, ivec2(0), 0, o)"}
    project.write({f"mixed/{name}": sparse.format(call) for name, call in sources.items()})
    project.write({"mixed/c.comp": SIZED, "mixed/d.wgsl": "fn main() {}"})
    outcome = command("compile", "mixed", "--spec", "0=2,4", "--spec", "9=1", "--jobs", "1", expect=1)
    labels = [line.partition(" shader:")[0] for line in outcome.stdout.splitlines()[2:]]
    assert labels == ["mixed/c.comp - CS 0=2", "mixed/c.comp - CS 0=4"]
    first, *_, note, unused, last = outcome.stderr.splitlines()
    assert first == "2 shaders unsupported: sparse images are not supported"
    assert note.startswith("note: 1 WGSL file was left out.")
    assert unused == "note: --spec 9 set nothing: no shader takes a value for that ID."
    assert last == "Compiled 1 of 3 shaders (2 programs)."
