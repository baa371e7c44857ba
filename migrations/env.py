"""Alembic's entry point. It runs on the connection, and inside the transaction, that `upgrade` provides."""

from alembic import context
from sqlalchemy import MetaData

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=MetaData(naming_convention=context.config.attributes["names"]),
    render_as_batch=True,
)
context.run_migrations()
