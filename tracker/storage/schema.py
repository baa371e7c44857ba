"""The tables. docs/internals/storage.md explains how they fit together, and migrations/ creates them."""

from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from ...migrations import NAMING_CONVENTION
from ..privacy.columns import Causes, CompilerText, CompilerVersion, CompilerWarnings, HeadedText, ReviewOutline

# SQLite generates keys only for columns declared as INTEGER, which there has 64 bits anyway.
BigId = BigInteger().with_variant(Integer(), "sqlite")


def is_id(number: int) -> bool:
    """Returns whether a row could have this id. Asking either database for a far larger one is an error."""
    return 0 < number < 2**31


class RunState(StrEnum):
    """The state of a run, or of a task."""

    PENDING = "pending"
    DONE = "done"
    BROKEN = "broken"  # The commit does not build, or its pipeline file or compiler does not work. That is a result.
    FAILED = "failed"  # A job used up its attempts. Asking for the run again queues it again.
    CANCELLED = "cancelled"  # The same, but somebody stopped it, so the watcher leaves it alone.


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"


class BatchKind(StrEnum):
    MEASURE = "measure"  # Its results become runs.
    VERIFY = "verify"  # Its results become verdicts.
    TRACE = "trace"  # Its results are kept as they are, with what each pass did.
    STEP = "step"  # It compiles nothing. Its one job works out what a task needs next, or the task's result.
    PAIRED = "paired"  # Its one job runs the compilers of both sides, for as long as its task's budget lasts.


class TaskKind(StrEnum):
    CHECK = "check"
    TRACE = "trace"
    FIRST_PASSES = "count of passes"
    EXPERIMENT = "experiment"
    REVIEW = "review"
    REDUCTION = "reduction"
    TIMING = "timing"


class Priority(IntEnum):
    """Workers take the lowest first."""

    REQUESTED = 0  # Somebody waits for it: a review, a comparison, an experiment or a bisection.
    TIP = 1
    BACKFILL = 2


class RegressionState(StrEnum):
    OPEN = "open"
    ACCEPTED = "accepted"
    FIXED = "fixed"


class Base(DeclarativeBase):
    metadata = MetaData(naming_convention=NAMING_CONVENTION)
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        float: Double,
        RunState: Text,
        JobState: Text,
        BatchKind: Text,
        TaskKind: Text,
        RegressionState: Text,
        dict[str, Any]: JSON,
    }


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)


class Commit(Base):
    __tablename__ = "commits"
    __table_args__ = (UniqueConstraint("project_id", "sha"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    sha: Mapped[str]
    subject: Mapped[str]
    author: Mapped[str]
    committed_at: Mapped[float]
    # The nearest first-parent ancestor that is in this table.
    previous_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))
    distance: Mapped[int] = mapped_column(default=1)  # To that ancestor. 1 is the parent.


class Blob(Base):
    """A shader, the list of a corpus version, a compiler's source or a diff, by content hash."""

    __tablename__ = "blobs"

    hash: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Assembly(Base):
    __tablename__ = "assemblies"

    hash: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Metric(Base):
    """Names one position in the `metrics` array of a project's measurements."""

    __tablename__ = "metrics"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]


class Program(Base):
    """An entry point of one version of a shader. Editing the shader makes new programs."""

    __tablename__ = "programs"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    shader: Mapped[str]
    shader_hash: Mapped[str | None]
    entry: Mapped[str | None]
    stage: Mapped[str | None]
    variant: Mapped[str | None]
    label: Mapped[str | None]  # The stage as an imported log spelled it.


class Measurement(Base):
    """Never changed once written, and shared by the runs in which the program came out the same."""

    __tablename__ = "measurements"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    status: Mapped[str]
    metrics: Mapped[str]
    code_hash: Mapped[str | None]
    scheduler: Mapped[str | None]  # The mode that the driver's scheduler settled on.
    verified: Mapped[str | None]
    error: Mapped[str | None]


