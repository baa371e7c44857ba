"""Opens SQLite or PostgreSQL, and hides the few ways in which they differ."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import (
    URL,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    exc,
    func,
    literal_column,
    make_url,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.orm import Session

from ... import migrations
from ...support.errors import InputError, UnreachableError
from ..privacy.audience import unrestricted
from .schema import Base, Project

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

URL_VARIABLE = "SHADERDELTA_DATABASE_URL"
_SQLITE_BUSY_SECONDS = 120
_VALUES_PER_QUERY = 5000
_POSTGRESQL_CLOCK = "extract(epoch FROM clock_timestamp())"
_UNTRANSLATABLE_CHARACTER = "22P05"
_LOCK_SPACE = 0x5348_4144

T = TypeVar("T")


class Database:
    """A database at the current schema. It may be shared between threads."""

    def __init__(self, location: str | Path) -> None:
        url = URL.create("sqlite", database=str(location)) if isinstance(location, Path) else _parse_url(location)
        on_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database) if on_sqlite else url.set(query={}).render_as_string(hide_password=True)
        self.engine = _sqlite_engine(url) if on_sqlite else _postgresql_engine(url)
        self._reader = self.engine if on_sqlite else self.engine.execution_options(isolation_level="REPEATABLE READ")
        self._writer = self.engine.execution_options(writes=True)
        with self._reporting_outages():
            migrations.upgrade(self.engine, self._writer)

    def read(self) -> AbstractContextManager[Session]:
        """Opens a transaction in which every query sees the same moment."""
        return self._transaction(self._reader)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Opens a transaction that commits unless it raises. On SQLite it blocks other writers, so keep it short."""
        # What it reads may be written back, so nothing is withheld from it.
        with unrestricted(), self._transaction(self._writer) as session:
            yield session

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Session]:
        with self._reporting_outages(), Session(engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def _reporting_outages(self) -> Iterator[None]:
        try:
            yield
        except exc.DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            if getattr(error.orig, "sqlstate", None) == _UNTRANSLATABLE_CHARACTER:
                raise InputError(f"the database {self.name} needs the encoding UTF8: {cause}") from error
            # SQLite reports a damaged file as a bare DatabaseError. Other subclasses are faults in our own SQL.
            if (
                not isinstance(error, exc.OperationalError | exc.InterfaceError)
                and type(error) is not exc.DatabaseError
            ):
                raise
            raise UnreachableError(f"cannot use the database {self.name}: {cause}") from error


def now(session: Session) -> float:
    """Returns seconds since the epoch by the database's clock, so that a lease means the same on every host."""
    if is_sqlite(session):
        return time.time()
    return float(session.execute(select(clock(session))).scalar_one())


def clock(session: Session) -> Any:
    """Returns `now` for use inside a statement, which saves a trip to the server."""
    return time.time() if is_sqlite(session) else literal_column(_POSTGRESQL_CLOCK, Double)


def try_lock(session: Session, number: int) -> bool:
    """Holds a lock of this number until the transaction ends, unless another has it. SQLite has one writer anyway."""
    return is_sqlite(session) or bool(session.scalar(select(func.pg_try_advisory_xact_lock(_LOCK_SPACE, number))))


def lock_project(session: Session, project_id: int) -> None:
    """Makes this the only transaction that adds commits, runs or measurements to the project."""
    session.execute(select(Project.id).where(Project.id == project_id).with_for_update(key_share=True))


def upsert(session: Session, model: type[Base]) -> "sqlite.Insert | postgresql.Insert":
    """Returns an INSERT that has the `on_conflict_...` methods."""
    if is_sqlite(session):
        return sqlite.insert(model)
    from sqlalchemy.dialects import postgresql  # It is slow to load.

    return postgresql.insert(model)


def in_groups(values: Iterable[T]) -> Iterator[list[T]]:
    """Splits the values of an IN, since a statement can take only so many."""
    listed = list(values)
    return (listed[start : start + _VALUES_PER_QUERY] for start in range(0, len(listed), _VALUES_PER_QUERY))


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def _parse_url(location: str) -> URL:
    expected = f"{URL_VARIABLE} must look like postgresql://user:password@host/database or sqlite:///path"
    try:
        url = make_url(location)
    except (exc.ArgumentError, ValueError) as error:
        raise InputError(expected) from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(expected)
    return url


def _postgresql_engine(url: URL) -> Engine:
    timeout = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    # Without an encoding, psycopg gives the text of a SQL_ASCII database as bytes.
    return create_engine(url, pool_pre_ping=True, max_overflow=-1, connect_args={"client_encoding": "utf8", **timeout})


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, max_overflow=-1, connect_args={"timeout": _SQLITE_BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # `begin` below starts the transactions, not the driver.
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns writer fails at once if another has written since, whatever the busy timeout.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Waits by hand, because this pragma can ignore the busy timeout when two processes create the file at once."""
    deadline = time.monotonic() + _SQLITE_BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return
