"""Turns requests into runs, and queues jobs for whatever has not been measured or queued before."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...support.errors import unknown_name
from ...toolchains.builds.recipe import Recipe
from ..commits import record_commits
from ..facts import share_facts
from ..project import Tracker
from ..runs import layers_of, mark_done
from ..shaders import CorpusVersion, Selection, store_corpus
from ..storage.blobs import value_hash
from ..storage.database import in_groups, lock_project, now
from ..storage.schema import Batch, Commit, Priority, Run, RunState
from .batches import WorkOrder, create_batch, hasten, keep_order
from .planning import Broken, Plan, Request, plan

# More would share more of each shader's work, but the runs of a batch all finish together.
_CONFIGURATIONS_PER_BATCH = 16


def request_runs(
    tracker: Tracker,
    requests: Sequence[Request],
    targets: Sequence[str],
    selection: Selection,
    *,
    retry_timeouts: bool = False,
    repeats: int = 1,
    priority: Priority = Priority.REQUESTED,
) -> list[dict[str, Run]]:
    """For each request, its run on each target. Asking twice gives the same runs, finished or not."""
    plans = plan(tracker, requests)
    return schedule(
        tracker, plans, targets, selection, retry_timeouts=retry_timeouts, repeats=repeats, priority=priority
    )


def schedule(
    tracker: Tracker,
    plans: Sequence[Plan | Broken],
    targets: Sequence[str],
    selection: Selection,
    *,
    retry_timeouts: bool = False,
    verify: bool = False,
    repeats: int = 1,
    priority: Priority = Priority.REQUESTED,
) -> list[dict[str, Run]]:
    """`request_runs` for what is planned already. With `verify`, the runs verify whatever the project's settings."""
    _check_targets(plans, targets)
    corpus = store_corpus(tracker, selection)
    commit_ids = record_commits(tracker, [each.request.revision.sha for each in plans])

    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        scheduler = _Scheduler(tracker, session, corpus, retry_timeouts, verify or tracker.settings.verify, repeats)
        runs = scheduler.runs_for(plans, targets, commit_ids)
        scheduler.queue_work(priority)
        hasten(session, [run for by_target in runs for run in by_target.values()], priority)
    return runs


def _check_targets(plans: Sequence[Plan | Broken], targets: Sequence[str]) -> None:
    """A target that only some of the commits' compilers have is no mistake of the user's."""
    descriptions = [each.description for each in plans if each.description]
    offered = {target for description in descriptions for target in description.targets}
    for target in targets:
        if descriptions and not any(description.offers(target) for description in descriptions):
            raise unknown_name("target", target, offered)


class _Scheduler:
    """Works inside one transaction, which holds the project's lock."""

    def __init__(
        self,
        tracker: Tracker,
        session: Session,
        corpus: CorpusVersion,
        retry_timeouts: bool,
        verify: bool,
        repeats: int,
    ) -> None:
        self._tracker = tracker
        self._session = session
        self._now = now(session)
        self._corpus = corpus
        self._retry_timeouts = retry_timeouts
        self._verify = verify
        self._repeats = repeats
        self._unmeasured: list[tuple[Plan, Run]] = []
        self._donors: dict[str | None, Run | None] = {}  # By inputs.

    def runs_for(
        self, plans: Sequence[Plan | Broken], targets: Sequence[str], commit_ids: Mapping[str, int]
    ) -> list[dict[str, Run]]:
        """A long range takes a few queries, and not a few for each commit."""
        session = self._session
        wanted = [[self._describe(_on_target(each, target), target) for target in targets] for each in plans]
        own = select(Run).where(Run.project_id == self._tracker.project_id)
        keys = in_groups({run.key for described in wanted for run in described})
        stored = {run.key: run for some in keys for run in session.scalars(own.where(Run.key.in_(some)))}
        commits = {
            commit.sha: commit
            for some in in_groups(commit_ids.values())
            for commit in session.scalars(select(Commit).where(Commit.id.in_(some)))
        }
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
            self._donors[run.inputs] = find_donor(self._session, run) if self._repeats == 1 else None
            if self._donors[run.inputs] is None:
                keep_order(self._session, self._order([planned], [run.target]))
        if donor := self._donors[run.inputs]:
            share_work(run, donor, self._now)
        else:
            self._unmeasured.append((planned, run))

    def queue_work(self, priority: Priority) -> None:
        """Puts configurations in one batch if they have the same compiler and lack the same targets."""
        settings = self._tracker.settings
        # Such a compiler judges knobs and targets only once it is built, and one mistake would break a whole batch.
        apart = bool(settings.build) and settings.toolchain != "command"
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
                batch_id = create_batch(self._session, self._tracker.project_id, order, self._corpus.size, priority)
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
            repeats=self._repeats,
        )

    def _describe(self, planned: Plan | Broken, target: str) -> Run:
        """The run as it would be added."""
        settings, request = self._tracker.settings, planned.request
        installed = planned.description.fingerprint if planned.description and not settings.compiler else None
        if settings.build:  # The compiler comes with the commit, and only the commands are installed.
            installed = value_hash(Recipe.read(settings.build).identity(), settings.options)
        tools = (settings.toolchain, installed, sorted(set(self._corpus.front_ends.values())))
        environment = value_hash(*tools, self._verify, settings.tracked_paths)
        inputs = self._order([planned], [target]).inputs(0, target) if isinstance(planned, Plan) else None
        error = planned.error if isinstance(planned, Broken) else None
        what = (
            request.revision.sha,
            request.revision.patch or request.revision.worktree,
            request.knobs,
            target,
            self._corpus.selection,
        )
        return Run(
            project_id=self._tracker.project_id,
            key=value_hash(*what, environment, inputs, error),
            worktree=request.revision.worktree,
            patch=request.revision.patch,
            knobs=dict(request.knobs),
            target=target,
            selection=self._corpus.selection,
            corpus=self._corpus.hash,
            environment=environment,
            inputs=inputs,
            state=RunState.PENDING if error is None else RunState.BROKEN,
            error=error,
            timeouts=0,
            created_at=self._now,
            finished_at=None if error is None else self._now,
        )

    def _needs_work(self, run: Run) -> bool:
        if run.state == RunState.BROKEN:  # It did not build, and the cause may have been the worker's.
            return self._retry_timeouts
        if run.state == RunState.DONE:
            return self._repeats > 1 or (self._retry_timeouts and run.timeouts > 0)
        if run.batch_id is None:
            return True
        return self._repeats > 1 and self._session.get_one(Batch, run.batch_id).work_order["repeats"] < self._repeats


def _on_target(planned: Plan | Broken, target: str) -> Plan | Broken:
    if isinstance(planned, Plan) and not planned.description.offers(target):
        return Broken(planned.request, f"this commit's compiler has no target {target}", planned.description)
    return planned


def find_donor(session: Session, run: Run) -> Run | None:
    """A run with the same inputs that is done, or else one that is queued. A timeout is never passed on."""
    same = select(Run).where(Run.project_id == run.project_id, Run.inputs == run.inputs).limit(1)
    done = same.where(Run.state == RunState.DONE, Run.timeouts == 0)
    return session.scalar(done) or session.scalar(same.where(Run.state == RunState.PENDING, Run.batch_id.is_not(None)))


def share_work(run: Run, donor: Run, moment: float) -> None:
    """Joins the donor's batch, or takes its measurements."""
    if donor.batch_id:
        mark_pending(run, donor.batch_id)
    elif stored := layers_of(donor):
        mark_done(run, stored, 0, moment)
        share_facts(run, donor)


def mark_pending(run: Run, batch_id: int) -> None:
    run.state, run.batch_id, run.error, run.finished_at = RunState.PENDING, batch_id, None, None
