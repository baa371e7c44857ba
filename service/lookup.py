"""Finds the shaders and the commits that a text names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from ..reports.measurements import describe
from ..support.errors import UserError
from ..tracker.commits import measured_commits
from ..tracker.history.lines import History, measured_targets
from ..tracker.runs import load_measurements
from ..tracker.storage.schema import Commit, Run
from .history import tip_run
from .projects import Project

_MIN_HASH_LENGTH = 4


@dataclass(frozen=True)
class FoundShader:
    name: str
    run: Run
    """The first of the searched runs in which it matched."""
    programs: Mapping[str, Mapping[str, Any]]
    """The keys of the programs that matched, by name."""


def find_shaders(project: Project, text: str, runs: Sequence[Run] = ()) -> list[FoundShader]:
    """Searches the programs' names, as reports print them, in these runs and then in each target's latest."""
    latest = filter(None, (tip_run(project, target) for target in measured_targets(project)))
    words = " ".join(text.lower().split())
    found: dict[str, FoundShader] = {}
    for run in {run.id: run for run in (*runs, *latest)}.values():
        frame = load_measurements(project, run).frame
        named = frame.select("shader", "entry", "stage", "variant", name=describe(frame))
        spelling = pl.col("name").str.to_lowercase().str.replace_all(r"\s+", " ")
        own: dict[str, dict[str, Mapping[str, Any]]] = {}
        for key in named.filter(spelling.str.contains(words, literal=True)).iter_rows(named=True):
            own.setdefault(key["shader"], {})[key["name"]] = key
        found = {name: FoundShader(name, run, programs) for name, programs in own.items()} | found
    return [found[name] for name in sorted(found)]


def find_commits(project: Project, text: str) -> list[Commit]:
    """Returns the measured commits, latest first, that have the text in their subject or that git knows by it."""
    words, sha = text.casefold(), None
    with suppress(UserError):  # The results can be read without the repository.
        sha = project.repository.find(text)
    return [
        commit
        for commit in measured_commits(project)
        if words in commit.subject.casefold()
        or commit.sha == sha
        or (len(words) >= _MIN_HASH_LENGTH and commit.sha.startswith(words))
    ]


def history_runs_of(project: Project, commits: Sequence[Commit]) -> list[tuple[Commit, list[tuple[Run | None, Run]]]]:
    """Returns each commit with its baseline and its run on every target whose history has it."""
    histories = [History(project, target) for target in measured_targets(project)]
    return [
        (commit, [(history.baseline(run), run) for history in histories if (run := history.run_of(commit))])
        for commit in commits
    ]
