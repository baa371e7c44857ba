"""A Fossilize archive gives each pipeline with all that it refers to, whatever has happened to the rest of the file."""

import struct
from pathlib import Path

import pytest

from shaderdelta.corpus import Rejection, find_shaders, read_corpus
from shaderdelta.corpus.fossilize import Pipeline
from shaderdelta.corpus.fossilize.archive import MAX_ARCHIVE_SIZE
from testkit.archives import (
    CLOSEST_HIT,
    FRAGMENT,
    HEADER,
    RAYGEN,
    VERTEX,
    application,
    compute,
    entry,
    graphics,
    handle,
    module,
    pipeline,
    raw_entry,
    stage,
    write,
)

GAME = Path("game.foz")
# The reader does not look inside a module. These words take from one to five bytes as varints.
CODE = struct.pack("<8I", 0, 0x7F, 0x80, 0x3FFF, 0x4000, 1 << 21, 1 << 28, 0xFFFFFFFF)
THREE = [module(1, CODE), compute(1, 1), module(2, CODE[4:]), compute(2, 2), module(3, CODE[8:]), compute(3, 3)]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outcomes(*entries):
    """Returns each pipeline's code or the reason why it has none, by its hash, and the notes."""
    shaders, notes = read_corpus([write(GAME, *entries)])
    found = {}
    for shader in shaders:
        try:
            result = shader.rejection.reason if shader.rejection else Pipeline.of(shader).stages()[0].spirv
        except Rejection as rejection:
            result = rejection.reason
        found[int(shader.name[-16:], 16)] = result
    return found, notes


@pytest.mark.parametrize("options", [{}, {"varint": False}, {"deflate": False}, {"checksum": False}])
def test_every_encoding_of_a_module(options):
    assert outcomes(module(1, CODE, **options), compute(9, 1)) == ({9: CODE}, [])


def test_an_archive_is_an_app_and_a_pipeline_is_named_by_its_hash():
    write(Path("fossils/Game.1.FOZ"), compute(0xABC, 1), raw_entry(8, 5, b"{}"), raw_entry(77, 5, b""), module(1, CODE))
    assert [(shader.name, shader.app) for shader in find_shaders(["fossils"])] == [
        ("fossils/Game.1.FOZ/0000000000000abc", "Game.1.FOZ")
    ]


def test_a_pipeline_comes_with_all_that_it_refers_to_and_no_more():
    write(
        GAME,
        graphics(0x30, layout=5, base=0x99, libraries=[0x10, 0x20, 0x21]),
        graphics(0x10, stage(VERTEX, 1), render_pass=6),
        graphics(0x20, stage(FRAGMENT, 2, "shade", {7: b"\1\0\0\0", 3: b"ab"}), render_pass=7),
        graphics(0x21),
        *THREE,
        application(robust=1),
        entry("samplers", 3, {"magFilter": 1}),
        entry("samplers", 8, {}),
        entry("setLayouts", 4, {"bindings": [{"immutableSamplers": [handle(3), handle(0)]}, {}]}),
        entry("pipelineLayouts", 5, {"setLayouts": [handle(0), handle(4)]}),
        entry("renderPasses", 6, {}),
        entry("renderPasses2", 7, {}),
    )
    shaders = {int(shader.name[-16:], 16): shader for shader in find_shaders([GAME])}
    assert list(shaders) == [1, 2, 3, 0x10, 0x20, 0x30], "a library with no code is no shader"

    linked = Pipeline.unpack(Pipeline.of(shaders[0x30]).pack())
    assert linked.state.pop("physicalDeviceFeatures") == {"robustBufferAccess": 1}
    assert linked.state.pop("applicationInfo")["applicationName"] == "game"
    assert {name: [int(hash, 16) for hash in section] for name, section in linked.state.items()} == {
        "graphicsPipelines": [0x30, 0x10, 0x20, 0x21],
        "pipelineLayouts": [5],
        "setLayouts": [4],
        "samplers": [3],
        "renderPasses": [6],
        "renderPasses2": [7],
    }
    assert [(each.name, each.entry, each.spirv, each.constants) for each in linked.stages()] == [
        ("vertex", "main", CODE, {}),
        ("fragment", "shade", CODE[4:], {7: b"\1\0\0\0", 3: b"ab"}),
    ]