class Verdict(Base):
    """What verifying one piece of machine code for one version of a shader found. It holds in every run."""

    __tablename__ = "verdicts"
    __table_args__ = (
        UniqueConstraint("project_id", "code_hash", "shader_hash", "entry", "stage", name="uq_verdicts_code"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    code_hash: Mapped[str]
    shader_hash: Mapped[str]
    entry: Mapped[str]  # Empty where the program has none, as is the stage.
    stage: Mapped[str]
    result: Mapped[str]  # match, inconclusive or miscompiled
    error: Mapped[str | None]
    verifiers: Mapped[str | None]  # For a miscompile, the fingerprints of the compilers that have checked it.


class Snapshot(Base):
    """Ids are never reused, since memos outlive snapshots."""

    __tablename__ = "snapshots"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    deltas: Mapped[int] = mapped_column(default=0)  # The number of the latest delta on it.


class SnapshotEntry(Base):
    __tablename__ = "snapshot_entries"
    __table_args__ = ({"sqlite_with_rowid": False},)

    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    program_id: Mapped[int] = mapped_column(BigId, ForeignKey("programs.id"), primary_key=True)
    measurement_id: Mapped[int] = mapped_column(BigId, ForeignKey("measurements.id"))


class DeltaEntry(Base):
    """Where some consecutive deltas on a snapshot differ from it."""

    __tablename__ = "delta_entries"
    __table_args__ = ({"sqlite_with_rowid": False},)

    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    program_id: Mapped[int] = mapped_column(BigId, ForeignKey("programs.id"), primary_key=True)
    first_delta: Mapped[int] = mapped_column(primary_key=True)
    last_delta: Mapped[int | None]  # Null while it holds for the latest.
    # Null where the snapshot has this program and these deltas do not.
    measurement_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("measurements.id"))


class StoredOrder(Base):
    """The work order of the runs with these inputs, from which their programs can be compiled again."""

    __tablename__ = "work_orders"

    inputs: Mapped[str] = mapped_column(primary_key=True)
    work_order: Mapped[dict[str, Any]]


class Batch(Base):
    """Jobs whose results are stored together. They share a compiler, a corpus version, configurations and targets."""

    __tablename__ = "batches"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    kind: Mapped[BatchKind]
    task_id: Mapped[int | None] = mapped_column(ForeignKey("tasks.id", ondelete="CASCADE"), index=True)
    toolchain: Mapped[str | None]  # Decides which Celery queue its jobs go to.
    work_order: Mapped[dict[str, Any]]
    created_at: Mapped[float]
    declined_at: Mapped[float | None]  # Since when only workers that lack its compiler have claimed its jobs.


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("project_id", "key"),
        Index(None, "project_id", "target", "finished_at"),
        Index(None, "inputs", "state"),
        Index(None, "snapshot_id", "delta"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    key: Mapped[str]  # Hashes the request, so that asking twice gives one run.

    commit_id: Mapped[int] = mapped_column(ForeignKey("commits.id"), index=True)
    # It measures changes on top of the commit, and is no history.
    worktree: Mapped[bool] = mapped_column(default=False)
    patch: Mapped[str | None]  # The blob that holds those changes as a diff, where a review stored them.
    patch_subject: Mapped[str | None]  # Of the last patch in that diff.
    knobs: Mapped[dict[str, Any]] = mapped_column(default=dict)  # Those set on top of the commit's pipeline file.
    pipeline: Mapped[str | None]  # The name of a pipeline file that took the place of the commit's.
    target: Mapped[str]
    selection: Mapped[str | None]  # How a partial run's shaders were chosen.

    imported: Mapped[bool] = mapped_column(default=False)
    corpus: Mapped[str | None]  # The blob that lists the shaders.
    # Hashes what shapes results but is neither in the commit nor in the corpus, such as the installed compiler.
    environment: Mapped[str]
    # Hashes all that shapes results. Runs with equal inputs share their work and their measurements.
    inputs: Mapped[str | None]

    state: Mapped[RunState]
    error: Mapped[str | None] = mapped_column(CompilerText)
    timeouts: Mapped[int] = mapped_column(default=0)
    version: Mapped[str | None] = mapped_column(CompilerVersion)
    compile_seconds: Mapped[float | None]  # Null where any result came from a cache or from another run.
    repeats: Mapped[int] = mapped_column(default=1)
    # A count of the programs that differed between repeats, then examples.
    nondeterministic: Mapped[str | None] = mapped_column(HeadedText)
    warnings: Mapped[str | None] = mapped_column(CompilerWarnings)  # The commonest that its programs had, a line each.
    verdict_epoch: Mapped[int] = mapped_column(default=0)  # Rises when its code is found, or ceases, to be wrong.
    needs_check: Mapped[bool] = mapped_column(default=False)  # It has not been checked against its neighbours yet.
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id", ondelete="SET NULL"), index=True)
    snapshot_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    delta: Mapped[int] = mapped_column(default=0)  # Which of the snapshot's deltas it has. 0 is none.
    created_at: Mapped[float]
    finished_at: Mapped[float | None]

    commit: Mapped[Commit] = relationship(lazy="joined", innerjoin=True)

    @property
    def subject(self) -> str:
        return self.patch_subject or self.commit.subject

    @property
    def is_history(self) -> bool:
        """Whether it measures a commit as it is, on the whole corpus."""
        return not (self.worktree or self.knobs or self.pipeline or self.selection)


class TaskRun(Base):
    __tablename__ = "task_runs"

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)

    run: Mapped[Run] = relationship(lazy="joined", innerjoin=True)


class Task(Base):
    """Work that follows from some runs once they are measured, such as a review. queue/tasks.py drives it."""

    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("project_id", "kind", "key"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    kind: Mapped[TaskKind]
    key: Mapped[str]
    request: Mapped[dict[str, Any]]  # Its arguments and the project's settings, which workers cannot read.
    priority: Mapped[int]
    state: Mapped[RunState] = mapped_column(index=True)
    # Why it did not finish, or why it finished without some of its batches.
    error: Mapped[str | None] = mapped_column(CompilerText)
    attempted: Mapped[list[str]] = mapped_column(JSON)  # Hashes of the batches that it has queued.
    percent: Mapped[int]  # The highest progress that has been reported.
    progress: Mapped[str | None]  # How far a reduction or a timing has got, in words that quote no shader.
    basis: Mapped[str | None]  # Hashes what its result was worked out from.
    result: Mapped[bytes | None] = mapped_column(deferred=True)
    created_at: Mapped[float]
    finished_at: Mapped[float | None]

    members: Mapped[list[TaskRun]] = relationship(
        lazy="selectin", order_by=TaskRun.position, cascade="all, delete-orphan"
    )

    @property
    def runs(self) -> list[Run]:
        return [member.run for member in self.members]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


class Job(Base):
    """One shard of a batch, for one worker at a time. Ids are never reused, since messages outlive jobs."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "state", "priority", "id"),
        Index(None, "batch_id", "state"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id", ondelete="CASCADE"))
    start: Mapped[int]  # The shard, as positions in the corpus version's list.
    stop: Mapped[int]
    state: Mapped[JobState]
    priority: Mapped[int]
    attempt: Mapped[int] = mapped_column(default=0)  # Rises with each claim, which shuts out the holder before.
    failures: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_until: Mapped[float | None]
    announced_at: Mapped[float]
    error: Mapped[str | None] = mapped_column(CompilerText)


class JobResult(Base):
    """What a job measured for the runs with these inputs. It waits here until the batch is complete."""

    __tablename__ = "job_results"

    job_id: Mapped[int] = mapped_column(BigId, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    inputs: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]
    run_metadata: Mapped[dict[str, Any] | None]


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[float]
    jobs_done: Mapped[int] = mapped_column(default=0)


class Memo(Base):
    """Something worked out from runs, such as a comparison's totals. Deleting it loses nothing."""

    __tablename__ = "memos"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    basis: Mapped[str] = mapped_column(primary_key=True)  # Hashes all that decides it.
    data: Mapped[bytes]


class ExperimentRun(Base):
    __tablename__ = "experiment_runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    experiment_id: Mapped[int] = mapped_column(ForeignKey("experiments.id", ondelete="CASCADE"), index=True)
    position: Mapped[int]  # 0 is the baseline, and the candidates follow in the design's order.
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)

    run: Mapped[Run] = relationship(lazy="joined", innerjoin=True)


class Experiment(Base):
    __tablename__ = "experiments"
    __table_args__ = (UniqueConstraint("project_id", "name"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    design: Mapped[dict[str, Any]]
    author: Mapped[str | None]
    setup: Mapped[dict[str, Any] | None]  # The baseline's knob values, and the files that later runs are planned from.
    created_at: Mapped[float]

    members: Mapped[list[ExperimentRun]] = relationship(
        lazy="selectin", order_by=ExperimentRun.id, cascade="all, delete-orphan"
    )

    @property
    def runs(self) -> list[Run]:
        """The baseline's runs, then each candidate's, target by target."""
        return [member.run for member in self.members]

    def __str__(self) -> str:
        return f"experiment {self.name}"


class Role(NamedTuple):
    """What a review needs a run for. Revision N is the base with N patches."""

    kind: str  # `revision`; `reverted`, with the changed knobs put back; or `alone`, with only `knob` changed
    revision: int
    baseline: int | None = None  # The revision that the knobs changed from.
    knob: str | None = None


class ReviewRun(Base):
    __tablename__ = "review_runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    review_id: Mapped[int] = mapped_column(ForeignKey("reviews.id", ondelete="CASCADE"), index=True)
    kind: Mapped[str]
    revision: Mapped[int]
    baseline: Mapped[int | None]
    knob: Mapped[str | None]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)

    run: Mapped[Run] = relationship(lazy="joined", innerjoin=True)

    @property
    def role(self) -> Role:
        return Role(self.kind, self.revision, self.baseline, self.knob)


class Review(Base):
    __tablename__ = "reviews"
    __table_args__ = (UniqueConstraint("project_id", "key"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    key: Mapped[str]
    title: Mapped[str]
    outline: Mapped[dict[str, Any]] = mapped_column(ReviewOutline)  # The patches, and what to measure them on.
    author: Mapped[str | None]  # Of the merge request, or else of the last commit.
    merge_request_url: Mapped[str | None]
    created_at: Mapped[float]
    finished_at: Mapped[float | None]

    members: Mapped[list[ReviewRun]] = relationship(
        lazy="selectin", order_by=ReviewRun.id, cascade="all, delete-orphan"
    )

    @property
    def runs(self) -> list[Run]:
        return [member.run for member in self.members]

    def __str__(self) -> str:
        return f"review {self.id}"


class Branch(Base):
    """A branch as the watcher last saw it."""

    __tablename__ = "branches"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    tip_id: Mapped[int] = mapped_column(ForeignKey("commits.id"))
    base: Mapped[str]  # The oldest commit that the watcher measures.
    seen_at: Mapped[float]
    error: Mapped[str | None]  # Why the tip may be out of date, such as a fetch that failed.

    tip: Mapped[Commit] = relationship(lazy="joined", innerjoin=True)


class RegressionNote(Base):
    """One acceptance or reopening of a regression. None is ever changed or deleted."""

    __tablename__ = "regression_notes"

    id: Mapped[int] = mapped_column(primary_key=True)
    regression_id: Mapped[int] = mapped_column(ForeignKey("regressions.id"), index=True)
    state: Mapped[RegressionState]  # What it made of the regression: accepted or open.
    text: Mapped[str]
    author: Mapped[str | None]
    created_at: Mapped[float | None]  # Null for a note from before notes were dated.


class Regression(Base):
    """A commit that broke the project's rules on one target."""

    __tablename__ = "regressions"
    __table_args__ = (UniqueConstraint("commit_id", "target"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    commit_id: Mapped[int] = mapped_column(ForeignKey("commits.id"))
    target: Mapped[str]
    before_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    after_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    suspects: Mapped[int]  # Above 1, the cause may be in the unmeasured or broken commits just before this one.
    causes: Mapped[dict[str, Any]] = mapped_column(Causes)  # Each rule that fired, and why.

    state: Mapped[RegressionState]
    fixed_by_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))
    # Its commit has left the branch, or no longer breaks a rule. The row stays for its notes and for links to it.
    withdrawn: Mapped[bool] = mapped_column(default=False)
    opened_at: Mapped[float]

    commit: Mapped[Commit] = relationship(foreign_keys=commit_id, lazy="joined", innerjoin=True)
    fixed_by: Mapped[Commit | None] = relationship(foreign_keys=fixed_by_id, lazy="joined")
    notes: Mapped[list[RegressionNote]] = relationship(lazy="selectin", order_by=RegressionNote.id)

    @property
    def acceptance(self) -> RegressionNote | None:
        """The latest note, unless that reopened it."""
        return self.notes[-1] if self.notes and self.notes[-1].state == RegressionState.ACCEPTED else None

    @property
    def note(self) -> str | None:
        return self.acceptance.text if self.acceptance else None

    @property
    def accepted_by(self) -> str | None:
        return self.acceptance.author if self.acceptance else None


class RegressionNotice(Base):
    """Who has been told of a regression."""

    __tablename__ = "regression_notices"

    regression_id: Mapped[int] = mapped_column(ForeignKey("regressions.id", ondelete="CASCADE"), primary_key=True)
    merge_request: Mapped[int | None]  # The number of the one that brought it in.
    merge_request_url: Mapped[str | None]
    posted_state: Mapped[str | None]  # The state that the comment there gives.
    is_notified: Mapped[bool]  # Whether the webhook has taken it.


class MergeRequestReview(Base):
    """A review that a merge request is to get at one commit."""

    __tablename__ = "merge_request_reviews"

    id: Mapped[int] = mapped_column(primary_key=True)
    merge_request_id: Mapped[int] = mapped_column(ForeignKey("merge_requests.id", ondelete="CASCADE"), index=True)
    sha: Mapped[str]
    branch: Mapped[str]  # The merge request's target.
    arguments: Mapped[str]  # The flags of the comment that asked. Empty for the project's usual review.
    command: Mapped[int | None] = mapped_column(BigInteger)  # The forge's id of that comment.
    review_id: Mapped[int | None] = mapped_column(ForeignKey("reviews.id", ondelete="SET NULL"), index=True)
    problem: Mapped[str | None]  # Why the review could not be started.
    status: Mapped[str | None]  # The commit status that was last set.
    withdrawn: Mapped[bool] = mapped_column(default=False)  # The row stays until its work and its status are ended.


class FollowedMergeRequest(Base):
    """A merge request as the bot last saw it."""

    __tablename__ = "merge_requests"
    __table_args__ = (UniqueConstraint("project_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    number: Mapped[int]
    details: Mapped[dict[str, Any]]
    updated_at: Mapped[float]  # By the forge's clock, in the latest listing that had it.
    read_until: Mapped[float | None]  # Its comments are read at each poll, up to the first poll after this time.
    reply: Mapped[str | None]  # Why the latest command in its comments is not followed.
    comment_hash: Mapped[str | None]  # Of the bot's comment, once there may be one.
    is_settled: Mapped[bool] = mapped_column(default=True)  # Nothing is left to review or to post.

    reviews: Mapped[list[MergeRequestReview]] = relationship(
        lazy="selectin", order_by=MergeRequestReview.id, cascade="all, delete-orphan"
    )


class ForgeEvent(Base):
    """A webhook that the server has taken, and that waits for the watcher."""

    __tablename__ = "forge_events"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # Of the merge request, or 0 where it names none.


class Token(Base):
    """Lets its holder use the server. The secret itself is stored nowhere."""

    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    hash: Mapped[str] = mapped_column(unique=True)
    permissions: Mapped[str]  # With spaces between them.
    created_at: Mapped[float]
    revoked_at: Mapped[float | None]
