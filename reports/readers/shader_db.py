"""Reads what shader-db's `run` and `shaderdelta compile` print: `<path> - <message>` lines, among others."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

import polars as pl

from ..log_line import FIELD_PREFIXES
from ..measurements import places_among_equals
from ..metrics import MetricTable
from .base import Reader, with_stages
from .layouts import MAX_MESSAGE_LENGTH, PAIRS, Kind, Layout, items_layout, pairs_layout, passes
from .lines import Batch, matching
from .notices import CRASH_BANNER, LLVM_FAILURE, NOTICE, OWN_FAILURE, parse_notice, parse_own_failure

_THREAD_TIME = r"Thread \S+ took ([0-9]{1,12}(?:\.[0-9]+)?) seconds"
# `run` buffers standard output, so in a merged log a notice on standard error can land inside a line.
_INTERLEAVED_NOTICE = r"(?:SKIP: .+ requires .+|ATTENTION: .+|ERROR: .+ failed to compile:)$"
_STRAY_STATISTICS = r"(?i)shader: [0-9]+ inst|Shader Stats: "
_CUT_BEFORE_ITEMS = r"\.shader_test - ?.{0,40}$"
# From here on a message is mostly zeros and small counts. Many programs share that tail, so each is read only once.
_RADEONSI_TAIL = " LDS: "
_LAYOUTS_TRIED_IN_TURN = 8
_NO_MESSAGES = pl.DataFrame(schema={"line": pl.UInt32})
_DTYPES = {"field": pl.String, "integer": pl.Int64, "float": pl.Float64}
NOUVEAU_STAGES = {"old": ("VS", "FS", "GS", "TCS", "TES", "CS"), "new": ("VS", "TCS", "TES", "GS", "FS", "CS")}


class ShaderDbReader(Reader):
    log_format = "shader-db"
    description = "shader-db lines (`PATH - STAGE shader: 41 inst, ...`)"

    def __init__(self, name: str, table: MetricTable) -> None:
        super().__init__(name, table)
        self._skeletons: set[str] = set()
        self._newest_layout = (0, "")
        self._unterminated = False
        self._last_line = 0
        self._unread: dict[int, str] = {}
        self._noticed: set[str] = set()
        self._disassembly: list[pl.DataFrame] = []

    @staticmethod
    def recognises(text: pl.Series) -> bool:
        return text.str.contains(f" - (?:(?:[^:]* )?shader: |{PAIRS})|{OWN_FAILURE}").any()

    def feed(self, batch: Batch) -> None:
        items, others = _split_items(_rejoined(batch.lines))
        pairs, others = _split_pairs(others)
        messages = [*self._read_messages(items, items_layout), *self._read_messages(pairs, pairs_layout)]
        self.add([*messages, *self._read_others(others)])
        self._last_line = max([self._last_line, *items["line"].tail(1), *pairs["line"].tail(1)])
        if batch.unterminated and batch.lines.height:
            line, text = batch.lines.row(0)
            self._unterminated = line == self._last_line
            if self._unterminated and re.search(r"([0-9]|hash \w+)$", text[-100:]):
                self.maybe_cut_off = line
            elif not self._unterminated and re.search(_CUT_BEFORE_ITEMS, text[-100:]) and not parse_notice(text[:999]):
                self.cut_off = line

    def _read_messages(self, messages: pl.DataFrame, layout_of: Callable[[str], Layout]) -> Iterator[pl.DataFrame]:
        for _ in range(_LAYOUTS_TRIED_IN_TURN):
            if messages.is_empty():
                return
            rows, messages = self._extract(
                self._layout(layout_of, messages["line"][0], messages["message"][0]), messages
            )
            yield rows
        layouts, places = {}, defaultdict(list)
        for place, (line, message) in enumerate(messages["line", "message"].iter_rows()):
            layout = self._layout(layout_of, line, message)
            layouts[layout.pattern] = layout
            places[layout.pattern].append(place)
        for pattern, layout in layouts.items():
            rows, unmatched = self._extract(layout, messages[places[pattern]])
            self.damaged += unmatched["line"].to_list()
            yield rows

    def _layout(self, layout_of: Callable[[str], Layout], line: int, message: str) -> Layout:
        if len(message) > MAX_MESSAGE_LENGTH:
            raise self.error(line, f"the driver's message is longer than {MAX_MESSAGE_LENGTH:,} characters.")
        layout = layout_of(message := message.rstrip(", \t"))
        if self.add_layout(layout.pattern, line):
            self._skeletons.add(skeleton := _skeleton(message))
            self._newest_layout = max(self._newest_layout, (line, skeleton))
        return layout

    def _extract(self, layout: Layout, messages: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Returns the rows for the messages that have this layout, and the other messages."""
        spellings = [spelling for spelling, kind in layout.columns if kind != "field"]
        names = iter(self.metric_names(spellings))
        fits, groups = _values(layout, messages["message"])
        others = messages.filter(~fits)
        if others.height:
            messages, groups = messages.filter(fits), [group.filter(fits) for group in groups]
        if not spellings and not any(name in FIELD_PREFIXES for name, _ in layout.columns):
            self.damaged += messages["line"].to_list()
            return pl.DataFrame(), others
        if layout.unread and messages.height:
            self._unread.setdefault(messages["line"][0], layout.unread[0])
        if layout.log_format != "shader-db" and messages.height:
            self.log_format = layout.log_format
        columns = [
            _field(name, values) if kind == "field" else values.alias(next(names))
            for (name, kind), values in zip(layout.columns, groups, strict=True)
        ]
        return messages.drop("message").hstack(columns), others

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
        self.damaged += lines.filter(text.str.contains(_STRAY_STATISTICS), ~text.str.ends_with('"'))["line"].to_list()
        rows = list(self._crashed(lines))
        for line, notice in lines.filter(text.str.contains(f"{OWN_FAILURE}|{NOTICE}")).iter_rows():
            rows += [{**row, "line": line} for row in self._failure(line, notice)]
        yield self.frame_of(rows)

    def _failure(self, line: int, text: str) -> Iterator[dict[str, Any]]:
        if len(text) <= MAX_MESSAGE_LENGTH and not text.endswith('"') and (row := parse_notice(text)):
            # radeonsi reports each of a file's programs; `run` may speak of one file more than once.
            if row["error"] == LLVM_FAILURE or row["shader"] not in self._noticed:
                self._noticed.add(row["shader"])
                yield row
        elif own := parse_own_failure(text):
            yield own
        else:
            self.damaged.append(line)

    def _crashed(self, lines: pl.DataFrame) -> Iterator[dict[str, Any]]:
        """Yields a failure for each file that `run` lists, indented, after a fatal signal."""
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
        if self._ends_cut_off():
            self.cut_off = self._last_line
            self._unread.pop(self._last_line, None)
        if self._unread:
            line, item = min(self._unread.items())
            self.notes.append(f"left out items that are not statistics, such as '{item[:40]}' in line {line}.")
        frame = with_stages(_with_nouveau_labels(frame) if self.log_format == "nouveau" else frame)
        if self.log_format == "radeonsi":
            return _with_repeats_numbered(self._with_wait_states(frame))
        return frame

    def _ends_cut_off(self) -> bool:
        """Returns whether the last message is cut off: its layout is unique, and is only the start of another."""
        line, start = self._newest_layout
        if line != self._last_line:
            return False
        rests = [other.removeprefix(start) for other in self._skeletons if other != start and other.startswith(start)]
        # A line that ends between two items, and has its line end, may simply have fewer metrics.
        return any(self._unterminated or not re.match(r",| [A-Z(]", rest) for rest in rests)

    def _with_wait_states(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Adds the wait states from the disassembly, which old radeonsi logs print before a program's statistics."""
        if not self._disassembly:
            return frame
        self.metric_names(["Wait states"])
        programs = frame.select("line", "shader", program="line")
        nops = pl.concat(self._disassembly).join_asof(
            programs, on="line", by="shader", strategy="forward", check_sortedness=False
        )
        totals = nops.group_by(line="program").agg(pl.col("wait_states").sum())
        return frame.join(totals, on="line", how="left", maintain_order="left")


def _values(layout: Layout, messages: pl.Series) -> tuple[pl.Series, list[pl.Series]]:
    """Returns which messages have the layout, and their values for each of its columns."""
    pattern, kinds = rf"{layout.pattern}[\s,]*", (kind for _, kind in layout.columns)
    if layout.log_format != "radeonsi" or _RADEONSI_TAIL not in pattern:
        return _captured(pattern, messages, kinds)
    head_pattern, tail_pattern = pattern.split(_RADEONSI_TAIL, 1)
    heads, tails = messages.str.splitn(_RADEONSI_TAIL, 2).struct.unnest()
    distinct = tails.unique().drop_nulls()
    places = tails.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)
    head_fits, first = _captured(head_pattern, heads, kinds)
    tail_fits, rest = _captured(tail_pattern, distinct, kinds)
    return head_fits & tail_fits[places].fill_null(False), [*first, *(each[places] for each in rest)]


