"""Opening a database, and its migrations."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import exc, select, text

from shaderdelta import migrations
from shaderdelta.support.errors import UnreachableError, UserError
from shaderdelta.tracker.storage.database import Database, lock_project
from shaderdelta.tracker.storage.schema import Base, Metric, Project
from testkit.waiting import free_port


def test_the_migrations_build_what_the_models_describe(database_url):
    with closing(Database(database_url)) as database, database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        assert ScriptDirectory.from_config(migrations.alembic_config(connection)).get_heads() == [migrations.HEAD]


def test_writers_lose_no_update(database_url):
    with closing(Database(database_url)) as database:
        with database.write() as session:
            session.add(Project(id=1, name="0"))

        def increment(_):
            with database.write() as session:
                lock_project(session, 1)
                project = session.get_one(Project, 1)
                project.name = str(int(project.name) + 1)

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(increment, range(40)))
        with database.read() as session:
            assert session.scalar(select(Project.name)) == "40"


def test_foreign_keys_are_checked_after_migrating(database_url):
    with closing(Database(database_url)) as database, pytest.raises(exc.IntegrityError), database.write() as session:
        session.add(Metric(project_id=404, position=0, name="instructions"))


def test_a_newer_schema_is_refused(database_url):
    with closing(Database(database_url)) as database, database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="schema 9999, from a newer shaderdelta"):
        Database(database_url)


def test_an_unreachable_server_is_named_without_its_password():
    with pytest.raises(UnreachableError, match=r"cannot use the database postgresql.*127\.0\.0\.1") as raised:
        Database(f"postgres://user:hunter2@127.0.0.1:{free_port()}/results")
    assert "hunter2" not in str(raised.value)


def test_a_damaged_file_is_reported_and_left_alone(tmp_path):
    path = tmp_path / "100%?.db"
    path.write_text("not a database" * 100)
    with pytest.raises(UnreachableError, match="file is not a database"):
        Database(path)
    assert path.read_text() == "not a database" * 100


@pytest.mark.parametrize("url", ["results.db", "mysql://host/db", "sqlite://", "postgresql://host:port/db"])
def test_other_urls_are_refused(url):
    with pytest.raises(UserError, match="SHADERDELTA_DATABASE_URL must look like"):
        Database(url)
