"""Moves frames in and out of the database. A Python object for each value would cost more than the query."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from sqlalchemy import Integer, Select, Text, cast, exc, func, literal_column, text
from sqlalchemy.orm import InstrumentedAttribute, Session

from .database import is_sqlite
from .schema import Base

ROWS_PER_PART = 50_000  # Reading or writing rows takes several times the memory of keeping them.

_SEPARATOR = "\x1f"

# PostgreSQL cannot store the first, and `read_frame` cannot read the second.
UNSTORABLE = ["\0", _SEPARATOR]


def in_parts(
    session: Session, query: Select[*tuple[Any, ...]], key: InstrumentedAttribute[int]
) -> Iterator[Select[*tuple[Any, ...]]]:
    """Splits a query by ranges of an indexed column. There is always at least one part."""
    rest = query
    while True:
        keys = rest.with_only_columns(key, maintain_column_froms=True).order_by(key)
        if (last := session.scalar(keys.offset(ROWS_PER_PART).limit(1))) is None:
            yield rest
            return
        yield rest.where(key <= last)
        rest = query.where(key > last)


def read_frame(session: Session, query: Select[*tuple[Any, ...]]) -> pl.DataFrame:
    """Reads a query into a frame. The database joins each column into one text, and Polars splits it again.

    Columns hold integers or text. An empty text is read as null, and the first column is never null.
    """
    columns = query.selected_columns
    schema = {name: pl.Int64 if isinstance(column.type, Integer) else pl.String for name, column in columns.items()}
    texts = (column if schema[name] == pl.String else cast(column, Text) for name, column in columns.items())
    joined = (func.aggregate_strings(func.coalesce(each, literal_column("''")), _SEPARATOR) for each in texts)
    connection = session.connection()
    try:
        with connection.begin_nested():
            wholes = connection.execute(query.with_only_columns(*joined, maintain_column_froms=True)).one()
    except exc.DBAPIError:  # Neither database makes a text of over a gigabyte. Any other error will come again.
        return pl.DataFrame([tuple(row) for row in connection.execute(query)], schema, orient="row")
    if not wholes[0]:
        return pl.DataFrame(schema=schema)
    height = wholes[0].count(_SEPARATOR) + 1
    return pl.DataFrame(
        [_split(whole, height).cast(schema[name]).alias(name) for name, whole in zip(schema, wholes, strict=True)]
    )


def _split(whole: str, height: int) -> pl.Series:
    first = whole[: whole.find(_SEPARATOR)] if height > 1 else whole
    if len(whole) == (len(first) + 1) * height - 1 and whole == (first + _SEPARATOR) * (height - 1) + first:
        return pl.Series([first or None], dtype=pl.String).new_from_index(
            0, height
        )  # As half of the columns usually are.
    values = pl.Series([whole]).str.split(_SEPARATOR).explode()
    empty = values.str.len_bytes() == 0
    return values.set(empty, None) if empty.any() else values


def reserve_ids(session: Session, model: type[Base], count: int) -> Sequence[int]:
    """Returns primary keys for rows that this transaction is about to pass to `insert_frame`."""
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
