"""Reads the CSV of `fossilize-replay --enable-pipeline-stats`, also once a spreadsheet has saved it again.

A shader is `<database>/<pipeline hash>`, so that its app is its database.
"""

import csv
import re
from dataclasses import dataclass

import polars as pl

from ..metrics import MetricTable, normalise
from ..wording import count_of
from .base import Reader, stage_columns
from .lines import Batch

_HEADER = r"""(?i)(?:^|[,;\t|])[ "]*pipeline[ _-]?hash[ "]*(?:[,;\t|]|$)"""
_KEY_COLUMNS = {"database": "Database", "pipeline_hash": "Pipeline hash", "executable_name": "Executable name"}
_NOT_METRICS = r"(?:.*_)?(?:hash|duration_ns|duration)|pipeline_type|database|executable_name|scheduler_mode"
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(("", "-", "n/a", "na", "#n/a", "null", "none", "nan"))
_SCIENTIFIC = r"^[0-9]+(?:[.,][0-9]+)?[eE]\+[0-9]+$"


@dataclass(frozen=True)
class _Header:
    separator: str
    width: int
    keys: tuple[int, ...]
    """The places of _KEY_COLUMNS."""
    code_hash: int | None
    metrics: dict[int, str]
    """The metric's spelling at each place."""


class FossilizeReader(Reader):
    log_format = "fossilize"

    def __init__(self, name: str, table: MetricTable) -> None:
        super().__init__(name, table)
        self._header: _Header | None = None
        self._short_rows: list[int] = []
        self._rounded_hashes: list[int] = []

    @staticmethod
    def recognises(text: pl.Series) -> bool:
        return text.str.contains(_HEADER).any()

    def feed(self, batch: Batch) -> None:
        # `fossil_replay.sh` joins one file for each database, so headers recur and may differ.
        lines = batch.lines
        places = lines["text"].str.contains(_HEADER).arg_true().to_list()
        parts: dict[str, list[pl.DataFrame]] = {}
        for start, end in zip(places, [*places[1:], lines.height], strict=False):
            parts.setdefault(lines["text"][start], []).append(lines[start:end])
        frames = [self._read_rows(self._header, lines[: places[0]] if places else lines)] if self._header else []
        for sections in parts.values():
            header = self._parse_header(*sections[0].row(0))
            frames.append(self._read_rows(header, pl.concat([section[1:] for section in sections])))
        if places:
            self._header = self._parse_header(*lines.row(places[-1]))
        self.add(frames)
        if batch.unterminated and any(frame.height for frame in frames) and lines["text"][-1][-1].isdigit():
            self.warn_unterminated(lines["line"][-1])

    def _parse_header(self, line: int, text: str) -> _Header:
        separator = max(",;\t|", key=text.count)
        try:
            cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
        except csv.Error as error:
            raise self.error(line, f"cannot read the header: {error}.") from error
        names = [_column_name(cell) for cell in cells]
        for name, spelling in _KEY_COLUMNS.items():
            if name not in names:
                raise self.error(line, f"the header has no '{spelling}' column.")
        metrics = {
            place: cells[place]
            for place, name in enumerate(names)
            if name and not re.fullmatch(_NOT_METRICS, name) and name not in names[:place]
        }
        keys = tuple(map(names.index, _KEY_COLUMNS))
        return _Header(separator, len(cells), keys, names.index("hash") if "hash" in names else None, metrics)

    def _read_rows(self, header: _Header, lines: pl.DataFrame) -> pl.DataFrame:
        text = lines["text"]
        lines = lines.with_columns(cells=text.str.count_matches(header.separator, literal=True) + 1)
        # Titles and whatever the replayer printed between the rows.
        is_row = (lines["cells"] > max(header.keys)) & (text.str.count_matches('"', literal=True) % 2 == 0)
        self._short_rows += lines.filter(lines["cells"] < header.width, text.str.contains(r"\.foz\b"))["line"].to_list()
        lines = lines.filter(is_row)
        if lines.is_empty():
            return pl.DataFrame()
        cells = self._split(header, lines)
        database, pipeline, label = (cells[str(place)].str.strip_chars().replace("", None) for place in header.keys)
        has_key = database.is_not_null() & label.is_not_null() & pipeline.str.contains(r"^[0-9a-fA-FxX.,+]+$")
        if (broken := lines.filter(~has_key.fill_null(False), pl.col("cells") >= header.width, pipeline != "")).height:
            raise self.error(broken["line"][0], "the row needs a database, a hexadecimal pipeline hash and a stage.")
        keys = pl.DataFrame({"line": lines["line"], "database": database, "pipeline": pipeline, "label": label})
        keys, cells = keys.filter(has_key), cells.filter(has_key)
        self._rounded_hashes += keys.filter(keys["pipeline"].str.contains(_SCIENTIFIC))["line"].to_list()

        # A spreadsheet drops the leading zeros of a hash that has only digits.
        shader = keys["database"] + "/" + keys["pipeline"].str.to_lowercase().str.zfill(16)
        columns = [keys["line"], shader.alias("shader"), keys["label"], *stage_columns(keys["label"])]
        if header.code_hash is not None:
            hashes = cells[str(header.code_hash)].str.strip_chars().str.replace(r"^([0-9]+)[.,]0+$", "$1")
            columns.append(hashes.set(hashes.str.contains(f"{_SCIENTIFIC}|^$|[^0-9a-fA-Fx]"), None).alias("code_hash"))
        values = {
            spelling: self._numbers(cells[str(place)].alias(spelling), keys["line"], header.separator)
            for place, spelling in header.metrics.items()
        }
        values = {spelling: column for spelling, column in values.items() if column.count()}
        return pl.DataFrame(columns + list(map(pl.Series.alias, values.values(), self.metric_names(list(values)))))

    def _split(self, header: _Header, lines: pl.DataFrame) -> pl.DataFrame:
        """The cells, in columns named by place. Metrics come as integers where every one is."""
        text = lines["text"]
        too_wide = lines["cells"] > header.width
        if header.separator == "," and header.keys[0] == 0 and too_wide.any():
            # Fossilize quotes nothing, so a comma in the database's path shifts the row.
            quoted = text.str.replace(r'^([^"]+?)((?:,[A-Z_]+)?,[0-9a-fA-F]{16},)', '"$1"$2')
            text = quoted.zip_with(too_wide, text)
        # The first row sets the width for Polars.
        data = "\n".join([header.separator.join(map(str, range(header.width))), text.str.join("\n")[0]]).encode()
        wanted = [*header.keys, *header.metrics, *([] if header.code_hash is None else [header.code_hash])]
        failure = None
        for number_type in (pl.Int64, pl.String):
            schema = {
                str(place): number_type if place in header.metrics else pl.String for place in range(header.width)
            }
            try:
                cells = pl.read_csv(
                    data, separator=header.separator, schema=schema, columns=sorted(wanted), truncate_ragged_lines=True
                )
            except pl.exceptions.PolarsError as error:
                failure = error
            else:
                if cells.height == lines.height:
                    return cells
        quoted_line = lines.filter(text.str.contains('"', literal=True))["line"].first() or lines["line"][0]
        raise self.error(int(str(quoted_line)), "the quotation marks from here on are not valid CSV.") from failure

    def _numbers(self, cells: pl.Series, lines: pl.Series, separator: str) -> pl.Series:
        """A column as numbers, however a spreadsheet wrote them. A column of text gives nulls."""
        if cells.dtype != pl.String:
            return cells
        text = cells.str.strip_chars().str.to_lowercase().replace(_WORDS).str.replace_all(r"[\s'\u2019]", "")
        # With commas between the cells, the decimal mark is a point. Otherwise 1.234 may be either.
        ambiguous = text.str.contains(r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$") & (separator != ",")
        if ambiguous.any():
            row = ambiguous.arg_true()[0]
            cause = f"'{cells[row]}' under '{cells.name}' may have a decimal mark or a thousands separator."
            raise self.error(lines[row], f"{cause} Save the file without digit grouping, with commas between cells.")
        for mark, other in ((",", r"\."), (r"\.", ",")):
            repeats = "+" if mark == separator else "{2,}"
            grouped = rf"^-?[1-9][0-9]{{0,2}}(?:(?:{mark}[0-9]{{3}}){repeats}|(?:{mark}[0-9]{{3}})+{other}[0-9]+)$"
            text = text.str.replace_all(mark, "").zip_with(text.str.contains(grouped).fill_null(False), text)
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        numbers = numbers.set(numbers.abs() >= 1e18, None)
        if numbers.count() and numbers.count() < text.count():
            row = (numbers.is_null() & text.is_not_null()).arg_true()[0]
            raise self.error(lines[row], f"'{cells[row][:40]}' under '{cells.name}' is not a number.")
        return numbers.cast(pl.Int64) if (numbers == numbers.floor()).all() else numbers

    def complete(self, frame: pl.DataFrame) -> pl.DataFrame:
        # Some spreadsheets leave out empty cells at the end of a row, so only a lone short row is taken as cut off.
        if len(self._short_rows) == 1 and not (frame["line"] > self._short_rows[0]).any():
            frame = frame.filter(pl.col("line") != self._short_rows[0])
            self.warnings.clear()
            self.note_cut_off(self._short_rows[0])
        if rounded := self._rounded_hashes:
            self.notes.append(
                f"a spreadsheet rounded the pipeline hash in {count_of(len(rounded), 'row')}, such as line "
                f"{rounded[0]}, so those programs match nothing. Import that column as text."
            )
        return frame


def _column_name(cell: str) -> str:
    """`Pipeline hash`, `PIPELINE_HASH` and `pipelineHash` are one column."""
    name = normalise(cell) if re.search(r"\w", cell) else ""
    return next((key for key in _KEY_COLUMNS if key.replace("_", "") == name), name)
