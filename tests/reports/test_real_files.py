"""A log as people really save it gives the same measurements as a clean one."""

import bz2
import csv
import gzip
import io
import json
import lzma

import pytest
import zstandard

from shaderdelta.reports.readers import lines, parse_log, read_log
from shaderdelta.support.compression import unpack
from shaderdelta.support.errors import UserError
from tests.reports.logs import contents, fossil, fossil_row, intel, program, radeonsi

LOGS = {
    "shader-db": intel("a b/1", 1200) + "\n" + intel("a b/2", 30, spills=4) + intel("c/3", 77, mode="lifo"),
    "radeonsi": radeonsi("a b/1", 8, stage="VS") + radeonsi("a b/1", 12) + radeonsi("c/2", 16),
    "old radeonsi": "".join(radeonsi(f"a/{n}", 8, stage=None) for n in range(3)),
    "nouveau": "".join(f"a/{n}.shader_test - type: 1, gpr: 4, inst: 25, bytes: 200\n" for n in range(3)),
    "fossilize": fossil(fossil_row(0x12, 1200), fossil_row(0xAB, 30, app="a b"), fossil_row(0xCD, 7)),
    "json": "".join(json.dumps(program(f"a b/{n}.frag", instructions=n + 10)) + "\n" for n in range(3)),
}


def each_line(template):
    return lambda text: "".join(template.format(line) + "\n" for line in text.splitlines()).encode()


def two_frames(text):
    return zstandard.compress(text[:50].encode()) + zstandard.compress(text[50:].encode())


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "no last line end": lambda text: text.rstrip().encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "trailing spaces": each_line("{}  "),
    "colour": each_line("\x1b[0K\x1b[1;32m{}\x1b[0m"),
    "github": each_line("2026-03-01T10:20:30.1234567Z {}"),
    "gh run view": each_line("test\tRun shader-db\t2026-03-01T10:20:30.1234567Z {}"),
    "gitlab": each_line("2026-03-01T10:20:30.123456Z 01O {}"),
    "jenkins": each_line("[2026-03-01T10:20:30.123Z] {}"),
    "clock": each_line("[10:20:30] {}"),
    "ts": each_line("Mar  1 10:20:30 {}"),
    "serial console": each_line("2026-03-01 10:20:30.123456: [   12.345678] {}"),
    "merged standard error": each_line("{}\nMESA: warning: replaying x.foz, please wait\n"),
    "title": lambda text: f"$ ./run shaders\nResults, as of Monday\n\n{text}done\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip of utf-16": lambda text: gzip.compress(text.encode("utf-16")),
    "zstd": two_frames,
    "pzstd": lambda text: b"\x50\x2a\x4d\x18\x04\0\0\0size" + two_frames(text),
    "xz": lambda text: lzma.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("log", LOGS)
def test_same_measurements(tmp_path, log, saved):
    path = tmp_path / "log.gz"  # The content decides, whatever the name says.
    path.write_bytes(SAVED[saved](LOGS[log]))
    measurements = read_log(path)
    assert contents(measurements) == contents(parse_log(LOGS[log], "clean"))
    assert measurements.notes == ()


@pytest.mark.parametrize("log", LOGS)
def test_batches_may_end_anywhere(monkeypatch, log):
    whole = contents(parse_log(LOGS[log], "log"))
    monkeypatch.setattr(lines, "_BATCH_LENGTH", 7)
    assert contents(parse_log(LOGS[log], "log")) == whole


@pytest.mark.parametrize("log", LOGS)
def test_a_cut_never_gives_a_wrong_number_in_silence(log):
    text = LOGS[log]
    whole = contents(parse_log(text, "log"))
    start = text.rindex("\n", 0, -1) + 1
    for end in [*range(start + 1, len(text) - 8, 5), *range(len(text) - 8, len(text))]:
        cut = parse_log(text[:end], "log")
        if contents(cut) not in (whole, whole[:-1]):
            assert "may be cut off" in cut.warnings[0], text[start:end]
            assert len(text) - end <= 5
        if contents(cut) == whole[:-1] and end - start > 35:
            assert "cut off in line" in cut.notes[0], text[start:end]


def test_a_whole_last_line_may_have_fewer_metrics():
    log = parse_log("a - FS shader: 1 inst, 2 cycles\nb - FS shader: 3 inst\n", "log")
    assert log.frame["instructions", "cycles"].rows() == [(1, 2), (3, None)]


