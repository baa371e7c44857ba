"""A run's compiler version, compile time and repeats."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("runs", sa.Column("version", sa.Text()))
    op.add_column("runs", sa.Column("compile_seconds", sa.Double()))
    op.add_column("runs", sa.Column("repeats", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("runs", sa.Column("unsteady", sa.Text()))
    op.add_column("job_results", sa.Column("facts", sa.JSON()))
