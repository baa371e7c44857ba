"""Lists, starts and cancels runs, and stores uploaded logs as runs."""

from functools import partial
from json import dumps
from typing import Any, Literal, Self

from pydantic import Field, model_validator
from werkzeug.exceptions import RequestEntityTooLarge

from ...reports.experiments.design import PIPELINE
from ...reports.readers import parse_log
from ...service import runs
from ...service.projects import Project
from ...service.tokens import Permission
from ...support.compression import unpack
from ...support.text import decode
from .models import Input, Line, Lines, Output, Page, Paging, Time
from .routing import read_body, route

MAX_LOG_SIZE = 128 << 20  # After decompression.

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
    pipeline: str | None = Field(exclude=True)

    @model_validator(mode="after")
    def _list_pipeline_among_knobs(self) -> Self:
        self.knobs = self.knobs | ({PIPELINE: self.pipeline} if self.pipeline else {})
        return self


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


@route("GET", "/runs", Permission.READ)
def list_runs(project: Project, query: RunFilter) -> Page[Run]:
    """Lists runs, the latest first."""
    sha = query.commit and project.repository.resolve(query.commit).sha
    fetch = partial(runs.latest_runs, project, sha=sha, target=query.target, state=query.state)
    return query.page(fetch, Run.model_validate)


@route("GET", "/runs/<int:run_id>", Permission.READ)
def get_run(project: Project, run_id: int) -> Run:
    """Returns one run. Ask again until it is no longer pending."""
    return Run.model_validate(runs.get_run(project, run_id))


@route("GET", "/runs/<int:run_id>/measurements", Permission.READ)
def list_measurements(project: Project, run_id: int, query: Paging) -> Page[Measurement]:
    """Lists a run's measurements, by program. A pending run has those that have arrived."""
    measured = runs.load_measurements(project, runs.get_run(project, run_id))

    def show(row: dict[str, Any]) -> Measurement:
        metrics = {name: row[name] for name in measured.metrics if row[name] is not None}
        return Measurement.model_validate(dict.fromkeys(Measurement.model_fields) | row | {"metrics": metrics})

    return query.page(lambda limit, offset: measured.frame.slice(offset, limit).to_dicts(), show)


@route("POST", "/runs", Permission.WRITE, 202)
def start_runs(project: Project, json: RunRequest) -> StartedRuns:
    """Queues a run for each commit and target. Asking twice gives the same runs, and resumes them."""
    # Compilers take a knob's value as text, as --set gives it.
    knobs = {name: value if isinstance(value, str) else dumps(value) for name, value in json.knobs.items()}
    started = runs.start_runs(project, json.revision, knobs=knobs, targets=json.targets, only=json.only)
    return StartedRuns(runs=[Run.model_validate(run) for run in started])


@route("POST", "/runs/<int:run_id>/cancel", Permission.WRITE)
def cancel_run(project: Project, run_id: int) -> Run:
    """Cancels a pending run, and leaves any other as it is."""
    runs.cancel_runs(project, [run_id])
    return get_run(project, run_id)


@route("POST", "/logs", Permission.WRITE, 201)
def upload_log(project: Project, query: LogOrigin) -> ImportedLog:
    """Stores a log (plain, gzip or zstd) as the run of a commit. Uploading again replaces it."""
    log = parse_log(decode(_unpacked(read_body())), "the log", project.metric_table)
    run, measured = runs.import_log(project, log, query.commit, query.target)
    return ImportedLog(
        run=Run.model_validate(run), programs=measured.frame.height, warnings=[*log.warnings, *log.notes]
    )


def _unpacked(upload: bytes) -> bytes:
    data = unpack(upload, MAX_LOG_SIZE, "the log")
    if len(data) > MAX_LOG_SIZE:
        raise RequestEntityTooLarge(f"the log is larger than {MAX_LOG_SIZE >> 20} MB after decompression")
    return data
