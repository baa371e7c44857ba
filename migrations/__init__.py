"""Alembic migrations. A released one is never edited."""

from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, inspect, text

from ..support.errors import InputError

if TYPE_CHECKING:
    from alembic.config import Config

# Named here so that opening a current database does not pay for importing Alembic.
HEAD = "0002"
_POSTGRESQL_LOCK = 0x5348_4144

# Every constraint has a name, the same on both databases, by which a later migration can change it.
NAMING_CONVENTION = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
}


def upgrade(reader: Engine, writer: Engine) -> None:
    """Brings the schema up to date. Several processes may call this at once."""
    with reader.connect() as connection:
        if _revision(connection) == HEAD:
            return

    from alembic import command
    from alembic.script import ScriptDirectory

    with writer.connect() as connection:
        is_sqlite = connection.dialect.name == "sqlite"
        if is_sqlite:
            # SQLite alters a table by copying and dropping it, and the drop would cascade to its children.
            connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
            connection.detach()
        with connection.begin():
            if not is_sqlite:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _POSTGRESQL_LOCK})
            config = alembic_config(connection)
            known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
            if (found := _revision(connection)) not in {None, *known}:
                raise InputError(f"the database has schema {found}, from a newer shaderdelta. Upgrade shaderdelta.")
            command.upgrade(config, "head")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "names": NAMING_CONVENTION})
    config.set_main_option("script_location", f"{__package__}:")
    return config


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision
