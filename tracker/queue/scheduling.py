"""Turns requests into runs, and queues jobs for whatever has not been measured or queued before."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...support.errors import unknown_name
from ...toolchains import toolchain_class
from ...toolchains.builds.recipe import Build
from ..commits import record_commits
from ..project import Tracker
from ..runs import mark_pending
from ..shaders import CorpusVersion, Selection, store_corpus
from ..storage.blobs import value_hash
from ..storage.database import in_groups, lock_project, now
from ..storage.schema import Batch, BatchKind, Commit, Priority, Run, RunState
from .batches import create_batch, raise_priority
from .orders import WorkOrder, store_order
from .planning import Broken, Plan, Request, plan
from .reuse import reuse_work, share_work
from .tasks import resume_tasks_of

# More would share more of each shader's work, but the runs of a batch all finish together.
_CONFIGURATIONS_PER_BATCH = 16


@dataclass(frozen=True)
class RunOptions:
    """How to measure each revision of a request."""

    targets: Sequence[str] = ()  # By default, the project's.
    selection: Selection = Selection()  # noqa: RUF009  It is frozen.
    priority: Priority = Priority.REQUESTED
    retry: bool = False  # Whether to measure again what is not `ok`.
    repeats: int = 1
    # For runs that must match earlier ones, and are added where the corpus is not on disk.
    corpus: CorpusVersion | None = None
    nonce: str | None = None


def request_runs(tracker: Tracker, requests: Sequence[Request], options: RunOptions) -> list[dict[str, Run]]:
    """Returns each request's run on each target. Asking twice gives the same runs, finished or not."""
    with scheduling(tracker, plan(tracker, requests), options) as (_, runs):
        return runs


@contextmanager
def scheduling(
    tracker: Tracker, plans: Sequence[Plan | Broken], options: RunOptions
) -> Iterator[tuple[Session, list[dict[str, Run]]]]:
    """Adds the runs and their jobs in a transaction that the caller may add to. If that raises, nothing is queued."""
    targets = list(dict.fromkeys(options.targets or tracker.settings.targets))
    _check_targets(plans, targets)
    corpus = options.corpus or (store_corpus(tracker, options.selection) if plans else CorpusVersion("", 0, None, {}))
    commit_ids = record_commits(tracker, [each.request.revision.sha for each in plans])
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        adder = _RunAdder(tracker, session, corpus, options)
        runs = adder.runs_for(plans, targets, commit_ids)
        adder.queue_unmeasured()
        session.flush()
        resume_tasks_of(session, adder.requeued)
        raise_priority(session, (run.batch_id for each in runs for run in each.values()), options.priority)
        yield session, runs


def finished_runs(
    tracker: Tracker, requests: Sequence[Request], targets: Sequence[str], corpus: CorpusVersion
) -> list[list[Run]]:
    """Returns, for each target, finished runs with the results that these requests would get. It adds nothing.

    The list is empty unless there is one for every request and target.
    """
    finished = select(Run).filter_by(project_id=tracker.project_id, state=RunState.DONE, corpus=corpus.hash).limit(1)
    with tracker.database.read() as session:
        if session.scalar(finished) is None:
            return []
    plans, found = plan(tracker, requests), []
    with tracker.database.read() as session:
        adder = _RunAdder(tracker, session, corpus, RunOptions())
        for wanted in ([adder.describe(each, target) for each in plans] for target in targets):
            alike = (finished.filter_by(inputs=run.inputs, environment=run.environment) for run in wanted)
            found.append([run for query in alike for run in session.scalars(query.order_by(Run.id))])
    return found if all(len(runs) == len(plans) for runs in found) else []


def _check_targets(plans: Sequence[Plan | Broken], targets: Sequence[str]) -> None:
    """Refuses a target that none of the commits' compilers has."""
    descriptions = [each.description for each in plans if each.description]
    offered = {target for description in descriptions for target in description.targets}
    for target in targets:
        if descriptions and not any(description.offers(target) for description in descriptions):
            raise unknown_name("target", target, offered)


