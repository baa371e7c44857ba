"""Starts experiments, keeps them by name, and hands their runs to the analysis."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select

from ..reports.experiments.analysis import Analysis
from ..reports.experiments.design import PIPELINE, Design
from ..reports.rules import parse_rule
from ..support.errors import InputError, unknown_name
from .git import Revision
from .lookalikes import lookalike_groups
from .project import Tracker
from .queue.planning import Broken, Request, plan
from .queue.scheduling import request_runs
from .runs import load_measurements
from .shaders import Selection
from .storage.blobs import value_hash
from .storage.database import lock_project, now
from .storage.schema import Experiment, ExperimentRun, Run

_LONGEST_NAME = 200


def start_experiment(
    tracker: Tracker,
    design: Design,
    revision: Revision,
    *,
    name: str | None = None,
    targets: Sequence[str] = (),
    selection: Selection | None = None,
    pipelines: Mapping[str, str] | None = None,
    replace: bool = False,
) -> Experiment:
    """Queues the runs that are missing. `pipelines` has the text of each pipeline file that the design names.

    Starting the same experiment again resumes it. A name that another holds is refused, unless it may be replaced.
    """
    _check(tracker, design, name)
    requests = [Request(revision)]
    for knobs in map(design.knobs_at, design.points):
        if PIPELINE in knobs and knobs[PIPELINE] not in (pipelines or {}):
            raise InputError(f"give the pipeline file {knobs[PIPELINE]} with --pipeline")
        requests.append(Request(revision, knobs, (pipelines or {}).get(knobs.get(PIPELINE, ""))))
    # Before anything is queued, since a baseline that cannot be measured makes all the rest useless.
    if isinstance(baseline := plan(tracker, requests[:1])[0], Broken):
        raise InputError(f"the baseline cannot be measured: {baseline.error}")
    requested = request_runs(tracker, requests, targets or tracker.settings.targets, selection or Selection())
    run_ids = [(position, run.id) for position, runs in enumerate(requested) for run in runs.values()]
    name = name or f"{design.axes[0].knobs[0]}-{value_hash(run_ids)[:6]}"

    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        old = session.scalar(select(Experiment).filter_by(project_id=tracker.project_id, name=name))
        if old and not replace and [(member.position, member.run_id) for member in old.members] != run_ids:
            raise InputError(f"there is already another experiment named '{name}'. Choose a new name, or --replace it.")
        if old:
            session.delete(old)
            session.flush()
        members = [ExperimentRun(position=position, run_id=run_id) for position, run_id in run_ids]
        experiment = Experiment(project_id=tracker.project_id, name=name, design=design.to_json(), members=members)
        experiment.created_at = now(session)
        session.add(experiment)
    return get_experiment(tracker, name)


def _check(tracker: Tracker, design: Design, name: str | None) -> None:
    """Finds what can be found wrong before the work, not after it."""
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(f"an experiment's name must be one line of 1 to {_LONGEST_NAME} characters")
    table = tracker.metric_table
    for constraint in design.constraints:
        parse_rule(constraint, table)
    if design.objective and tracker.settings.toolchain == "builtin" and table[design.objective] not in table:
        raise unknown_name("metric", design.objective, [metric.name for metric in table])


def list_experiments(tracker: Tracker, limit: int | None = None, offset: int = 0) -> list[Experiment]:
    """The latest first."""
    own = select(Experiment).filter_by(project_id=tracker.project_id).order_by(Experiment.id.desc())
    with tracker.database.read() as session:
        return list(session.scalars(own.limit(limit).offset(offset)))


def get_experiment(tracker: Tracker, name: str) -> Experiment:
    with tracker.database.read() as session:
        found = session.scalar(select(Experiment).filter_by(project_id=tracker.project_id, name=name))
        if found is None:
            names = session.scalars(select(Experiment.name).filter_by(project_id=tracker.project_id))
            raise unknown_name("experiment", name, names)
        return found


def runs_of(experiment: Experiment) -> list[Run]:
    """As they were when the experiment was read. The first is the baseline on the first target."""
    return [member.run for member in experiment.members]


def analyse(tracker: Tracker, experiment: Experiment, design: Design | None = None) -> Analysis:
    """While runs are pending, this covers the programs that have arrived. `design` may change the goal."""
    runs = runs_of(experiment)
    loaded = {run.id: load_measurements(tracker, run) for run in runs}
    targets = dict.fromkeys(run.target for run in runs)
    measured = {target: [loaded[run.id] for run in runs if run.target == target] for target in targets}
    design = design or Design.from_json(experiment.design)
    return Analysis(design, measured, lookalike_groups(tracker, runs[0]), tracker.metric_table)