def test_the_shaders_of_one_ray_tracing_stage_are_numbered():
    library = pipeline("raytracingPipelines", 1, stages=[stage(CLOSEST_HIT, 1)])
    stages = [stage(RAYGEN, 1), stage(CLOSEST_HIT, 1)]
    whole = pipeline("raytracingPipelines", 2, stages=stages, libraryInfo={"libraries": [handle(1)]})
    _, shader = find_shaders([write(GAME, module(1, CODE), library, whole)])
    names = [(each.name, each.variant) for each in Pipeline.of(shader).stages()]
    assert names == [("raygen", None), ("closest hit", None), ("closest hit", "#2")]


def test_a_version_covers_what_the_pipeline_needs_and_nothing_else():
    def versions(*entries):
        return [shader.content_hash for shader in find_shaders([write(GAME, *entries)])]

    before = versions(*THREE)
    assert versions(*reversed(THREE), module(4, CODE), compute(1, 3)) == before
    edited = versions(module(2, CODE), *THREE)
    assert [old == new for old, new in zip(before, edited, strict=True)] == [True, False, True]
    assert set(versions(application(robust=1), *THREE)).isdisjoint(versions(application(robust=0), *THREE))


def test_an_archive_that_is_cut_anywhere_gives_its_whole_entries_and_a_note():
    whole = b"".join(THREE[:5])
    note = f"game.foz: the archive is cut off at byte {len(HEADER + whole)}. The entries before that were read."
    for kept in range(1, len(THREE[5])):
        assert outcomes(whole, THREE[5][:kept]) == ({1: CODE, 2: CODE[4:]}, [note])
    # A file system may leave zeros where the last writes were lost.
    assert outcomes(whole, bytes(70_000)) == ({1: CODE, 2: CODE[4:]}, [note])


@pytest.mark.parametrize("victim", [2, 3])
def test_damage_to_any_byte_of_an_entry_costs_only_its_pipeline(victim):
    for place in range(len(THREE[victim])):
        damaged = bytearray(THREE[victim])
        damaged[place] ^= 0x40
        found, notes = outcomes(*THREE[:victim], damaged, *THREE[victim + 1 :])
        assert (found[1], found[3]) == (CODE, CODE[8:])
        assert "the archive" in found[2] if 2 in found else "damaged at byte" in notes[0]


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([compute(1, 2)], "the archive lacks the shader module 0000000000000002"),
        ([compute(1, 1, layout=2)], "the archive lacks the pipeline layout 0000000000000002"),
        ([raw_entry(7, 1, b"[" * 100_000)], "compute pipeline 0000000000000001 is damaged: it is not the JSON"),
        ([raw_entry(7, 1, b'{"version": 7}')], "version 7 of Fossilize's format is not supported"),
        ([compute(1, 2), entry("shaderModules", 2, {"codeSize": 8, "varintOffset": 0})], "it lacks 'varintSize'"),
    ],
)
def test_a_pipeline_that_cannot_be_read_names_the_entry(entries, reason):
    assert reason in outcomes(module(1, CODE), *entries)[0][1]


def test_libraries_that_name_each_other_come_to_an_end():
    entries = [graphics(1, stage(VERTEX, 1), libraries=[2]), graphics(2, libraries=[1, 2])]
    assert outcomes(module(1, CODE), *entries) == ({1: CODE, 2: CODE}, [])


@pytest.mark.parametrize(
    ("content", "size", "reason"),
    [
        (b"", 0, "the file is empty"),
        (b"PK", 100, "not a Fossilize archive"),
        (HEADER[:-1] + b"\7", 16, "version 7 of Fossilize's format is not supported"),
        (HEADER, 16, "the archive holds no pipeline with a shader"),
        (HEADER, MAX_ARCHIVE_SIZE + 1, "the archive is larger than the limit of 64 GiB"),
    ],
)
def test_a_file_that_gives_no_pipeline_is_one_shader_with_a_reason(content, size, reason):
    with GAME.open("wb") as file:
        file.write(content)
        file.truncate(size)
    assert [(shader.name, shader.rejection.reason) for shader in find_shaders([GAME])] == [("game.foz", reason)]


def test_an_archive_may_grow_while_it_is_measured_but_not_change():
    first, *_ = find_shaders([write(GAME, *THREE)])
    write(GAME, *THREE, compute(4, 1))
    assert Pipeline.of(first).modules == {handle(1): CODE}
    write(GAME, module(1, CODE[::-1]), *THREE[1:])
    with pytest.raises(Rejection, match="changed while it was being read"):
        Pipeline.of(first)
