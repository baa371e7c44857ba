"""Adds tasks, verdicts and work orders, and moves what they hold out of blobs and text columns."""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
import zstandard
from alembic import op

from shaderdelta.migrations.versions import v0001_first_tables as first

revision = "0002"
down_revision = "0001"

_OWN_RESULTS = "status, code_hash, verified, measurements.error, metrics"
_RESULTS_WITH_VERDICTS = """
       CASE WHEN result = 'miscompiled' THEN result ELSE status END AS status, measurements.code_hash,
       CASE WHEN result = 'miscompiled' THEN NULL ELSE coalesce(verified, result) END AS verified,
       coalesce(verdicts.error, measurements.error) AS error, metrics"""
_JOIN_VERDICTS = """
LEFT JOIN verdicts ON status = 'ok' AND verified IS NULL AND verdicts.project_id = programs.project_id
    AND verdicts.code_hash = measurements.code_hash AND verdicts.shader_hash = programs.shader_hash
    AND verdicts.entry = coalesce(programs.entry, '') AND verdicts.stage = coalesce(programs.stage, '')
"""
# Reviews verified what changed in runs of their own. In alphabetical order, the stronger result comes later.
_COPY_VERDICTS = """
INSERT INTO verdicts (project_id, code_hash, shader_hash, entry, stage, result, error)
SELECT project_id, code_hash, shader_hash, coalesce(entry, ''), coalesce(stage, ''),
       max(coalesce(verified, status)), max(error)
FROM run_programs
WHERE run_id = :run AND code_hash IS NOT NULL AND (verified IS NOT NULL OR status = 'miscompiled')
GROUP BY 1, 2, 3, 4, 5
ON CONFLICT DO NOTHING
"""


def upgrade() -> None:
    _create_tables()
    _create_forge_tables()
    connection = op.get_bind()
    checks = sa.text("SELECT run_id FROM review_runs WHERE role LIKE 'check %' OR role LIKE 'recheck %'")
    for run in connection.scalars(checks).all():
        connection.execute(sa.text(_COPY_VERDICTS), {"run": run})
    op.execute("DROP VIEW run_metrics")
    op.execute("DROP VIEW run_programs")
    op.execute("DELETE FROM memos")
    op.add_column("measurements", sa.Column("scheduler", sa.Text()))
    _change_runs()
    _change_batches()
    _split_roles()
    _move_orders()
    _move_reports()
    _move_notes()
    op.add_column("experiments", sa.Column("author", sa.Text()))
    op.add_column("experiments", sa.Column("setup", sa.JSON()))
    view = first._RUN_PROGRAMS.replace(_OWN_RESULTS, _RESULTS_WITH_VERDICTS)
    view = view.replace("shader_hash, entry, stage,", "programs.shader_hash, programs.entry, programs.stage,")
    op.execute(view + _JOIN_VERDICTS)
    op.execute(first._RUN_METRICS.format(value=first._METRIC_VALUE[connection.dialect.name]))


