"""Reads the CSV of `fossilize-replay --enable-pipeline-stats`, also once a spreadsheet has saved it again.

A shader is `<database>/<pipeline hash>`, so that its app is its database.
"""

import csv
import io
import re
from collections.abc import Container
from dataclasses import dataclass

import polars as pl

from ..measurements import places_among_equals
from ..metrics import MetricTable, normalise
from ..stages import RASTER_AND_COMPUTE_STAGES
from ..wording import count_of
from .base import Reader, with_stages
from .lines import Batch, matching

MAX_COLUMNS = 1024

_HEADER = r"""(?i)(?:^|[,;\t|])[ "]*pipeline[ _-]?hash[ "]*(?:[,;\t|]|$)"""
_PIPELINE_HASH = r"""[,;\t|]"?[0-9a-f]{16}"?[,;\t|]"""
_KEY_COLUMNS = {"database": "Database", "pipeline_hash": "Pipeline hash", "executable_name": "Executable name"}
_NOT_METRICS = r"(?:.*_)?(?:hash|duration_ns|duration)|pipeline_type|database|executable_name|scheduler_mode"
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(("", "-", "n/a", "na", "#n/a", "null", "none", "nan"))
_SCIENTIFIC = r"^[0-9]+(?:[.,][0-9]+)?[eE]\+[0-9]+$"


@dataclass(frozen=True)
class _Header:
    separator: str
    width: int
    keys: tuple[int, ...]
    """The indices of _KEY_COLUMNS."""
    code_hash: int | None
    scheduler: int | None
    metrics: dict[int, str]
    """The metric's spelling at each index."""


