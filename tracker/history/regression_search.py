"""Brings the regressions table into line with the followed branches and the runs that have finished.

Everything but people's decisions is worked out afresh each time. So results may arrive in any order, and history may
be rewritten.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import count

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from ..checks import unconfirmed_runs
from ..project import Tracker
from ..queue.status import runs_marker
from ..runs import contents_of
from ..storage.database import lock_project, now
from ..storage.schema import Commit, Regression, RegressionNote, RegressionState, Run, RunState
from .branches import followed_tips
from .lines import History, measured_targets
from .rule_checks import Causes, RuleChecker

# A commit that cannot be measured breaks every project's rules. It has this in place of a rule's text.
BROKEN = "broken"
_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class _Finding:
    before: Run
    after: Run
    causes: Causes
    suspects: Sequence[Commit]  # The recorded commits since `before`, newest first.
    fix: Run | None


def update_regressions(tracker: Tracker, tips: Mapping[str, str] | None = None) -> list[Regression]:
    """Returns the regressions that were opened, fixed or moved. `tips` has branches' hashes, where known."""
    attempts = count(1)
    while True:
        marker = runs_marker(tracker)
        unconfirmed = unconfirmed_runs(tracker)
        findings = _find(tracker, followed_tips(tracker, tips or {}) if tracker.settings.rules else [])
        with tracker.database.write() as session:
            lock_project(session, tracker.project_id)
            # Findings from before a run finished should not overwrite those of a process that has seen it.
            if next(attempts) == _MAX_ATTEMPTS or runs_marker(tracker) == marker:
                return _store(session, tracker.project_id, findings, unconfirmed)


def _find(tracker: Tracker, tips: Sequence[Commit]) -> dict[tuple[int, str], _Finding]:
    """Returns the findings by commit id and target."""
    checker = RuleChecker(tracker)
    findings: dict[tuple[int, str], _Finding] = {}
    for target in measured_targets(tracker):
        history = History(tracker, target, finished_only=True)
        for tip in tips:
            for finding in _search(history, history.runs(tip), checker):
                # Where branches share the commit, it is fixed once any of them has a fix.
                key = (finding.after.commit_id, target)
                if key not in findings or (finding.fix and not findings[key].fix):
                    findings[key] = finding
    return findings


def _search(history: History, line: Sequence[Run], checker: RuleChecker) -> Iterator[_Finding]:
    """Goes from the newest run to the oldest, so that what came after each one is at hand."""
    findings = []
    next_done: Run | None = None
    next_alike: dict[str, Run] = {}  # By environment, as is the next.
    changes: dict[str, list[tuple[Run, Run]]] = defaultdict(list)
    for before, run in reversed(list(zip([None, *line], line, strict=False))):
        if run.state == RunState.BROKEN:
            if before and before.state == RunState.DONE:
                causes = {BROKEN: str(run.error).strip().partition("\n")[0]}
                findings.append(_Finding(before, run, causes, history.commits_between(before, run), next_done))
            continue
        if (following := next_alike.get(run.environment)) and contents_of(following) != contents_of(run):
            changes[run.environment].append((run, following))
        next_done = next_alike[run.environment] = run
        if (baseline := history.baseline(run)) and (causes := checker.causes(baseline, run)):
            fix = checker.find_fix(causes, baseline, run, reversed(changes[run.environment]))
            findings.append(_Finding(baseline, run, causes, history.commits_between(baseline, run), fix))
    return reversed(findings)


def _store(
    session: Session, project_id: int, findings: Mapping[tuple[int, str], _Finding], unconfirmed: Set[int]
) -> list[Regression]:
    """Stores the findings. One between `unconfirmed` runs waits for their check, unless it has a row already."""
    of_project = select(Regression).where(Regression.project_id == project_id).order_by(Regression.id)
    rows = {(row.commit_id, row.target): row for row in session.scalars(of_project)}
    unfounded = [row for key, row in rows.items() if key not in findings]
    news = []
    for key, finding in findings.items():
        row = rows.get(key)
        if predecessor := _predecessor(session, finding, unfounded, row):
            if row is None:
                unfounded.remove(row := predecessor)
            else:
                _hand_over_notes(session, predecessor, row)
        if row is None and not unconfirmed.isdisjoint([finding.before.id, finding.after.id]):
            continue
        seen = row and (row.commit_id, row.state, row.withdrawn)
        row = row or Regression(project_id=project_id, target=finding.after.target, opened_at=now(session), notes=[])
        _fill(session, row, finding)
        session.add(row)
        session.flush()
        if seen != (row.commit_id, row.state, row.withdrawn):
            news.append(row)
    for row in unfounded:
        row.withdrawn = True
    return news


def _predecessor(
    session: Session, finding: _Finding, unfounded: Sequence[Regression], own: Regression | None
) -> Regression | None:
    """Returns the row that told of this regression before its gap was narrowed, or before its commit was rebased.

    A finding that has a row already can only inherit notes.
    """
    commit = finding.after.commit
    for row in unfounded:
        if row.target != finding.after.target or not row.causes.keys() & finding.causes.keys():
            continue
        if own and (own.note or not row.notes):
            continue
        is_rebased = (row.commit.subject, row.commit.author) == (commit.subject, commit.author)
        if is_rebased and finding.causes.keys() <= row.causes.keys() and _count(finding.suspects) == 1:
            return row
        if not own and not row.withdrawn and _overlaps(session, row, finding):
            return row
    return None


def _hand_over_notes(session: Session, old: Regression, new: Regression) -> None:
    session.execute(update(RegressionNote).filter_by(regression_id=old.id).values(regression_id=new.id))
    for row in (old, new):
        session.expire(row, ["notes"])


def _overlaps(session: Session, row: Regression, finding: _Finding) -> bool:
    start = session.get_one(Run, row.before_id).commit_id
    commit_id: int | None = row.commit_id
    suspects = {commit.id for commit in finding.suspects}
    while commit_id is not None and commit_id != start and commit_id not in suspects:
        commit_id = session.get_one(Commit, commit_id).previous_id
    return commit_id != start and commit_id in suspects


def _fill(session: Session, row: Regression, finding: _Finding) -> None:
    commit = session.get_one(Commit, finding.after.commit_id)
    fixed_by = session.get_one(Commit, finding.fix.commit_id) if finding.fix else None
    row.commit, row.fixed_by, row.withdrawn = commit, fixed_by, False
    row.before_id, row.after_id = finding.before.id, finding.after.id
    row.causes, row.suspects = finding.causes, _count(finding.suspects)
    unfixed = RegressionState.ACCEPTED if row.note else RegressionState.OPEN
    row.state = RegressionState.FIXED if fixed_by else unfixed


def _count(suspects: Sequence[Commit]) -> int:
    return sum(commit.distance for commit in suspects)
