"""Reads what shader-db's `run` and `shaderdelta compile` print: `<path> - <message>` lines, among others."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import polars as pl

from ..log_line import FIELD_PREFIXES
from ..metrics import MetricTable
from ..wording import count_of
from .base import Reader, stage_columns
from .layouts import Layout, layout_of
from .lines import Batch
from .notices import CRASH_BANNER, LLVM_FAILURE, NOTICE, OWN_FAILURE, parse_notice, parse_own_failure

MAX_LAYOUTS = 2000
MAX_MESSAGE_LENGTH = 8192

_MESSAGE = r"(?:[^:]* shader: |Shader Stats: |type: [0-9])"
_THREAD_TIME = r"Thread \S+ took ([0-9]{1,12}(?:\.[0-9]+)?) seconds"
# `run` buffers standard output, so in a merged log a notice on standard error can land inside a line.
_INTRUDER = r"(?:SKIP: .+ requires .+|ATTENTION: .+|ERROR: .+ failed to compile:)$"
_LAYOUTS_TRIED_IN_TURN = 8
_DTYPES = {"field": pl.String, "integer": pl.Int64, "float": pl.Float64}
_NOUVEAU_STAGES = {"old": ("VS", "FS", "GS", "TCS", "TES", "CS"), "new": ("VS", "TCS", "TES", "GS", "FS", "CS")}


class ShaderDbReader(Reader):
    log_format = "shader-db"

    def __init__(self, name: str, table: MetricTable) -> None:
        super().__init__(name, table)
        self._layouts: set[str] = set()
        self._skeletons: set[str] = set()
        self._suspect: tuple[int, str] | None = None
        self._last_line = 0
        self._damaged: list[int] = []
        self._noticed: set[str] = set()
        self._disassembly: list[pl.DataFrame] = []

    @staticmethod
    def recognises(text: pl.Series) -> bool:
        return text.str.contains(f" - {_MESSAGE}|{OWN_FAILURE}").any()

    def feed(self, batch: Batch) -> None:
        lines = _rejoined(batch.lines)
        text = lines["text"]
        is_statistics = text.str.contains(f" - {_MESSAGE}") & ~text.str.contains(OWN_FAILURE)
        messages, others = _split_paths(lines.filter(is_statistics)), lines.filter(~is_statistics)
        self.add([*self._read_messages(messages), *self._read_others(others)])
        if messages.height:
            self._last_line = messages["line"][-1]
            if batch.unterminated and re.search(r"([0-9]|hash \w+)$", text[-1]):
                self.warn_unterminated(self._last_line)
        elif batch.unterminated and others.height and re.search(r"\.shader_test( -.*)?$", text[-1]):
            self.note_cut_off(others["line"][-1])

    def _read_messages(self, messages: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for _ in range(_LAYOUTS_TRIED_IN_TURN):
            if messages.is_empty():
                return
            layout = self._layout_of(messages["line"][0], messages["message"][0])
            fits = messages["message"].str.contains(f"^{layout.pattern}$").scatter(0, True)
            yield self._extract(layout, messages.filter(fits))
            messages = messages.filter(~fits)
        layouts, rows = {}, defaultdict(list)
        for row, (line, message) in enumerate(messages.select("line", "message").iter_rows()):
            layout = self._layout_of(line, message)
            layouts[layout.pattern] = layout
            rows[layout.pattern].append(row)
        for pattern, layout in layouts.items():
            yield self._extract(layout, messages[rows[pattern]])

    def _layout_of(self, line: int, message: str) -> Layout:
        if len(message) > MAX_MESSAGE_LENGTH:
            raise self.error(line, f"the driver's message is longer than {MAX_MESSAGE_LENGTH:,} characters.")
        layout = layout_of(message)
        if layout.pattern not in self._layouts:
            self._layouts.add(layout.pattern)
            self._skeletons.add(skeleton := _skeleton(message))
            self._suspect = max(self._suspect or (0, ""), (line, skeleton))
            if len(self._layouts) > MAX_LAYOUTS:
                raise self.error(line, f"the log's messages have more than {MAX_LAYOUTS:,} different layouts.")
        return layout

    def _extract(self, layout: Layout, messages: pl.DataFrame) -> pl.DataFrame:
        spellings = [spelling for spelling, kind in layout.columns if kind != "field"]
        if not spellings and not any(name in FIELD_PREFIXES for name, _ in layout.columns):
            self._damaged += messages["line"].to_list()
            return pl.DataFrame()
        if layout.log_format != "shader-db":
            self.log_format = layout.log_format
        names = iter(self.metric_names(spellings))
        groups = messages["message"].str.extract_groups(f"^{layout.pattern}$").struct.unnest()
        columns = {
            name if kind == "field" else next(names): values.cast(_DTYPES[kind])
            for (name, kind), values in zip(layout.columns, groups, strict=True)
        }
        for name in FIELD_PREFIXES.keys() & columns.keys():
            quoted = columns[name].filter(columns[name].str.contains("%", literal=True)).unique().to_list()
            columns[name] = columns[name].replace({value: unquote(value) for value in quoted})
        frame = messages.select("line", "shader").with_columns(**columns)
        return frame.with_columns(stage_columns(frame["label"])) if "label" in columns else frame

    def _read_others(self, lines: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if lines.is_empty():
            return
        text = lines["text"].str.strip_chars_end()
        for seconds in text.str.extract(_THREAD_TIME).drop_nulls():
            self.cpu_seconds = (self.cpu_seconds or 0) + float(seconds)
        nops = text.str.extract_groups(r"^(.+) - (?:\s*s_nop ([0-9]{1,4})|Shader Disassembly Begin)").struct.unnest()
        nops = lines.select("line", shader=nops["1"], wait_states=nops["2"].cast(pl.Int32).fill_null(-1) + 1)
        if nops["shader"].count():
            self._disassembly.append(nops.drop_nulls())
        lines = lines.with_columns(text)
        rows = list(self._crashed(lines))
        for line, notice in lines.filter(text.str.contains(f"{OWN_FAILURE}|{NOTICE}")).iter_rows():
            rows += [{**row, "line": line} for row in self._failure(line, notice)]
        yield self.frame_of(rows)

    def _failure(self, line: int, text: str) -> Iterator[dict[str, Any]]:
        if len(text) <= MAX_MESSAGE_LENGTH and re.search(NOTICE, text) and not re.search(OWN_FAILURE, text):
            row = parse_notice(text)
            # radeonsi reports each of a file's programs; `run` may speak of one file more than once.
            if row["error"] == LLVM_FAILURE or row["shader"] not in self._noticed:
                self._noticed.add(row["shader"])
                yield row
        elif own := parse_own_failure(text):
            yield own
        else:
            self._damaged.append(line)

    def _crashed(self, lines: pl.DataFrame) -> Iterator[dict[str, Any]]:
        """The files that `run` lists, indented, after a fatal signal."""
        banners = lines["text"].str.contains(CRASH_BANNER, literal=True).arg_true()
        if banners.is_empty():
            return
        self.notes.append(f"the run crashed (line {lines['line'][banners[0]]}), so later shaders were never compiled.")
        for line, text in lines[banners[0] + 1 :].iter_rows():
            if not (text.startswith((" ", "\t")) or text.endswith(".shader_test")):
                break
            self._noticed.add(text.strip())
            yield {"line": line, "shader": text.strip(), "status": "failed", "error": "in flight when the run crashed"}

    def complete(self, frame: pl.DataFrame) -> pl.DataFrame:
        # The last message is cut off if its layout is new, and is only the start of another.
        line, skeleton = self._suspect or (0, "")
        if line == self._last_line and any(other.startswith(skeleton) for other in self._skeletons - {skeleton}):
            frame = frame.filter(pl.col("line") != line)
            self._damaged = [damaged for damaged in self._damaged if damaged != line]
            self.warnings.clear()
            self.note_cut_off(line)
        if self._damaged:
            counted = count_of(len(self._damaged), "line")
            self.notes.append(f"left out {counted} with no readable statistics, such as line {min(self._damaged)}.")
        if self.log_format == "nouveau":
            return _with_nouveau_stages(frame)
        if self.log_format == "radeonsi":
            return _with_repeats_numbered(self._with_wait_states(frame))
        return frame

    def _with_wait_states(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Old radeonsi logs have a program's disassembly before its statistics."""
        if not self._disassembly:
            return frame
        self.metric_names(["Wait states"])
        programs = frame.select("line", "shader", program="line")
        nops = pl.concat(self._disassembly).join_asof(
            programs, on="line", by="shader", strategy="forward", check_sortedness=False
        )
        totals = nops.group_by(line="program").agg(pl.col("wait_states").sum())
        return frame.join(totals, on="line", how="left", maintain_order="left")