def _create_tables() -> None:
    op.create_table(
        "verdicts",
        sa.Column("id", first._BIG_ID, primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("code_hash", "shader_hash", "entry", "stage")),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("verifiers", sa.Text()),
        sa.UniqueConstraint("project_id", "code_hash", "shader_hash", "entry", "stage", name="uq_verdicts_code"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "work_orders",
        sa.Column("inputs", sa.Text(), primary_key=True),
        sa.Column("work_order", sa.JSON(), nullable=False),
    )
    op.create_table(
        "tasks",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False, index=True),
        sa.Column("error", sa.Text()),
        sa.Column("attempted", sa.JSON(), nullable=False),
        sa.Column("percent", sa.Integer(), nullable=False),
        sa.Column("progress", sa.Text()),
        sa.Column("basis", sa.Text()),
        sa.Column("result", sa.LargeBinary()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.UniqueConstraint("project_id", "kind", "key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "task_runs",
        sa.Column("task_id", sa.Integer(), sa.ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False, index=True),
    )


def _create_forge_tables() -> None:
    op.add_column("reviews", sa.Column("author", sa.Text()))
    op.add_column("reviews", sa.Column("merge_request_url", sa.Text()))
    op.create_table(
        "merge_requests",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("read_until", sa.Double()),
        sa.Column("reply", sa.Text()),
        sa.Column("comment_hash", sa.Text()),
        sa.Column("is_settled", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("project_id", "number"),
    )
    merge_request = sa.ForeignKey("merge_requests.id", ondelete="CASCADE")
    op.create_table(
        "merge_request_reviews",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("merge_request_id", sa.Integer(), merge_request, nullable=False, index=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("sha", "branch", "arguments")),
        sa.Column("command", sa.BigInteger()),
        sa.Column("review_id", sa.Integer(), sa.ForeignKey("reviews.id", ondelete="SET NULL"), index=True),
        sa.Column("problem", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "forge_events",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
    )
    op.create_table(
        "regression_notices",
        sa.Column("regression_id", sa.Integer(), sa.ForeignKey("regressions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("merge_request", sa.Integer()),
        sa.Column("merge_request_url", sa.Text()),
        sa.Column("posted_state", sa.Text()),
        sa.Column("is_notified", sa.Boolean(), nullable=False),
    )


def _change_runs() -> None:
    op.execute("ALTER TABLE runs RENAME COLUMN unsteady TO nondeterministic")
    op.add_column("runs", sa.Column("pipeline", sa.Text()))
    op.add_column("runs", sa.Column("warnings", sa.Text()))
    op.add_column("runs", sa.Column("patch_subject", sa.Text()))
    op.add_column("runs", sa.Column("verdict_epoch", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("needs_check", sa.Boolean(), nullable=False, server_default=sa.false()))
    runs = _table("runs")
    for run_id, knobs in _rows(runs.c.id, runs.c.knobs):
        if pipeline := knobs.pop("pipeline", None):
            _execute(runs.update().filter_by(id=run_id).values(knobs=knobs, pipeline=pipeline))


def _change_batches() -> None:
    with op.batch_alter_table("batches", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.add_column(sa.Column("kind", sa.Text(), nullable=False, server_default="measure"))
        table.add_column(sa.Column("task_id", sa.Integer()))
        table.add_column(sa.Column("toolchain", sa.Text()))
        table.add_column(sa.Column("declined_at", sa.Double()))
        table.create_foreign_key("fk_batches_task_id", "tasks", ["task_id"], ["id"], ondelete="CASCADE")
        table.create_index("ix_batches_task_id", ["task_id"])
    op.execute("ALTER TABLE job_results RENAME COLUMN facts TO run_metadata")
    batches, results = _table("batches"), _table("job_results")
    for batch_id, order in _rows(batches.c.id, batches.c.work_order):
        _execute(batches.update().filter_by(id=batch_id).values(toolchain=order["compiler"]["toolchain"]))
    for job_id, inputs, metadata in _rows(results.c.job_id, results.c.inputs, results.c.run_metadata):
        if metadata:
            metadata["nondeterministic"] = metadata.pop("unsteady")
            _execute(results.update().filter_by(job_id=job_id, inputs=inputs).values(run_metadata=metadata))


def _split_roles() -> None:
    op.execute("ALTER TABLE review_runs RENAME COLUMN role TO kind")
    op.add_column("review_runs", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("review_runs", sa.Column("baseline", sa.Integer()))
    op.add_column("review_runs", sa.Column("knob", sa.Text()))
    members = _table("review_runs")
    for member_id, role in _rows(members.c.id, members.c.kind):  # such as `revision 2` or `alone 1-2 KNOB`
        kind, revisions, *knob = role.split(" ", 2)
        baseline, _, last = revisions.rpartition("-")
        role = {"kind": kind, "revision": int(last), "baseline": int(baseline) if baseline else None}
        _execute(members.update().filter_by(id=member_id).values(**role, knob=knob[0] if knob else None))


def _move_orders() -> None:
    blobs, orders = _table("blobs"), _table("work_orders")
    for (inputs,) in set(_rows(_table("runs").c.inputs)):
        name = _hash(f'["order","{inputs}"]'.encode())
        if data := _execute(blobs.delete().filter_by(hash=name).returning(blobs.c.data)).scalar():
            order = json.loads(zstandard.decompress(data))
            order["verifies"] = order["compiler"]["toolchain"] == "builtin"
            _execute(orders.insert().values(inputs=inputs, work_order=order))


def _move_reports() -> None:
    """Gives each finished review a task with its report. Of a review's several reports, it takes the fullest."""
    blobs, tasks, members = _table("blobs"), _table("tasks"), _table("review_runs")
    reviews = [review for review in _rows(*_table("reviews").c) if review.finished_at]
    names = [name for (name,) in _rows(blobs.c.hash)] if reviews else []
    reports: dict[int, bytes] = {}
    for start in range(0, len(names), 100):  # A report's blob was named by a hash of settings that are not stored.
        for name, data in _execute(blobs.select().where(blobs.c.hash.in_(names[start : start + 100]))).all():
            text = zstandard.decompress(data)
            if text.startswith(b'{"id":') and _hash(text) != name:
                review_id = json.loads(text)["id"]
                reports[review_id] = max(reports.get(review_id, b""), data, key=len)
                _execute(blobs.delete().filter_by(hash=name))
    for review in (review for review in reviews if review.id in reports):
        task = {"project_id": review.project_id, "kind": "review", "key": review.key, "request": {}, "priority": 0}
        task |= {"state": "done", "attempted": [], "percent": 100, "result": reports[review.id]}
        task |= {"created_at": review.created_at, "finished_at": review.finished_at}
        task_id = _execute(tasks.insert().values(task).returning(tasks.c.id)).scalar_one()
        own = sa.select(sa.literal(task_id), members.c.id, members.c.run_id).where(members.c.review_id == review.id)
        _execute(_table("task_runs").insert().from_select(["task_id", "position", "run_id"], own))


def _move_notes() -> None:
    """Makes each regression's note the first of its log."""
    op.create_table(
        "regression_notes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("regression_id", sa.Integer(), sa.ForeignKey("regressions.id"), nullable=False, index=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("author", sa.Text()),
        sa.Column("created_at", sa.Double()),
    )
    op.execute(
        "INSERT INTO regression_notes (regression_id, state, text, author) "
        "SELECT id, 'accepted', note, accepted_by FROM regressions WHERE note IS NOT NULL ORDER BY id"
    )
    op.execute("ALTER TABLE regressions DROP COLUMN note")
    op.execute("ALTER TABLE regressions DROP COLUMN accepted_by")


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _rows(*columns: Any) -> list[Any]:
    return list(_execute(sa.select(*columns)))


def _execute(statement: Any) -> Any:
    return op.get_bind().execute(statement)
