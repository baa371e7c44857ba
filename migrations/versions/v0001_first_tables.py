"""The first tables, and the views that give plain rows."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_BIG_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_RUN_PROGRAMS = """
CREATE VIEW run_programs AS
SELECT entries.run_id, programs.id AS program_id, programs.project_id, shader, shader_hash, entry, stage, variant,
       status, code_hash, verified, measurements.error, metrics
FROM (
    SELECT runs.id AS run_id, delta.program_id, delta.measurement_id
    FROM runs JOIN delta_entries AS delta ON delta.snapshot_id = runs.snapshot_id
    WHERE runs.state = 'done' AND runs.delta BETWEEN delta.first_delta AND coalesce(delta.last_delta, runs.delta)
    UNION ALL
    SELECT runs.id, snapshot.program_id, snapshot.measurement_id
    FROM runs JOIN snapshot_entries AS snapshot ON snapshot.snapshot_id = runs.snapshot_id
    WHERE runs.state = 'done' AND NOT EXISTS (
        SELECT 1 FROM delta_entries AS delta
        WHERE delta.snapshot_id = runs.snapshot_id AND delta.program_id = snapshot.program_id
          AND runs.delta BETWEEN delta.first_delta AND coalesce(delta.last_delta, runs.delta)
    )
) AS entries
JOIN programs ON programs.id = entries.program_id
JOIN measurements ON measurements.id = entries.measurement_id
"""

_RUN_METRICS = """
CREATE VIEW run_metrics AS
SELECT run_id, program_id, shader, entry, stage, variant, metrics.name AS metric, {value} AS value
FROM run_programs JOIN metrics ON metrics.project_id = run_programs.project_id
WHERE status = 'ok' AND {value} IS NOT NULL
"""

_METRIC_VALUE = {
    "sqlite": "json_extract(run_programs.metrics, '$[' || metrics.position || ']')",
    "postgresql": "CAST(CAST(run_programs.metrics AS json) ->> metrics.position AS numeric)",
}


def upgrade() -> None:
    _create_results()
    _create_runs_and_jobs()
    _create_uses_of_runs()
    op.execute(_RUN_PROGRAMS)
    op.execute(_RUN_METRICS.format(value=_METRIC_VALUE[op.get_bind().dialect.name]))


def _create_results() -> None:
    op.create_table(
        "projects",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "commits",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("committed_at", sa.Double(), nullable=False),
        sa.Column("previous_id", sa.Integer(), sa.ForeignKey("commits.id")),
        sa.Column("distance", sa.Integer(), nullable=False),
        sa.UniqueConstraint("project_id", "sha"),
    )
    op.create_table(
        "blobs",
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "assemblies",
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "metrics",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
    )
    op.create_table(
        "programs",
        sa.Column("id", _BIG_ID, primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("shader", sa.Text(), nullable=False),
        sa.Column("shader_hash", sa.Text()),
        sa.Column("entry", sa.Text()),
        sa.Column("stage", sa.Text()),
        sa.Column("variant", sa.Text()),
        sa.Column("label", sa.Text()),
    )
    op.create_index("ix_programs_project_id", "programs", ["project_id"])
    op.create_table(
        "measurements",
        sa.Column("id", _BIG_ID, primary_key=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("metrics", sa.Text(), nullable=False),
        sa.Column("code_hash", sa.Text()),
        sa.Column("verified", sa.Text()),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("deltas", sa.Integer(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "snapshot_entries",
        sa.Column("snapshot_id", sa.Integer(), sa.ForeignKey("snapshots.id"), primary_key=True),
        sa.Column("program_id", _BIG_ID, sa.ForeignKey("programs.id"), primary_key=True),
        sa.Column("measurement_id", _BIG_ID, sa.ForeignKey("measurements.id"), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "delta_entries",
        sa.Column("snapshot_id", sa.Integer(), sa.ForeignKey("snapshots.id"), primary_key=True),
        sa.Column("program_id", _BIG_ID, sa.ForeignKey("programs.id"), primary_key=True),
        sa.Column("first_delta", sa.Integer(), primary_key=True),
        sa.Column("last_delta", sa.Integer()),
        sa.Column("measurement_id", _BIG_ID, sa.ForeignKey("measurements.id")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "memos",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("basis", sa.Text(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )


def _create_runs_and_jobs() -> None:
    op.create_table(
        "batches",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("work_order", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("commit_id", sa.Integer(), sa.ForeignKey("commits.id"), nullable=False),
        sa.Column("worktree", sa.Boolean(), nullable=False),
        sa.Column("patch", sa.Text()),
        sa.Column("knobs", sa.JSON(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("selection", sa.Text()),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("corpus", sa.Text()),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("inputs", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("timeouts", sa.Integer(), nullable=False),
        sa.Column("version", sa.Text()),
        sa.Column("compile_seconds", sa.Double()),
        sa.Column("repeats", sa.Integer(), nullable=False),
        sa.Column("unsteady", sa.Text()),
        sa.Column("batch_id", sa.Integer(), sa.ForeignKey("batches.id", ondelete="SET NULL")),
        sa.Column("snapshot_id", sa.Integer(), sa.ForeignKey("snapshots.id")),
        sa.Column("delta", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.UniqueConstraint("project_id", "key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_batch_id", "runs", ["batch_id"])
    op.create_index("ix_runs_commit_id", "runs", ["commit_id"])
    op.create_index("ix_runs_inputs_state", "runs", ["inputs", "state"])
    op.create_index("ix_runs_project_id_target_finished_at", "runs", ["project_id", "target", "finished_at"])
    op.create_index("ix_runs_snapshot_id_delta", "runs", ["snapshot_id", "delta"])
    op.create_table(
        "jobs",
        sa.Column("id", _BIG_ID, primary_key=True),
        sa.Column("batch_id", sa.Integer(), sa.ForeignKey("batches.id", ondelete="CASCADE"), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("lease_until", sa.Double()),
        sa.Column("announced_at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text()),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_batch_id_state", "jobs", ["batch_id", "state"])
    op.create_index("ix_jobs_state_priority_id", "jobs", ["state", "priority", "id"])
    op.create_table(
        "job_results",
        sa.Column("job_id", _BIG_ID, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("inputs", sa.Text(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("facts", sa.JSON()),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("jobs_done", sa.Integer(), nullable=False),
    )


def _create_uses_of_runs() -> None:
    op.create_table(
        "experiments",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("design", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.UniqueConstraint("project_id", "name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "experiment_runs",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("experiment_id", sa.Integer(), sa.ForeignKey("experiments.id", ondelete="CASCADE"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False),
    )
    op.create_index("ix_experiment_runs_experiment_id", "experiment_runs", ["experiment_id"])
    op.create_index("ix_experiment_runs_run_id", "experiment_runs", ["run_id"])
    op.create_table(
        "reviews",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.UniqueConstraint("project_id", "key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "review_runs",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("review_id", sa.Integer(), sa.ForeignKey("reviews.id", ondelete="CASCADE"), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False),
    )
    op.create_index("ix_review_runs_review_id", "review_runs", ["review_id"])
    op.create_index("ix_review_runs_run_id", "review_runs", ["run_id"])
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
        sa.UniqueConstraint("commit_id", "target"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_regressions_after_id", "regressions", ["after_id"])
    op.create_index("ix_regressions_before_id", "regressions", ["before_id"])
    op.create_index("ix_regressions_project_id", "regressions", ["project_id"])
    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("permissions", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double()),
        sa.UniqueConstraint("hash"),
    )
