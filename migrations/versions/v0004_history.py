"""Watched branches, regressions, the priority of a job, and the distance between measured commits."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("commits", sa.Column("distance", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("jobs", sa.Column("priority", sa.Integer(), nullable=False, server_default="0"))
    op.drop_index("ix_jobs_state_id", "jobs")
    op.create_index("ix_jobs_state_priority_id", "jobs", ["state", "priority", "id"])
    op.create_table(
        "branches",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("tip_id", sa.Integer(), sa.ForeignKey("commits.id"), nullable=False),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "regressions",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("commit_id", sa.Integer(), sa.ForeignKey("commits.id"), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("before_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("after_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("suspects", sa.Integer(), nullable=False),
        sa.Column("causes", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("accepted_by", sa.Text()),
        sa.Column("fixed_by_id", sa.Integer(), sa.ForeignKey("commits.id")),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("opened_at", sa.Double(), nullable=False),
        sa.UniqueConstraint("commit_id", "target", name="uq_regressions_commit_id_target"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_regressions_project_id", "regressions", ["project_id"])
    op.create_table(
        "rule_checks",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("basis", sa.Text(), primary_key=True),
        sa.Column("causes", sa.JSON(), nullable=False),
    )