def test_notice_in_the_middle_of_a_line():
    first, second = intel("a/1", 1234), intel("a/2", 5)
    cut = first.index("34 inst")
    log = parse_log(first[:cut] + "SKIP: a/9.shader_test requires GLSL 460\n" + first[cut:] + second, "log")
    assert log.frame["shader", "instructions"].rows() == [
        ("a/9.shader_test", None),
        ("a/1.shader_test", 1234),
        ("a/2.shader_test", 5),
    ]


def test_what_cannot_be_read_is_noted():
    text = intel("a", 1) + intel("b", 2).replace(" - ", " ~ ") + "c - FS shader: 1 inst, 1,200 cycles\n" + intel("d", 4)
    assert parse_log(text, "log").notes == (
        "left out items that are not statistics, such as '1,200 cycles' in line 3.",
        "left out 1 unreadable line, such as line 2.",
    )


def resaved(text, cell=str, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows([cell(value) for value in row] for row in csv.reader(io.StringIO(text)))
    return output.getvalue()


def formatted(template):
    return lambda value: template(int(value)) if value.isdigit() and len(value) < 16 else value


SPREADSHEETS = {
    "quoted": lambda text: resaved(text, quoting=csv.QUOTE_ALL),
    "semicolons": lambda text: "sep=;\n" + resaved(text, delimiter=";"),
    "tabs": lambda text: resaved(text, delimiter="\t"),
    "padded": lambda text: text.replace("\n", ",,\n") + ",,,,,,,,,,\n",
    "spaces after commas": lambda text: text.replace(",", ", "),
    "header in capitals": lambda text: text.replace("Pipeline hash", "PIPELINE HASH").replace("VGPRs", "VGPRS"),
    "leading zeros lost": lambda text: text.replace("0000000000000012", "12"),
    "thousands": lambda text: resaved(text, formatted("{:,}".format)),
    "thousands by spaces": lambda text: resaved(text, formatted(lambda n: f"{n:,}".replace(",", " ")), delimiter=";"),
    "decimal commas": lambda text: resaved(text, formatted("{},00".format), delimiter=";"),
    "row of totals": lambda text: text + "Total,,,,,24,,1237,4500\n",
}


@pytest.mark.parametrize("saved", SPREADSHEETS)
def test_csv_saved_by_a_spreadsheet(saved):
    text = LOGS["fossilize"]
    log = parse_log(SPREADSHEETS[saved](text), "log")
    assert contents(log) == contents(parse_log(text, "clean"))
    assert log.notes == ()


def test_ambiguous_number_is_refused():
    text = resaved(LOGS["fossilize"], delimiter=";").replace(";1500", ";1.500")
    with pytest.raises(UserError, match=r"log:2: '1\.500' under 'Latency' may have a decimal mark or a thousands"):
        parse_log(text, "log")


def test_rounded_pipeline_hash_is_noted():
    log = parse_log(LOGS["fossilize"].replace("0000000000000012", "1.23457E+15"), "log")
    assert "a spreadsheet rounded the pipeline hash in 1 row, such as line 2" in log.notes[0]


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress, lzma.compress, bz2.compress])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: data[:-1], lambda data: data[:12] + data[99:]]
)
def test_a_damaged_archive_is_an_error(tmp_path, compress, damage):
    path = tmp_path / "log"
    path.write_bytes(damage(compress("".join(intel(n, n) for n in range(3000)).encode())))
    with pytest.raises(UserError, match="log: the file is damaged or cut off"):
        read_log(path)
    with pytest.raises(UserError, match="upload: the file is damaged or cut off"):
        unpack(path.read_bytes(), 1 << 30, "upload")


@pytest.mark.parametrize("saved", ["utf-16", "bom", "crlf", "gzip of utf-16"])
def test_chunks_may_end_inside_a_character_or_a_line_end(tmp_path, monkeypatch, saved):
    text = intel("水/1", 1) + intel("水/2", 2) + "x - FS shader: 1 inst, what\n"
    (tmp_path / "log").write_bytes(SAVED[saved](text))
    monkeypatch.setattr(lines, "_BATCH_LENGTH", 1)
    log = read_log(tmp_path / "log")
    assert log.frame["shader"].to_list() == ["水/1.shader_test", "水/2.shader_test", "x"]
    assert log.notes == ("left out items that are not statistics, such as 'what' in line 3.",)


def test_a_log_that_expands_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LOG_LENGTH", 5_000_000)
    path = tmp_path / "log"
    path.write_bytes(zstandard.compress((b" " * 999 + b"\n") * 20_000))
    with pytest.raises(UserError, match="the log is longer than 5,000,000 characters"):
        read_log(path)
