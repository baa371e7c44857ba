"""Each driver's format is read to the right values."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shaderdelta.reports import readers
from shaderdelta.reports.comparison import Comparison
from shaderdelta.reports.log_line import format_log_line
from shaderdelta.reports.measurements import STATUSES, describe
from shaderdelta.reports.options import Options
from shaderdelta.reports.readers import base, parse_log
from shaderdelta.reports.readers.base import Reader
from shaderdelta.reports.render import render, usual_style
from shaderdelta.support.errors import UserError
from tests.reports.logs import FOSSIL_HEADER, compare_logs, contents, fossil, fossil_row, intel, program, radeonsi

MESSAGES = {
    "FS SIMD16 shader: 41 inst, 1 loops, 1405 cycles, 2:3 spills:fills, 5 sends, scheduled with mode non-lifo, "
    "Promoted 2 constants, compacted 656 to 448 bytes.": {
        "stage": "fragment",
        "variant": "SIMD16",
        "scheduler": "non-lifo",
        "instructions": 41,
        "loops": 1,
        "cycles": 1405,
        "spills": 2,
        "fills": 3,
        "sends": 5,
        "code_size": 448,
    },
    "VS vec4 shader: 7 instructions": {"stage": "vertex", "variant": "vec4", "instructions": 7},
    "BVERT shader: 9 inst, 6 (ss), 16 waves, 2 preamble inst": {
        "stage": "vertex",
        "variant": "binning",
        "instructions": 9,
        "ss": 6,
        "max_waves": 16,
        "preamble_inst": 2,
    },
    "MESA_SHADER_FRAGMENT shader: 163 instrs, 8.953125 cycles, 1636 code size, 5fe3a9 hash": {
        "stage": "fragment",
        "instructions": 163,
        "cycles": 8.953125,
        "code_size": 1636,
        "code_hash": "5fe3a9",
    },
    "RAYGEN shader: 3 warp drive coils, 4 status, 5 inst, 6 instrs": {
        "stage": "RAYGEN",
        "warp_drive_coils": 3,
        "metric_status": 4,
        "instructions": 5,
        "instrs": 6,
    },
    "type: 4, local: 0, gpr: 8, inst: 20, bytes: 160, cached: 300": {
        "stage": "fragment",
        "local": 0,
        "registers": 8,
        "instructions": 20,
        "code_size": 160,
        "cached": 300,
    },
    "type: 1, gpr: 8": {"stage": "fragment", "registers": 8},
    "type: 7, gpr: 8": {"stage": "type 7", "registers": 8},
    "Shader Stats: SGPRS: 16 Code Size: 24 PrivMem VGPRs: 1 DivergentLoop: 0, ParamExports: 2, (PS, W32)": {
        "stage": "fragment",
        "sgprs": 16,
        "code_size": 24,
        "private_memory_vgprs": 1,
        "divergentloop": 0,
        "paramexports": 2,
        "subgroup_size": 32,
    },
}


@pytest.mark.parametrize("path", ["a/1.shader_test", "My Game - Remastered/1 (copy).shader_test", "a shader: b/é.st"])
@pytest.mark.parametrize(("message", "values"), MESSAGES.items())
def test_driver_message(path, message, values):
    log = parse_log(f"{path} - {message}\n", "log")
    assert contents(log) == [{"shader": path, "status": "ok", **values}]
    assert log.notes == ()


def test_many_layouts_keep_their_order():
    log = parse_log("".join(f"{n}.st - FS shader: {n} inst, 1 extra{n % 20}\n" for n in range(60)), "log")
    assert log.frame["instructions"].to_list() == list(range(60))
    assert log.frame["extra19"].sum() == 3


def test_a_message_may_have_many_metrics():
    items = ", ".join(f"{n} (m{n})" for n in range(40))
    log = parse_log(f"a - FS shader: {items}\nb - FS shader: 1 inst\n", "log")
    assert log.frame[log.metrics].row(0) == (*range(40), None)


def test_json_metrics_may_be_spelled_in_two_ways():
    rows = [program("a", inst=1, stage="FS"), program("b", instructions=2)]
    log = parse_log("".join(json.dumps(row) + "\n" for row in rows), "log")
    assert log.frame["stage", "instructions"].rows() == [("fragment", 1), ("fragment", 2)]


def test_a_metric_may_be_whole_in_one_line_and_fractional_in_the_next():
    log = parse_log("a - FS shader: 3 cycles\nb - FS shader: 0.5 cycles\nc - FS shader: 70000 cycles\n", "log")
    assert log.frame["cycles"].to_list() == [3, 0.5, 70000]


def test_repeated_key_keeps_first_place_and_last_values():
    log = parse_log(intel("a", 1) + intel("b", 2) + intel("a", 3), "log")
    assert log.frame["shader", "instructions"].rows() == [("a.shader_test", 3), ("b.shader_test", 2)]
    assert log.notes[0].startswith("duplicate keys: 1, such as a.shader_test FS SIMD8.")


def test_a_message_that_fits_no_layout_is_noted():
    log = parse_log("a - type: 7,, gpr: 8\nb - type: 1, gpr: 8\n", "log")
    assert (log.frame["shader"].to_list(), log.notes) == (["b"], ("left out 1 unreadable line, such as line 1.",))


def test_a_json_line_that_other_output_ran_into_is_noted():
    first, second = (json.dumps(program(name, instructions=1)) + "\n" for name in "ab")
    log = parse_log(f"Compiling...\n{first}50% done{second}", "log")
    assert (log.frame["shader"].to_list(), log.notes) == (["a"], ("left out 1 unreadable line, such as line 3.",))


def test_thread_times_are_summed():
    threads = "".join(f"Thread {n} took 1.25 seconds and compiled 3 shaders\n" for n in range(3))
    assert parse_log(intel("a", 1) + threads, "log").cpu_seconds == 3.75


def test_notices_become_failures():
    text = (
        intel("a", 1)
        + "SKIP: my dir/b.shader_test requires GLSL 460\n"
        + "ERROR: c.shader_test failed to compile:\n0:1(1): error: syntax\n"
        + "ERROR: Unexpected token in d.shader_test\n"
        + "\n => CRASHED <= while processing these shaders:\n\n    e.shader_test\n\nSegmentation fault\n"
    )
    log = parse_log(text, "log")
    assert log.frame["shader", "status", "error"].rows()[1:] == [
        ("my dir/b.shader_test", "unsupported", "requires GLSL 460"),
        ("c.shader_test", "failed", "failed to compile"),
        ("d.shader_test", "failed", "Unexpected token"),
        ("e.shader_test", "failed", "in flight when the run crashed"),
    ]
    assert "the run crashed" in log.notes[0]


def test_a_log_may_start_like_compressed_data():
    assert parse_log(intel("x^2", 7), "log").frame["shader"].to_list() == ["x^2.shader_test"]


def test_radeonsi_messages_that_share_only_a_head_or_a_tail_keep_their_own_values():
    lines = [radeonsi("a", 8, lds=1), radeonsi("b", 8, lds=2), radeonsi("c", 12, lds=1), radeonsi("d", 4, stage="")]
    log = "".join([*lines, radeonsi("e", 16).replace(" LDS: 0", ""), radeonsi("f", 20).replace("SGPRS: 16 ", "")])
    rows = parse_log(log, "log").frame["sgprs", "vgprs", "lds"].rows()
    assert rows == [(16, 8, 1), (16, 8, 2), (16, 12, 1), (16, 4, 0), (16, 16, None), (None, 20, 0)]


def test_radeonsi_variants_are_all_kept():
    log = parse_log(radeonsi("a", 4, stage="VS") + radeonsi("a", 8) + radeonsi("a", 12), "log")
    assert log.frame["stage", "variant", "vgprs"].rows() == [
        ("vertex", None, 4),
        ("fragment", None, 8),
        ("fragment", "#2", 12),
    ]


def test_old_radeonsi_wait_states_follow_their_file_when_threads_interleave():
    text = (
        "a.shader_test - Shader Disassembly Begin\nb.shader_test - Shader Disassembly Begin\n"
        "a.shader_test - \ts_nop 2\nb.shader_test - \ts_nop 0\na.shader_test - \ts_nop 0\n"
        + radeonsi("b", 4, stage=None)
        + radeonsi("a", 4, stage=None)
        + "a.shader_test - Shader Disassembly Begin\n"
        + radeonsi("a", 4, stage=None)
    )
    assert parse_log(text, "log").frame["wait_states"].to_list() == [1, 4, 0]


@pytest.mark.parametrize(
    ("name", "stage", "variant"),
    [
        ("Vertex Shader", "vertex", None),
        ("Vertex + Tessellation Control Shaders", "vertex + tessellation control", None),
        ("GS Copy Shader", "geometry copy", None),
        ("geometry copy", "geometry copy", None),
        ("SIMD2x8 fragment", "fragment", "SIMD2x8"),
        ("Binning VS", "vertex", "binning"),
        ("TCS", "tessellation control", None),
        ("closest hit", "closest hit", None),
    ],
)
def test_fossilize_row(name, stage, variant):
    expected = {"shader": "db/sky.a1.1.foz/00000000000000ff", "stage": stage, "variant": variant, "status": "ok"}
    expected |= {"code_hash": "30", "vgprs": 8, "instructions": 30, "cycles": 1500}
    assert contents(parse_log(fossil(fossil_row(255, 30, stage=name)), "log")) == [
        {name: value for name, value in expected.items() if value}
    ]


def test_fossilize_headers_may_change():
    other = "Database,Executable name,Pipeline hash,Early preamble,Source hash,Instruction Count,Arith\n"
    text = fossil(fossil_row(1, 10)) + other + f"b.foz,FS,{2:016x},true,0x{3:016x},20,0.125000\n"
    frame = parse_log(text + fossil(fossil_row(3, 30)), "log").frame
    assert frame["instructions", "vgprs", "early_preamble", "arith"].rows() == [
        (10, 8, None, None),
        (20, None, 1, 0.125),
        (30, 8, None, None),
    ]
    assert "source_hash" not in frame


def test_fossilize_path_with_a_comma():
    log = parse_log(fossil(fossil_row(1, 10, app="Wait, What"), fossil_row(2, 20)), "log")
    assert log.frame["shader", "instructions"].row(0) == ("db/Wait, What.a1.1.foz/0000000000000001", 10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "log: found no measurements"),
        ("Thread 0 took 1.00 seconds\nhello - world\n", "log: found no measurements"),
        ("a - FS shader: compiled fine\n", "log: found no measurements"),
        ("a - type: 7,, gpr: 8\n", "log: found no measurements"),
        (FOSSIL_HEADER + "\n", "log: found no measurements"),
        (fossil_row(1, 5) + fossil(fossil_row(2, 5)), "log:1: this row comes before any header"),
        ("Database,Pipeline hash,VGPRs\n", "log:1: the header has no 'Executable name' column"),
        (fossil(fossil_row(1, 5), fossil_row(2, "many", code=1)), "log:3: 'many' under 'Instructions' is not a number"),
        ('{"shader": "a", "status": "fine"}\n', 'log:1: "status" is "fine"'),
        ('{"shader": "a"}\n{"shader": "b", "metrics": {"x": "1"}}\n', 'log:2: metric "x" must be a number'),
        ('{"shader": "a", "metrics": {"x": NaN}}\n', 'metric "x" must be a number'),
        (json.dumps(program("a", x=1)) + "\n" + json.dumps(program("b", x=True)) + "\n", "log:2: metric"),
        (json.dumps(program("a", x=1)) + "\n" + json.dumps(program("b", x="2")) + "\n", "log:2: metric"),
        ('{"shader": "a", "x": ' + "[" * 50_000 + "]" * 50_000 + "}\n", "log:1: this is not valid JSON"),
        ('{"shader": "a", "entry": 3}\n', '"entry" must be a string'),
        ('{"shader": "a",\n', "log:1: this is not valid JSON"),
        ('{"shader": "\\ud800", "status": "failed"}\n', "unpaired"),
        ("x" * 9_000_000, "log:1: the line is longer than"),
        ("a - FS shader: " + "1 a, " * 2000 + "\n", "log:1: the driver's message is longer than"),
        ("a - FS shader: " + ", ".join(f"1 m{n}" for n in range(300)) + "\n", "more than 256 different metrics"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_log_names_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_log(text, "log")


class TableReader(Reader):
    """All that a new format needs, beside its place in the list of readers."""

    log_format, description = "table", "lines such as `NAME = 5`"

    @staticmethod
    def recognises(text):
        return text.str.contains(" = ").any()

    def feed(self, batch):
        cells = [(line, *text.split(" = ")) for line, text in batch.lines.iter_rows()]
        rows = [{"line": line, "shader": name, "metrics": {"inst": int(count)}} for line, name, count in cells]
        self.add([self.frame_of(rows)])


def test_a_new_format_is_one_class(monkeypatch):
    monkeypatch.setattr(readers, "_READERS", (*readers._READERS, TableReader))
    before, after = parse_log("a = 5\nb = 7\n", "before"), parse_log("a = 4\nb = 7\n", "after")
    assert "instructions in shared programs: 12 -> 11" in render(Comparison(before, after), usual_style(before))
    with pytest.raises(UserError, match="or lines such as `NAME = 5`"):
        parse_log("neither\n", "log")


def test_headers_may_change_only_so_often(monkeypatch):
    monkeypatch.setattr(base, "MAX_LAYOUTS", 3)
    text = "".join(fossil(fossil_row(number, 1)).replace("VGPRs", f"M{number}") for number in range(4))
    with pytest.raises(UserError, match="log:7: the log has more than 3 different layouts"):
        parse_log(text, "log")


awkward_text = st.lists(
    st.sampled_from(["a", "é", " - ", " shader: ", ", ", '"', "%41", "(", "): ", "\\", "5 inst", "SKIP: "]), max_size=4
).map("".join)
measurements = st.builds(
    lambda status, error, **values: program(
        status=status, error=None if status == "ok" else error or None, **values.pop("metrics"), **values
    ),
    shader=awkward_text.map(lambda text: f"dir/{text}.frag"),
    status=st.sampled_from(STATUSES),
    error=awkward_text.map(lambda text: text and f"{text}\n{text}"),
    entry=st.none() | awkward_text.map("e{}".format),
    stage=st.sampled_from([None, "vertex", "fragment", "compute", "geometry", "ray generation"]),
    target=st.sampled_from(["vega", "my gpu"]),
    code_hash=st.sampled_from([None, "00ff", "123"]),
    verified=st.sampled_from([None, "match", "inconclusive"]),
    metrics=st.fixed_dictionaries(
        {"instructions": st.integers(0, 10**12)},
        optional={"spills": st.just(1), "fills": st.just(2), "code_size": st.just(8), "cycles": st.floats(0, 1e9)},
    ),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(measurements, st.sampled_from([None, "SIMD16"]), st.booleans())
def test_own_lines_read_back_as_the_json_lines_do(measurement, variant, has_metrics):
    measurement["variant"] = measurement["stage"] and variant
    if measurement["status"] != "ok" and not has_metrics:
        measurement["metrics"] = {}
    from_line = parse_log(format_log_line(measurement) + "\n", "log")
    from_json = parse_log(json.dumps(measurement) + "\n", "log")
    assert contents(from_line) == contents(from_json)
    assert describe(from_line.frame).to_list() == describe(from_json.frame).to_list()


def test_own_line_is_one_that_shader_db_reads():
    measurement = program("a.frag", variant="SIMD8", instructions=5, spills=1, fills=2, code_hash="ab")
    assert format_log_line(measurement) == (
        "a.frag - FS SIMD8 shader: 5 inst, 1:2 spills:fills, entry point main, for target vega, code hash ab"
    )


def ray_tracing(*closest_hits):
    hits = (fossil_row(1, count, stage="closest hit") for count in closest_hits)
    return fossil(fossil_row(1, 50, stage="raygen"), *hits, fossil_row(2, 7))


@pytest.mark.parametrize(("after", "name"), [((9000, 200, 200), "closest hit"), ((100, 9100, 200), "closest hit #2")])
def test_executables_of_one_pipeline_that_share_a_name_all_count(after, name):
    comparison = compare_logs(ray_tracing(100, 200, 200), ray_tracing(*after))
    change = comparison.metrics["instructions"]
    assert (change.before, change.after, change.hurt.count, comparison.notes) == (557, 9457, 1, [])
    assert describe(comparison.changes("instructions"))[0].endswith(f"1 {name}")
    assert "Instrs: 500 -> 9400" in render(comparison, "fossil", Options(stage="closest hit"))


def test_a_database_that_was_replayed_twice_counts_once():
    log = parse_log(ray_tracing(1, 2) + ray_tracing(3, 4), "log")
    assert log.frame["instructions"].to_list() == [50, 3, 4, 7]
    assert log.notes[0].startswith("duplicate keys: 4")


def test_items_need_no_space_after_their_comma():
    log = parse_log("a - FS shader: 30 inst, 4 flowcontrol,1 loops, 5 cat0,6 cat1,  2 tex\n", "log")
    assert log.frame.select(log.metrics).to_dicts() == [
        {"instructions": 30, "flowcontrol": 4, "loops": 1, "cat0": 5, "cat1": 6, "tex": 2}
    ]
    assert log.notes == ()


@pytest.mark.parametrize("metric", ["presub", "omod", "lits", "early-preamble", "preloads"])
def test_more_of_an_optimisation_is_no_harm(metric):
    (change,) = compare_logs(*(f"a - FS shader: {count} {metric}\n" for count in (0, 1))).metrics.values()
    assert (change.helped.count, change.hurt.count) == (1, 0)
