"""Adds runs to an experiment as it goes. That happens on a worker, so all it needs comes from the database."""

import base64
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from sqlalchemy import select

from ..reports.experiments.design import PIPELINE, Design, normalise_knob
from ..support.text import decode
from ..toolchains import CompilerChangedError, ToolchainError
from ..toolchains.builds.recipe import Build, Recipe
from ..toolchains.knob_values import as_text
from .git import Revision
from .project import Tracker
from .queue.compilers import Compiler, open_compiler
from .queue.orders import WorkOrder, order_of
from .queue.planning import Broken, PipelineFile, Plan, Request, plan_with
from .queue.scheduling import RunOptions, scheduling
from .shaders import CorpusVersion, Listing
from .source_edits import constant_files, edited_build
from .storage.database import in_groups
from .storage.schema import Experiment, ExperimentRun, Run, RunState, Task, TaskRun

Assignments = Mapping[str, str]


@dataclass(frozen=True)
class Setup:
    """What an experiment keeps from the repository and the request that started it."""

    pipelines: dict[str, str] = field(default_factory=dict)
    """The text of each pipeline file that the design names."""
    committed: str | None = None
    """The baseline's own pipeline file."""
    sources: dict[str, str] = field(default_factory=dict)
    """The source file of each constant that a search varies, in base64."""

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        return cls(**experiment.setup or {})


def new_experiment(tracker: Tracker, design: Design, baseline: Plan, pipelines: Mapping[str, str]) -> Experiment:
    """Returns an experiment with its setup and the baseline's values, and as yet no name or runs."""
    known = {knob.name: knob.default for knob in baseline.description.knobs} | baseline.configuration["knobs"]
    files: dict[str, bytes] = {}
    if build := baseline.compiler.build:
        files = constant_files(tracker, Build(**build), (knob for axis in design.axes for knob in axis.knobs))
        known |= {name: Recipe.read(build["recipe"]).constants[name].value_in(files[name]) for name in files}
    by_name = {normalise_knob(name): as_text(name, value) for name, value in known.items() if value is not None}
    values = ({by_name.get(normalise_knob(knob)) for knob in axis.knobs} for axis in design.axes)
    design = replace(design, baseline=tuple(own.pop() if len(own) == 1 else None for own in values))
    setup = Setup(
        dict(pipelines),
        None if baseline.committed_pipeline is None else decode(baseline.committed_pipeline),
        {name: base64.b64encode(content).decode() for name, content in files.items() if design.search},
    )
    return Experiment(design=design.to_json(), setup=asdict(setup))


def baseline_order(tracker: Tracker, experiment: Experiment) -> WorkOrder:
    """Returns the order that measures the baseline on all of the experiment's targets."""
    order = order_of(tracker, experiment.runs[0])
    assert order, "a baseline is never imported"
    return replace(order, targets=list(dict.fromkeys(run.target for run in experiment.runs)))


def plan_candidates(tracker: Tracker, experiment: Experiment, wanted: Sequence[Assignments]) -> Iterator[Plan | Broken]:
    """Plans candidates with the baseline's compiler. Raises CompilerChangedError where this host has another."""
    baseline, order, setup = experiment.runs[0], baseline_order(tracker, experiment), Setup.of(experiment)
    revision = Revision(baseline.commit.sha, baseline.worktree, baseline.patch)
    committed = None if setup.committed is None else setup.committed.encode()
    with ExitStack() as stack:
        toolchain = stack.enter_context(open_compiler(tracker.database, order.compiler))
        try:
            fingerprint = toolchain.describe().fingerprint
        except ToolchainError as error:
            raise CompilerChangedError(f"the compiler does not start here: {error}") from error
        if fingerprint != order.fingerprint:
            raise CompilerChangedError("the installed compiler has changed since the baseline was measured")
        for knobs in map(dict, wanted):
            name = knobs.pop(PIPELINE, None)
            request = Request(revision, knobs, None if name is None else PipelineFile(name, setup.pipelines[name]))
            if (compiler := _built_with(tracker, order.compiler, knobs, setup)) != order.compiler:
                with open_compiler(tracker.database, compiler) as built:
                    yield plan_with(tracker, built, compiler, request, committed)
            else:
                yield plan_with(tracker, toolchain, compiler, request, committed)


def _built_with(tracker: Tracker, compiler: Compiler, knobs: Assignments, setup: Setup) -> Compiler:
    if compiler.build is None:
        return compiler
    build, recipe = Build(**compiler.build), Recipe.read(compiler.build["recipe"])
    own = recipe.knob_values({name: value for name, value in knobs.items() if name in recipe.knobs})
    files = {name: base64.b64decode(content) for name, content in setup.sources.items()}
    return replace(compiler, build=asdict(edited_build(tracker.database, replace(build, knobs=own), knobs, files)))


def awaited_work(tracker: Tracker, task_ids: Collection[int]) -> list[tuple[int | None, str | None]]:
    """Returns the batch and the inputs of each pending run of these tasks."""
    pending = select(Run.batch_id, Run.inputs).join(TaskRun).where(Run.batch_id.is_not(None))
    with tracker.database.read() as session:
        queries = (pending.where(TaskRun.task_id.in_(some)) for some in in_groups(task_ids))
        return [(batch_id, inputs) for query in queries for batch_id, inputs in session.execute(query)]


class _OvertakenError(Exception):
    """The task was cancelled, or another worker took the same step."""


def add_runs(
    tracker: Tracker, task: Task, experiment: Experiment, design: Design, wanted: Sequence[Assignments]
) -> None:
    """Queues runs, adds them to the experiment and its task, and stores the design that has them, all at once."""
    order = baseline_order(tracker, experiment)
    size = len(Listing(tracker.database, order.corpus))
    corpus = CorpusVersion(order.corpus, size, experiment.runs[0].selection, order.front_ends)
    options = RunOptions(order.targets, corpus=corpus, nonce=order.nonce)
    plans = list(plan_candidates(tracker, experiment, wanted))
    try:
        with scheduling(tracker, plans, options) as (session, runs):
            own, stored = session.get(Task, task.id), session.get(Experiment, experiment.id)
            if not (own and stored and own.state == RunState.PENDING and stored.design == experiment.design):
                raise _OvertakenError
            for position, by_target in enumerate(runs, stored.members[-1].position + 1):
                for run in by_target.values():
                    stored.members.append(ExperimentRun(position=position, run=run))
                    own.members.append(TaskRun(position=len(own.members), run=run))
            stored.design = design.to_json()
    except _OvertakenError:
        pass  # Nothing was queued.
