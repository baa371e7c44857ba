"""Moves frames in and out of the database. A Python object for each value would cost more than the query."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl
from sqlalchemy import Integer, LargeBinary, Select, cast, exc, func, text
from sqlalchemy.orm import Session

from .database import is_sqlite
from .schema import Base

_BETWEEN_VALUES, _BETWEEN_ROWS = "\x1f", "\x1e"

# PostgreSQL cannot store NUL, and `read_frame` cannot read the other two.
UNSTORABLE = ["\0", _BETWEEN_VALUES, _BETWEEN_ROWS]


def read_frame(session: Session, query: Select[*tuple[Any, ...]]) -> pl.DataFrame:
    """The database joins the result into text, and Polars splits it. An empty string is read as null.

    The first column must be an integer, so that the text cannot start like a compressed file.
    """
    columns = query.selected_columns
    schema = {name: pl.Int64 if isinstance(column.type, Integer) else pl.String for name, column in columns.items()}
    # A value that ended its row would lose a carriage return at its end, so an empty one follows the last.
    line = f"%s{_BETWEEN_VALUES}" * len(columns)
    data = _lines(session, query, (func.printf if is_sqlite(session) else func.format)(line, *columns))
    if not data:
        return pl.DataFrame(schema=schema)
    form: dict[str, Any] = {"separator": _BETWEEN_VALUES, "eol_char": _BETWEEN_ROWS, "quote_char": None}
    return pl.read_csv(data, has_header=False, schema=schema | {"end": pl.String}, **form).drop("end")


def _lines(session: Session, query: Select[*tuple[Any, ...]], line: Any) -> bytes | None:
    if is_sqlite(session):
        with suppress(exc.DataError):  # Past a gigabyte.
            whole = cast(func.group_concat(line, _BETWEEN_ROWS), LargeBinary)
            return session.connection().scalar(query.with_only_columns(whole, maintain_column_froms=True))
    with session.connection().execute(query.with_only_columns(line, maintain_column_froms=True)) as result:
        parts = iter(lambda: result.cursor.fetchmany(10_000), [])
        return b"".join("".join([row + _BETWEEN_ROWS for (row,) in part]).encode() for part in parts)


def reserve_ids(session: Session, model: type[Base], count: int) -> Sequence[int]:
    """Primary keys for rows that this transaction is about to pass to `insert_frame`."""
    table = model.__tablename__
    if is_sqlite(session):
        first = session.execute(text(f"SELECT coalesce(max(id), 0) + 1 FROM {table}")).scalar_one()
        return range(first, first + count)
    draw = text(f"SELECT nextval('{table}_id_seq') FROM generate_series(1, :count)")
    return session.scalars(draw, {"count": count}).all()


def insert_frame(session: Session, model: type[Base], rows: pl.DataFrame) -> None:
    into = f"{model.__tablename__} ({', '.join(rows.columns)})"
    connection = session.connection()
    cursor = connection.connection.cursor()
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        for some in rows.iter_slices():
            if is_sqlite(session):
                cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * rows.width)})", some.rows())
            else:
                with cursor.copy(f"COPY {into} FROM STDIN (FORMAT csv)") as copy:
                    copy.write(some.write_csv(include_header=False, quote_style="non_numeric"))
    except driver_error as error:
        raise exc.DBAPIError.instance(f"INSERT INTO {into}", None, error, driver_error) from error
    finally:
        cursor.close()
