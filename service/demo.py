"""Builds the demo: a git repository whose commits change the pipeline, with a copy of the bundled corpus."""

import os
import shutil
import tomllib
from collections import defaultdict
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

from ..corpus import bundled_corpus
from ..reports.experiments.design import Axis, Design
from ..support.errors import InputError
from ..support.git import run_git
from ..toolchains import DEFAULT_TOOLCHAIN, open_toolchain
from ..tracker.git import Revision
from ..tracker.queue.planning import Request
from ..tracker.queue.scheduling import RunOptions, request_runs
from ..tracker.settings import FILE_NAME
from ..tracker.storage.schema import Experiment, Review, Run
from .experiments import start_experiment
from .projects import Project
from .reviews import start_review
from .templates import head_text, toml_value, toolchain_text

_TARGETS = ["vega", "gen9"]
# These files say that a folder is ours: the first while it is being built, and the second afterwards.
_BUILDING, _BUILT = ".demo-unfinished", ".git/shaderdelta-demo"

_THRESHOLDS = ("fold_phis.threshold", "speculate.threshold", "merge_stores.threshold")
_RAISES_THRESHOLDS = 2  # That commit's place in demo.toml.

# The user's own configuration could ask to sign commits, run hooks or convert line ends.
_GIT_VARIABLES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "shaderdelta demo",
    "GIT_AUTHOR_EMAIL": "",
    "GIT_COMMITTER_NAME": "shaderdelta demo",
    "GIT_COMMITTER_EMAIL": "",
}


def prepare_demo(folder: Path) -> Path:
    """Builds the demo unless it is there already, and returns its folder."""
    folder = folder.resolve()
    try:
        if not folder.exists() or not any(folder.iterdir()) or (folder / _BUILDING).exists():
            _build(folder)
        elif not (folder / _BUILT).exists():
            raise InputError(f"{folder} is not empty, and is not a demo. Give another folder.")
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror or error}") from error
    return folder


def start_demo(project: Project) -> tuple[list[Run], Experiment, Review]:
    """Queues the history, an experiment that ties the three thresholds, and a review of the commit that raises them."""
    revisions = [Revision(sha) for sha in reversed(project.repository.first_parents([project.resolve("HEAD").sha]))]
    if len(revisions) <= _RAISES_THRESHOLDS:
        raise InputError(f"{project.folder}: the demo's first commits are gone. Give another folder.")
    before, raised = revisions[_RAISES_THRESHOLDS - 1 : _RAISES_THRESHOLDS + 1]
    design = Design((Axis(_THRESHOLDS, ("1", "2", "3", "4")),))
    # Asked for with the history, these are in its batch, and so recompile only where a decision flips.
    candidates = [*map(design.knobs_at, design.points), *({knob: "3"} for knob in _THRESHOLDS)]
    requests = [*map(Request, revisions), *(Request(before, knobs) for knobs in candidates)]
    requested = request_runs(project, requests, RunOptions())
    return (
        [run for by_target in requested[: len(revisions)] for run in by_target.values()],
        start_experiment(project, design, before.sha, name="thresholds", replace=True),
        start_review(project, [raised.sha]),
    )


def _build(folder: Path) -> None:
    with open_toolchain(DEFAULT_TOOLCHAIN) as compiler:
        targets = compiler.describe().targets
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _BUILDING).touch()
    shutil.rmtree(folder / ".git", ignore_errors=True)
    shutil.copytree(bundled_corpus(), folder / "shaders", dirs_exist_ok=True)
    settings = head_text(folder.name, ".", ["shaders"]) + toolchain_text(DEFAULT_TOOLCHAIN, _TARGETS, targets)
    (folder / FILE_NAME).write_text(settings, encoding="utf-8")

    git = partial(run_git, folder, variables=_GIT_VARIABLES)
    git("init", "--initial-branch=main")
    knobs: dict[str, Any] = {}
    for commit in tomllib.loads(resources.files(__package__).joinpath("demo.toml").read_text("utf-8"))["commit"]:
        knobs = {name: value for name, value in (knobs | commit.get("set", {})).items() if name != commit.get("unset")}
        (folder / "pipeline.toml").write_text(_pipeline_text(knobs))
        git("add", FILE_NAME, "pipeline.toml", "shaders")
        git("commit", "--message", commit["subject"], "--message", commit["body"])
    (folder / _BUILDING).rename(folder / _BUILT)


def _pipeline_text(knobs: dict[str, Any]) -> str:
    tables = defaultdict(list)
    for knob, value in knobs.items():
        table, key = knob.split(".")
        tables[table].append(f"{key} = {toml_value(value)}\n")
    heading = "# The default passes, with these knobs. `shaderdelta knobs` lists them all.\n"
    return heading + "".join(f"\n[{table}]\n{''.join(lines)}" for table, lines in tables.items())