def _split_paths(lines: pl.DataFrame) -> pl.DataFrame:
    """`line`, `shader` and `message`. A path may itself hold ` - `."""
    text = lines["text"].str.strip_chars()
    parts = text.str.splitn(" - ", 2).struct.unnest()
    if parts["field_1"].str.contains(" - ", literal=True).any():
        parts = text.str.extract_groups(rf"^(.*) - ({_MESSAGE}.*)$").struct.unnest()
    return pl.DataFrame({"line": lines["line"], "shader": parts[:, 0], "message": parts[:, 1]}).drop_nulls()


def _rejoined(lines: pl.DataFrame) -> pl.DataFrame:
    """Moves each notice that interrupts a line out of it."""
    interrupted = lines["text"].str.contains(f"^.+{_INTRUDER}") & ~lines["text"].str.contains(f"{OWN_FAILURE}|^[#>\\s]")
    if not interrupted.any():
        return lines
    rows: list[tuple[int, str]] = []
    start, previous = "", 0
    for (line, text), broken in zip(lines.iter_rows(), interrupted, strict=True):
        notice = re.search("SKIP: |ATTENTION: |ERROR: ", text) if broken or start else None
        if start and line > previous + 1:
            rows.append((line - 1, start))
            start = ""
        if notice:
            rows.append((line, text[notice.start() :]))
            start += text[: notice.start()]
        else:
            rows.append((line, start + text))
            start = ""
        previous = line
    return pl.DataFrame(rows + ([(previous, start)] if start else []), schema=lines.schema, orient="row")


