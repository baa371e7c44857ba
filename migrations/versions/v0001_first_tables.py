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
    FROM runs JOIN layer_entries AS delta ON delta.layer_id = runs.delta_id
    WHERE runs.state = 'done'
    UNION ALL
    SELECT runs.id, snapshot.program_id, snapshot.measurement_id
    FROM runs JOIN layer_entries AS snapshot ON snapshot.layer_id = runs.snapshot_id
    WHERE runs.state = 'done' AND NOT EXISTS (
        SELECT 1 FROM layer_entries AS delta
        WHERE delta.layer_id = runs.delta_id AND delta.program_id = snapshot.program_id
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
    op.create_table(
        "assemblies",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("hash", name="pk_assemblies"),
    )
    op.create_table(
        "blobs",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("hash", name="pk_blobs"),
    )
    op.create_table(
        "layers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("snapshot_id", sa.Integer()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["snapshot_id"], ["layers.id"], name="fk_layers_snapshot_id"),
        sa.PrimaryKeyConstraint("id", name="pk_layers"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_layers_snapshot_id", "layers", ["snapshot_id"])
    op.create_table(
        "measurements",
        sa.Column("id", _BIG_ID, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("metrics", sa.Text(), nullable=False),
        sa.Column("code_hash", sa.Text()),
        sa.Column("verified", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_measurements"),
    )
    op.create_table(
        "projects",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
        sa.UniqueConstraint("name", name="uq_projects_name"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("jobs_done", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.create_table(
        "batches",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("work_order", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_batches_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_batches"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "commits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("committed_at", sa.Double(), nullable=False),
        sa.Column("previous_id", sa.Integer()),
        sa.ForeignKeyConstraint(["previous_id"], ["commits.id"], name="fk_commits_previous_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_commits_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_commits"),
        sa.UniqueConstraint("project_id", "sha", name="uq_commits_project_id_sha"),
    )
    op.create_table(
        "metrics",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_metrics_project_id"),
        sa.PrimaryKeyConstraint("project_id", "position", name="pk_metrics"),
    )
    op.create_table(
        "programs",
        sa.Column("id", _BIG_ID, nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("shader", sa.Text(), nullable=False),
        sa.Column("shader_hash", sa.Text()),
        sa.Column("entry", sa.Text()),
        sa.Column("stage", sa.Text()),
        sa.Column("variant", sa.Text()),
        sa.Column("label", sa.Text()),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_programs_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_programs"),
    )
    op.create_index("ix_programs_project_id", "programs", ["project_id"])
    op.create_table(
        "jobs",
        sa.Column("id", _BIG_ID, nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("lease_until", sa.Double()),
        sa.Column("announced_at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(["batch_id"], ["batches.id"], name="fk_jobs_batch_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_batch_id_state", "jobs", ["batch_id", "state"])
    op.create_index("ix_jobs_state_id", "jobs", ["state", "id"])
    op.create_table(
        "layer_entries",
        sa.Column("layer_id", sa.Integer(), nullable=False),
        sa.Column("program_id", _BIG_ID, nullable=False),
        sa.Column("measurement_id", _BIG_ID),
        sa.ForeignKeyConstraint(["layer_id"], ["layers.id"], name="fk_layer_entries_layer_id"),
        sa.ForeignKeyConstraint(["measurement_id"], ["measurements.id"], name="fk_layer_entries_measurement_id"),
        sa.ForeignKeyConstraint(["program_id"], ["programs.id"], name="fk_layer_entries_program_id"),
        sa.PrimaryKeyConstraint("layer_id", "program_id", name="pk_layer_entries"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("commit_id", sa.Integer(), nullable=False),
        sa.Column("worktree", sa.Boolean(), nullable=False),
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
        sa.Column("batch_id", sa.Integer()),
        sa.Column("snapshot_id", sa.Integer()),
        sa.Column("delta_id", sa.Integer()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.ForeignKeyConstraint(["batch_id"], ["batches.id"], name="fk_runs_batch_id", ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["commit_id"], ["commits.id"], name="fk_runs_commit_id"),
        sa.ForeignKeyConstraint(["delta_id"], ["layers.id"], name="fk_runs_delta_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_runs_project_id"),
        sa.ForeignKeyConstraint(["snapshot_id"], ["layers.id"], name="fk_runs_snapshot_id"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("project_id", "key", name="uq_runs_project_id_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_batch_id", "runs", ["batch_id"])
    op.create_index("ix_runs_inputs", "runs", ["inputs"])
    op.create_table(
        "job_results",
        sa.Column("job_id", _BIG_ID, nullable=False),
        sa.Column("inputs", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_results_job_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "inputs", name="pk_job_results"),
    )
    op.create_table(
        "summaries",
        sa.Column("after_id", sa.Integer(), nullable=False),
        sa.Column("before_id", sa.Integer(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["after_id"], ["runs.id"], name="fk_summaries_after_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["before_id"], ["runs.id"], name="fk_summaries_before_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("after_id", "before_id", name="pk_summaries"),
    )
    op.execute(_RUN_PROGRAMS)
    op.execute(_RUN_METRICS.format(value=_METRIC_VALUE[op.get_bind().dialect.name]))
