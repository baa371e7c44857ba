"""Copies everything in one database into another, of either kind. That is a backup, a restore and a move alike.

Rows get new ids above those that the destination already has, so into an empty one they keep theirs.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Table, bindparam, func, insert, select, text, update
from sqlalchemy.orm import Session

from ...support.errors import InputError
from .database import Database, upsert
from .schema import Assembly, Base, Blob, Memo, Project, StoredOrder, Worker

# Workers belong to a deployment. Memos are keyed by ids that may change.
_LEFT_BEHIND = {model.__tablename__ for model in (Worker, Memo)}
_BY_CONTENT = {model.__tablename__: model for model in (Blob, Assembly, StoredOrder)}
_ROWS_AT_ONCE = 2000

Row = dict[str, Any]


def copy_database(source: Database, destination: Database) -> list[str]:
    """Copies one moment of the source in one transaction, and returns the projects' names."""
    tables = [table for table in Base.metadata.sorted_tables if table.name not in _LEFT_BEHIND]
    with source.read() as reader, destination.write() as writer:
        is_postgresql = destination.engine.dialect.name == "postgresql"
        if is_postgresql:
            writer.execute(text(f"LOCK TABLE {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE"))
        names = list(reader.scalars(select(Project.name).order_by(Project.name)))
        if taken := writer.scalar(select(Project.name).where(Project.name.in_(names))):
            raise InputError(f"{destination.name} already has a project named '{taken}'. Nothing was copied.")
        offsets = {table: _last_id(writer, table, is_postgresql) for table in tables if "id" in table.c}
        for table in tables:
            _copy_table(table, reader, writer, offsets)
        for table in offsets if is_postgresql else ():
            if last := _last_id(writer, table, is_postgresql):
                writer.execute(select(func.setval(f"{table.name}_id_seq", last)))
    return names


def _last_id(session: Session, table: Table, is_postgresql: bool) -> int:
    """Returns the highest id issued. Deleted rows count too, since messages and caches may still name them."""
    last = session.scalar(select(func.max(table.c.id))) or 0
    if is_postgresql:
        issued = session.scalar(text(f"SELECT last_value FROM {table.name}_id_seq WHERE is_called"))
    else:
        issued = session.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
    return int(max(last, issued or 0))


def _copy_table(table: Table, reader: Session, writer: Session, offsets: Mapping[Table, int]) -> None:
    model = _BY_CONTENT.get(table.name)
    statement = upsert(writer, model).on_conflict_do_nothing() if model else insert(table)
    # A row may point at a later one of its own table, so those links are made last.
    links = [key.parent.name for key in table.foreign_keys if key.column.table is table]
    for rows in _renumbered(table, reader, offsets):
        writer.execute(statement, [row | dict.fromkeys(links) for row in rows])
    for rows in _renumbered(table, reader, offsets) if links else ():
        linking = update(table).where(table.c.id == bindparam("row"))
        writer.execute(linking, [{"row": row["id"]} | {link: row[link] for link in links} for row in rows])


def _renumbered(table: Table, reader: Session, offsets: Mapping[Table, int]) -> Iterator[list[Row]]:
    shifts = {key.parent.name: offsets[key.column.table] for key in table.foreign_keys}
    shifts |= {"id": offsets[table]} if table in offsets else {}
    columns = [
        (column + shifts[column.name]).label(column.name) if column.name in shifts else column for column in table.c
    ]
    for rows in reader.execute(select(*columns).execution_options(yield_per=_ROWS_AT_ONCE)).mappings().partitions():
        yield [dict(row) for row in rows]