def _skeleton(message: str) -> str:
    """A message without its label and its values, so that the start of one gives the start of its skeleton."""
    message = re.sub(r"^[^:]* shader:|(?<=\()[A-Z]+(?=,|$)|(?<=with mode )[^ ,]*", "", message)
    return re.sub(r"[0-9][0-9.]*", "0", message)


def _with_nouveau_stages(frame: pl.DataFrame) -> pl.DataFrame:
    """Nouveau renumbered its stages. Fragment shaders outnumber tessellation ones, which tells the two orders apart."""
    ones, fours = ((frame["label"] == number).sum() for number in "14")
    is_new = fours > ones if fours != ones else bool({"cached", "loops"} & set(frame.columns))
    names = {str(number): name for number, name in enumerate(_NOUVEAU_STAGES["new" if is_new else "old"])}
    labels = frame["label"].replace(names).str.replace(r"^([0-9]+)$", "type $1")
    return frame.with_columns(labels, *stage_columns(labels))


def _with_repeats_numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """radeonsi lists every variant that it compiled, unnamed, so each is known by its place in its file."""
    for name in {"stage", "error"} - set(frame.columns):
        frame = frame.with_columns(pl.lit(None, pl.String).alias(name))
    listed = pl.col("error").is_null() | (pl.col("error") == LLVM_FAILURE)
    place = listed.cum_sum().over("shader", "stage")
    numbered = listed & ((place > 1) | pl.col("stage").is_null())
    return frame.with_columns(variant=pl.when(numbered).then(pl.format("#{}", place)))