def _captured(pattern: str, texts: pl.Series, kinds: Iterator[Kind]) -> tuple[pl.Series, list[pl.Series]]:
    """Returns which texts match, and each group's values. It takes one of `kinds` for each group."""
    found = [texts.str.extract_groups(each).struct.unnest().get_columns() for each in passes(pattern)]
    return found[0][-1].is_not_null(), [group.cast(_DTYPES[next(kinds)]) for groups in found for group in groups[:-1]]


def _split_items(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Splits each `<path> - <label> shader: <items>` line into its parts. Returns those, and the other lines."""
    if not lines["text"].str.contains(" shader: ", literal=True).any():
        return _NO_MESSAGES, lines
    head, items = lines["text"].str.splitn(" shader: ", 2).struct.unnest()
    shader, label = head.str.splitn(" - ", 2).struct.unnest()
    if label.filter(items.is_not_null()).str.contains(" -", literal=True).fill_null(True).any():
        # A path holds one of the separators, or a line has no label.
        shader, label, items = lines["text"].str.extract_groups("^(.*) -(?: ([^:]*))? shader: (.*)$").struct.unnest()
    fits = items.is_not_null() & ~label.str.contains(":", literal=True).fill_null(False)
    fits &= ~matching(lines["text"], OWN_FAILURE, '"')
    return _partition(lines, fits, shader=shader, label=label, message=items)


def _split_pairs(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Splits radeonsi's and nouveau's lines into shader and message. Returns those, and the other lines."""
    if lines.is_empty():
        return _NO_MESSAGES, lines
    text = lines["text"]
    shader, message = text.str.splitn(" - ", 2).struct.unnest()
    fits = message.str.contains(f"^{PAIRS}").fill_null(False)
    if text.filter(~fits).str.contains(f" - {PAIRS}").any():  # A path holds the separator.
        shader, message = text.str.extract_groups(f"^(.*) - ({PAIRS}.*)$").struct.unnest()
        fits = message.is_not_null()
    return _partition(lines, fits & ~matching(text, OWN_FAILURE, '"'), shader=shader, message=message)


def _partition(lines: pl.DataFrame, fits: pl.Series, **parts: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    fits = fits.fill_null(False)
    messages = pl.DataFrame({"line": lines["line"], **parts}).filter(fits)
    messages = messages.with_columns(messages["shader"].str.strip_chars_start())
    return messages, lines.filter(~fits)


def _field(name: str, values: pl.Series) -> pl.Series:
    if name in FIELD_PREFIXES and len(quoted := values.filter(values.str.contains("%", literal=True)).unique()):
        values = values.replace({value: unquote(value) for value in quoted})
    return values.alias(name)


def _rejoined(lines: pl.DataFrame) -> pl.DataFrame:
    """Moves each notice that interrupts a line out of it."""
    interrupted = matching(
        lines["text"], rf'^(?:[^\s"]+|[^"]*/[^"]*){_INTERLEAVED_NOTICE}', "SKIP: |ATTENTION: |ERROR: "
    )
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
    """Returns a message without its values, so that a prefix of the message gives a prefix of the result."""
    message = re.sub(r"(?<=\()[A-Z]+(?=,|$)|(?<=with mode )[^ ,]*", "", message)
    return re.sub(r"[0-9][0-9.]*", "0", message)


def _with_nouveau_labels(frame: pl.DataFrame) -> pl.DataFrame:
    """Replaces nouveau's stage numbers with labels.

    It has used two orders. Fragment shaders outnumber tessellation shaders, which tells them apart.
    """
    ones, fours = ((frame["label"] == number).sum() for number in "14")
    is_new = fours > ones if fours != ones else bool({"cached", "loops"} & set(frame.columns))
    names = {str(number): name for number, name in enumerate(NOUVEAU_STAGES["new" if is_new else "old"])}
    labels = frame["label"].cast(pl.String).replace(names).str.replace(r"^([0-9]+)$", "type $1")
    return frame.with_columns(labels.cast(pl.Categorical))


def _with_repeats_numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers the programs of a file that share a stage.

    radeonsi lists every variant that it compiled, without a name.
    """
    for name in {"stage", "error"} - set(frame.columns):
        frame = frame.with_columns(pl.lit(None, pl.String).alias(name))
    listed = frame["error"].is_null() | (frame["error"] == LLVM_FAILURE)
    place = places_among_equals(frame["shader", "stage"].with_columns(listed))
    numbered = listed & ((place > 1) | frame["stage"].is_null())
    return frame.with_columns(variant=pl.when(numbered).then("#" + place.cast(pl.String)))