class FossilizeReader(Reader):
    log_format = "fossilize"
    description = "a Fossilize CSV file with its header"

    def __init__(self, name: str, table: MetricTable) -> None:
        super().__init__(name, table)
        self._header: _Header | None = None
        self._header_lines: list[int] = []
        self._short_rows: list[int] = []
        self._rounded_hashes: list[int] = []

    @staticmethod
    def recognises(text: pl.Series) -> bool:
        return text.str.contains(_HEADER).any()

    def feed(self, batch: Batch) -> None:
        # `fossil_replay.sh` joins one file for each database, so headers recur and may differ.
        lines = batch.lines
        places = matching(lines["text"], _HEADER, "(?i)hash").arg_true().to_list()
        if places and batch.unterminated and self._header:
            return
        if places and not self._header:
            self._refuse_rows(lines[: places[0]])
        self._header_lines += lines["line"].gather(places).to_list()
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
        if batch.unterminated and lines.height:
            line, text = lines.row(0)
            if not any(frame.height for frame in frames):
                if re.search(r"\.foz\W", text):
                    self._short_rows.append(line)
            elif text[-1] in "0123456789,;":
                self.maybe_cut_off = line

    def _refuse_rows(self, before_header: pl.DataFrame) -> None:
        rows = before_header.filter(pl.col("text").str.contains(_PIPELINE_HASH))
        if rows.height:
            raise self.error(rows["line"][0], "this row comes before any header. Was the file sorted, or its top cut?")

    def _parse_header(self, line: int, text: str) -> _Header:
        self.add_layout(text, line)
        separator = max(",;\t|", key=text.count)
        try:
            cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
        except csv.Error as error:
            raise self.error(line, f"cannot read the header: {error}.") from error
        if len(cells) > MAX_COLUMNS:
            raise self.error(line, f"the header has more than {MAX_COLUMNS:,} columns.")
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
        code_hash, scheduler = (names.index(name) if name in names else None for name in ("hash", "scheduler_mode"))
        return _Header(separator, len(cells), keys, code_hash, scheduler, metrics)

    def _read_rows(self, header: _Header, lines: pl.DataFrame) -> pl.DataFrame:
        if lines.is_empty():
            return pl.DataFrame()
        cells = _unedited_cells(header, lines)
        if cells is None:
            cells = self._repaired_cells(header, lines)
        database, pipeline, label = (cells[str(place)] for place in header.keys)
        columns = {"line": cells["line"], "shader": database + "/" + pipeline, "label": label}
        if header.code_hash is not None:
            columns["code_hash"] = cells[str(header.code_hash)]
        if header.scheduler is not None:
            columns["scheduler"] = cells[str(header.scheduler)].replace("", None)
        values = {
            spelling: self._numbers(cells[str(place)].alias(spelling), cells["line"], header.separator)
            for place, spelling in header.metrics.items()
        }
        values = {spelling: column for spelling, column in values.items() if column.count()}
        return pl.DataFrame(columns | dict(zip(self.metric_names(list(values)), values.values(), strict=True)))

    def _repaired_cells(self, header: _Header, lines: pl.DataFrame) -> pl.DataFrame:
        """Returns the cells of rows that have other lines among them, or that a spreadsheet wrote."""
        text = lines["text"]
        width = text.str.count_matches(header.separator, literal=True) + 1
        if header.separator == "," and header.keys[0] == 0:
            # Fossilize quotes nothing, so a comma in the database's path shifts the row.
            quoted = text.str.replace(r'^([^"]+?)((?:,[A-Z_]+)?,[0-9a-fA-F]{16},)', '"$1"$2')
            text = quoted.zip_with(width > header.width, text)
        lines = lines.with_columns(text, width=width)
        hashed = lines.filter(text.str.contains(_PIPELINE_HASH))["line"]
        # What is left out here is titles, and whatever the replayer printed between the rows.
        lines = lines.filter(width > max(header.keys), text.str.count_matches('"', literal=True) % 2 == 0)
        cells = _split(header, lines, integers=(), ragged=True)
        if cells is None:
            line = (lines.filter(pl.col("text").str.contains('"'))["line"].to_list() or [lines["line"][0]])[0]
            raise self.error(line, "the quotation marks from here on are not valid CSV.")

        cells = cells.with_columns(pl.exclude("line").str.strip_chars().replace("", None))
        database, pipeline, label = (cells[str(place)] for place in header.keys)
        has_key = database.is_not_null() & label.is_not_null() & pipeline.str.contains(r"^[0-9a-fA-FxX.,+]+$")
        broken = lines.filter(~has_key, pl.col("width") >= header.width, pipeline.is_not_null())
        if broken.height:
            raise self.error(broken["line"][0], "the row needs a database, a hexadecimal pipeline hash and a stage.")
        cells = cells.filter(has_key)
        self._short_rows += lines.filter(has_key, pl.col("width") < header.width)["line"].to_list()
        self.damaged += hashed.filter(~hashed.is_in(cells["line"].implode())).to_list()

        pipeline = cells[str(header.keys[1])]
        self._rounded_hashes += cells["line"].filter(pipeline.str.contains(_SCIENTIFIC)).to_list()
        # A spreadsheet drops the leading zeros of a hash that has only digits.
        repaired = [pipeline.str.to_lowercase().str.zfill(16)]
        if header.code_hash is not None:
            hashes = cells[str(header.code_hash)].str.replace(r"^([0-9]+)[.,]0+$", "$1")
            hashes = hashes.str.replace_all(r"[\s.,']([0-9]{3})", "$1").zip_with(~hashes.str.contains("[eE]"), hashes)
            repaired.append(hashes.set(hashes.str.contains("[^0-9a-fA-Fx]"), None))
        return cells.with_columns(repaired)

    def _numbers(self, cells: pl.Series, lines: pl.Series, separator: str) -> pl.Series:
        """Converts a column to numbers, however a spreadsheet wrote them. A column of text gives nulls."""
        if (integers := cells.cast(pl.Int64, strict=False)).count() == cells.count():
            return integers
        # The rest is slow, so it looks at each spelling once.
        distinct = cells.unique(maintain_order=True).drop_nulls()
        text = distinct.str.strip_chars().str.to_lowercase().replace(_WORDS).str.replace_all(r"[\s'\u2019]", "")

        def refuse(bad: pl.Series, cause: str) -> None:
            if bad.any():
                cell = distinct.filter(bad)[0]
                raise self.error(lines.filter(cells == cell)[0], f"'{cell[:40]}' under '{cells.name}' {cause}")

        # With commas between the cells, the decimal mark is a point. Otherwise 1.234 may be either.
        refuse(
            text.str.contains(r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$") & (separator != ","),
            "may have a decimal mark or a thousands separator. Save the file without digit grouping, "
            "or with commas between the cells.",
        )
        for mark, other in ((",", r"\."), (r"\.", ",")):
            repeats = "+" if mark == separator else "{2,}"
            grouped = rf"^-?[1-9][0-9]{{0,2}}(?:(?:{mark}[0-9]{{3}}){repeats}|(?:{mark}[0-9]{{3}})+{other}[0-9]+)$"
            text = text.str.replace_all(mark, "").zip_with(text.str.contains(grouped).fill_null(False), text)
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        numbers = numbers.set(numbers.abs() >= 1e18, None)
        refuse(numbers.is_null() & text.is_not_null() & (numbers.count() > 0), "is not a number.")
        numbers = numbers.cast(pl.Int64) if (numbers == numbers.floor()).all() else numbers
        return cells.replace_strict(distinct, numbers, default=None)

    def complete(self, frame: pl.DataFrame) -> pl.DataFrame:
        # Some spreadsheets leave out empty cells at the end of a row, so only a lone short row is taken as cut off.
        if len(self._short_rows) == 1 and not (frame["line"] > (line := self._short_rows[0])).any():
            self.cut_off = line
        if rounded := self._rounded_hashes:
            self.notes.append(
                f"a spreadsheet rounded the pipeline hash in {count_of(len(rounded), 'row')}, such as line "
                f"{rounded[0]}, so those programs match nothing. Import that column as text."
            )
        return self._with_executables_numbered(with_stages(frame))

    def _with_executables_numbered(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Adds `#2`, `#3` and so on to a pipeline's executables that share a name, as its closest-hit shaders do.

        Other repeats are duplicates: a stage that a pipeline can have only once, or a pipeline under a later header.
        """
        if "label" not in frame or frame["shader", "label"].hash_rows().n_unique() == frame.height:
            return frame
        replay = pl.Series(self._header_lines, dtype=pl.UInt32).search_sorted(frame["line"])
        place = places_among_equals(frame["shader", "label"].with_columns(replay=replay))
        number = pl.when(place > 1, ~pl.col("stage").is_in(RASTER_AND_COMPUTE_STAGES)).then("#" + place.cast(pl.String))

        def numbered(name: str) -> pl.Expr:
            parts = [pl.col(name).cast(pl.String), number] if name in frame else [number]
            return pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None)

        return frame.with_columns(label=numbered("label"), variant=numbered("variant"))


def _unedited_cells(header: _Header, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Returns the cells if every line is a whole row as Fossilize writes it, and otherwise None."""
    first_row = enumerate(lines["text"][0].split(header.separator))
    integers = [place for place, cell in first_row if place in header.metrics and cell.isdigit()]
    cells = _split(header, lines, integers, ragged=False)
    if cells is None or any(cells[str(place)].has_nulls() for place in (*header.keys, header.width - 1)):
        return None
    patterns = {header.keys[1]: "^[0-9a-f]{16}$", header.code_hash: "^[0-9a-fx]+$"}
    fits = all(
        cells[str(place)].str.contains(pattern).all() for place, pattern in patterns.items() if place is not None
    )
    return cells if fits and not cells[str(header.keys[2])].str.starts_with(" ").any() else None


def _split(header: _Header, lines: pl.DataFrame, integers: Container[int], ragged: bool) -> pl.DataFrame | None:
    """Parses lines as CSV into `line` and a column for each index. Returns None if they do not parse."""
    schema = {str(place): pl.Int64 if place in integers else pl.String for place in range(header.width)}
    data = io.BytesIO()
    data.write(f"{header.separator.join(schema)}\n".encode())
    lines["text"].to_frame().write_csv(data, include_header=False, quote_style="never")
    try:
        cells = pl.read_csv(data.getvalue(), separator=header.separator, schema=schema, truncate_ragged_lines=ragged)
    except pl.exceptions.PolarsError:
        return None
    return cells.insert_column(0, lines["line"]) if cells.height == lines.height else None


def _column_name(cell: str) -> str:
    """Normalises a column's name, so that `Pipeline hash`, `PIPELINE_HASH` and `pipelineHash` are one column."""
    name = normalise(cell) if re.search(r"\w", cell) else ""
    return next((key for key in _KEY_COLUMNS if key.replace("_", "") == name), name)
