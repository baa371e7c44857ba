"""Lists, starts and cancels runs, and stores uploaded logs as runs."""

from functools import partial
from json import dumps
from typing import Any, Literal

from pydantic import Field
from werkzeug.exceptions import NotFound, RequestEntityTooLarge

from ...reports.experiments.design import PIPELINE
from ...reports.readers import parse_log
from ...support.compression import unpack
from ...support.errors import InputError, unknown_name
from ...support.text import decode
from ...tracker import runs
from ...tracker.history.regression_search import update_regressions
from ...tracker.imports import import_run
from ...tracker.queue.cancelling import cancel_runs
from ...tracker.queue.planning import Request
from ...tracker.queue.scheduling import request_runs
from ...tracker.queue.status import latest_runs
from ...tracker.shaders import Selection
from ...tracker.storage import schema
from ...tracker.tokens import Permission
from ..security.access import refuse_server_files
from .models import Input, Line, Lines, Output, Page, Paging, Time
from .routing import Call, read_body, route

MAX_LOG_SIZE = 128 << 20  # After decompression.
MAX_COMMITS = 200

State = Literal["pending", "done", "broken", "failed", "cancelled"]


class Commit(Output):
    sha: str
    subject: str
    author: str
    committed_at: Time


class Run(Output):
    id: int
    commit: Commit
    worktree: bool
    """Whether it measures changes on top of the commit."""
    knobs: dict[str, Any]
    target: str
    selection: str | None
    """How a partial run's shaders were chosen."""
    imported: bool
    state: State
    error: str | None
    timeouts: int
    created_at: Time
    finished_at: Time | None


class Measurement(Output):
    shader: str
    entry: str | None
    stage: str | None
    variant: str | None
    status: str
    metrics: dict[str, int | float]
    code_hash: str | None
    verified: str | None
    error: str | None


class RunFilter(Paging):
    commit: Line | None = None
    """A git revision."""
    target: Line | None = None
    state: State | None = None


class RunRequest(Input):
    revision: Line = "HEAD"
    """A git revision, or a range, which includes the commit that it starts from."""
    knobs: dict[Line, bool | int | float | Line] = Field({}, max_length=100)
    targets: Lines = Field([])
    """By default, the project's."""
    only: Lines = Field([])
    """Globs that choose among the corpus's shaders."""


class StartedRuns(Output):
    runs: list[Run]


class LogOrigin(Input):
    commit: Line
    """The git revision that was measured."""
    target: Line


class ImportedLog(Output):
    run: Run
    programs: int
    warnings: list[str]


def find_run(call: Call, run_id: int) -> schema.Run:
    if (run := runs.get_run(call.tracker, run_id)) is None:
        raise NotFound(f"there is no run {run_id}")
    return run


@route("GET", "/runs", Permission.READ)
def list_runs(call: Call, query: RunFilter) -> Page[Run]:
    """Lists runs, the latest first."""
    sha = query.commit and call.tracker.repository.resolve(query.commit).sha
    fetch = partial(latest_runs, call.tracker, sha=sha, target=query.target, state=query.state)
    return query.page(fetch, Run.model_validate)


@route("GET", "/runs/<int:run_id>", Permission.READ)
def get_run(call: Call, run_id: int) -> Run:
    """Returns one run. Ask again until it is no longer pending."""
    return Run.model_validate(find_run(call, run_id))


@route("GET", "/runs/<int:run_id>/measurements", Permission.READ)
def list_measurements(call: Call, run_id: int, query: Paging) -> Page[Measurement]:
    """Lists a run's measurements, by program. A pending run has those that have arrived."""
    measured = runs.load_measurements(call.tracker, find_run(call, run_id))

    def show(row: dict[str, Any]) -> Measurement:
        metrics = {name: row[name] for name in measured.metrics if row[name] is not None}
        return Measurement.model_validate(dict.fromkeys(Measurement.model_fields) | row | {"metrics": metrics})

    return query.page(lambda limit, offset: measured.frame.slice(offset, limit).to_dicts(), show)


@route("POST", "/runs", Permission.WRITE, 202)
def start_runs(call: Call, json: RunRequest) -> StartedRuns:
    """Queues a run for each commit and target. Asking twice gives the same runs, and resumes them."""
    tracker = call.tracker
    revisions = tracker.repository.resolve_range(json.revision)
    # Compilers take a knob's value as text, as --set gives it.
    knobs = {name: value if isinstance(value, str) else dumps(value) for name, value in json.knobs.items()}
    refuse_server_files(revisions, knobs.values())
    if PIPELINE in knobs:
        raise InputError("a request cannot name a pipeline file. Commit it, or set its knobs.")
    if len(revisions) > MAX_COMMITS:
        raise InputError(f"a request takes at most {MAX_COMMITS} commits, and this has {len(revisions):,}")
    requested = request_runs(
        tracker,
        [Request(revision, knobs) for revision in revisions],
        list(dict.fromkeys(json.targets or tracker.settings.targets)),
        Selection(json.only),
        priority=schema.Priority.BACKFILL if len(revisions) > 2 else schema.Priority.REQUESTED,
    )
    started = [run for by_target in requested for run in by_target.values()]
    call.launcher.follow_runs(started)
    return StartedRuns(runs=[Run.model_validate(run) for run in started])


@route("POST", "/runs/<int:run_id>/cancel", Permission.WRITE)
def cancel_run(call: Call, run_id: int) -> Run:
    """Cancels a pending run, and leaves any other as it is."""
    cancel_runs(call.tracker, [find_run(call, run_id).id])
    return get_run(call, run_id)


@route("POST", "/logs", Permission.WRITE, 201)
def upload_log(call: Call, query: LogOrigin) -> ImportedLog:
    """Stores a log (plain, gzip or zstd) as the run of a commit. Uploading again replaces it."""
    tracker = call.tracker
    refuse_server_files([revision := tracker.repository.resolve(query.commit)])
    measured = parse_log(decode(_unpacked(read_body())), "the log", tracker.metric_table)
    warnings = [*measured.warnings, *measured.notes]
    if len(measured.targets) > 1:
        if query.target not in measured.targets:
            raise unknown_name("target", query.target, measured.targets)
        measured = measured.on_target(query.target)
    run = import_run(tracker, revision.sha, query.target, measured)
    update_regressions(tracker)
    return ImportedLog(run=Run.model_validate(run), programs=measured.frame.height, warnings=warnings)


def _unpacked(upload: bytes) -> bytes:
    data = unpack(upload, MAX_LOG_SIZE, "the log")
    if len(data) > MAX_LOG_SIZE:
        raise RequestEntityTooLarge(f"the log is larger than {MAX_LOG_SIZE >> 20} MB after decompression")
    return data
