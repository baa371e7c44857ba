import pytest


@pytest.fixture
def tracker(project):
    return project.tracker()


@pytest.fixture
def any_tracker(project, database_url, monkeypatch):
    """The project on SQLite, and then on PostgreSQL."""
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    return project.tracker()