class _RunAdder:
    """Finds or adds the runs of one request, inside one transaction that holds the project's lock."""

    def __init__(self, tracker: Tracker, session: Session, corpus: CorpusVersion, options: RunOptions) -> None:
        self._tracker, self._session, self._corpus, self._options = tracker, session, corpus, options
        self._now = now(session)
        self._nonce = options.nonce or secrets.token_hex(16)
        self._verify = tracker.settings.verify is True
        self.requeued: list[Run] = []  # Those that had ended without measurements.
        self._unmeasured: list[tuple[Plan, Run]] = []
        self._donors: dict[str | None, Run | None] = {}  # By inputs.

    def runs_for(
        self, plans: Sequence[Plan | Broken], targets: Sequence[str], commit_ids: Mapping[str, int]
    ) -> list[dict[str, Run]]:
        """Returns each plan's runs. A long range takes a few queries, and not a few for each commit."""
        session = self._session
        wanted = [[self.describe(_on_target(each, target), target) for target in targets] for each in plans]
        own = select(Run).where(Run.project_id == self._tracker.project_id)
        keys = in_groups({run.key for described in wanted for run in described})
        stored = {run.key: run for some in keys for run in session.scalars(own.where(Run.key.in_(some)))}
        commits = {
            commit.sha: commit
            for some in in_groups(commit_ids.values())
            for commit in session.scalars(select(Commit).where(Commit.id.in_(some)))
        }
        self.requeued = [run for run in stored.values() if run.error and self._needs_work(run)]
        with session.no_autoflush:
            for planned, described in zip(plans, wanted, strict=True):
                for new in described:
                    if (run := stored.setdefault(new.key, new)) is new:
                        run.commit = commits[planned.request.revision.sha]
                        session.add(run)
                    if isinstance(planned, Plan) and run.inputs and self._needs_work(run):
                        self._find_work(planned, run)
        return [{run.target: stored[run.key] for run in described} for described in wanted]

    def _find_work(self, planned: Plan, run: Run) -> None:
        if run.inputs not in self._donors:
            order, options = self._order([planned], [run.target]), self._options
            store_order(self._session, order)
            is_reused = options.repeats == 1 and reuse_work(
                self._session, self._tracker.database, run, order, options.priority, options.retry
            )
            self._donors[run.inputs] = run if is_reused else None
        if donor := self._donors[run.inputs]:
            share_work(run, donor, self._now)
        else:
            self._unmeasured.append((planned, run))

    def queue_unmeasured(self) -> None:
        """Puts configurations in one batch if they have the same compiler and lack the same targets."""
        settings = self._tracker.settings
        # Such a compiler judges knobs and targets only once it is built, and one mistake would break a whole batch.
        apart = bool(settings.build) and not toolchain_class(settings.toolchain).project_commands(settings.options)
        batch_size = 1 if apart else _CONFIGURATIONS_PER_BATCH
        by_configuration: dict[str, list[tuple[Plan, Run]]] = defaultdict(list)
        for planned, run in self._unmeasured:
            key = value_hash(planned.description.fingerprint, planned.configuration, apart and run.target)
            by_configuration[key].append((planned, run))

        groups: dict[tuple[str, tuple[str, ...]], list[list[tuple[Plan, Run]]]] = defaultdict(list)
        for alike in by_configuration.values():
            targets = tuple(dict.fromkeys(run.target for _, run in alike))
            groups[alike[0][0].description.fingerprint, targets].append(alike)

        for (_, targets), group in groups.items():
            for start in range(0, len(group), batch_size):
                members = group[start : start + batch_size]
                order = self._order([alike[0][0] for alike in members], targets)
                batch = Batch(project_id=self._tracker.project_id, kind=BatchKind.MEASURE)
                batch_id = create_batch(self._session, batch, order, self._corpus.size, self._options.priority)
                for alike in members:
                    for _, run in alike:
                        mark_pending(run, batch_id)

    def _order(self, plans: Sequence[Plan], targets: Sequence[str]) -> WorkOrder:
        return WorkOrder(
            compiler=plans[0].compiler,
            fingerprint=plans[0].description.fingerprint,
            front_ends=self._corpus.front_ends,
            corpus=self._corpus.hash,
            verify=self._verify,
            configurations=[planned.configuration for planned in plans],
            targets=list(targets),
            repeats=self._options.repeats,
            verifies=plans[0].description.verifies,
            nonce=None if plans[0].description.reusable else self._nonce,
        )

    def describe(self, planned: Plan | Broken, target: str) -> Run:
        """Returns the run as it would be added."""
        settings, request = self._tracker.settings, planned.request
        installed = planned.description.fingerprint if planned.description and not settings.compiler else None
        if isinstance(planned, Plan) and planned.compiler.build:  # The compiler comes with the commit.
            installed = value_hash(Build(**planned.compiler.build).environment(), settings.options)
        if planned.description and not planned.description.reusable:
            installed = self._nonce
        tools = (settings.toolchain, installed, sorted(set(self._corpus.front_ends.values())))
        environment = value_hash(*tools, self._verify, settings.tracked_paths)
        inputs = self._order([planned], [target]).inputs(0, target) if isinstance(planned, Plan) else None
        error = planned.error if isinstance(planned, Broken) else None
        pipeline = request.pipeline.name if request.pipeline else None
        what = (
            request.revision.sha,
            request.revision.patch or request.revision.worktree,
            {**request.knobs, "pipeline": pipeline} if pipeline else request.knobs,
            target,
            self._corpus.selection,
        )
        return Run(
            project_id=self._tracker.project_id,
            key=value_hash(*what, environment, inputs, error),
            worktree=request.revision.worktree,
            patch=request.revision.patch,
            knobs=dict(request.knobs),
            pipeline=pipeline,
            target=target,
            selection=self._corpus.selection,
            corpus=self._corpus.hash,
            environment=environment,
            inputs=inputs,
            state=RunState.PENDING if error is None else RunState.BROKEN,
            error=error,
            timeouts=0,
            delta=0,
            created_at=self._now,
            finished_at=None if error is None else self._now,
        )

    def _needs_work(self, run: Run) -> bool:
        retry, repeats = self._options.retry, self._options.repeats
        if run.state == RunState.BROKEN:  # It did not build, and the cause may have been the worker's.
            return retry
        if run.state == RunState.DONE:
            return retry or repeats > 1
        if run.batch_id is None:
            return True
        return repeats > 1 and self._session.get_one(Batch, run.batch_id).work_order["repeats"] < repeats


def _on_target(planned: Plan | Broken, target: str) -> Plan | Broken:
    if isinstance(planned, Plan) and not planned.description.offers(target):
        return Broken(planned.request, f"this commit's compiler has no target {target}", planned.description)
    return planned
