"""Reads a project's history: its lines of commits, their trends, and one shader's changes."""

from collections.abc import Sequence

from ..support.errors import InputError, unknown_name
from ..tracker.commits import nearest_recorded
from ..tracker.explanations import find_shader
from ..tracker.history.branches import latest_commit, named_tips
from ..tracker.history.lines import History, measured_targets, trend
from ..tracker.history.shader_history import ShaderStep, shader_history, shader_names
from ..tracker.storage.schema import Run
from .projects import Project

__all__ = [
    "History",
    "history_of_shader",
    "measured_targets",
    "named_tips",
    "shader_history",
    "tip_run",
    "trend",
]


def history_of_shader(
    project: Project, shader: str, revision: str | None, targets: Sequence[str]
) -> tuple[str, dict[str, list[ShaderStep]]]:
    """Returns a shader's full name, and its changes on each target up to a revision."""
    tips = nearest_recorded(project, [project.resolve(revision).sha if revision else latest_commit(project)])
    if not tips or not (names := shader_names(project)):
        raise InputError(
            "no commit of this branch has been measured. Start with `shaderdelta run` or `shaderdelta watch`."
        )
    shader, measured = find_shader(shader, names), measured_targets(project)
    if unknown := [target for target in targets if target not in measured]:
        raise unknown_name("measured target", unknown[0], measured)
    return shader, {target: shader_history(project, shader, target, tips[0]) for target in targets or measured}


def tip_run(project: Project, target: str) -> Run | None:
    """Returns the latest run that has measurements, on the line of history that the overview opens with."""
    history = History(project, target, finished_only=True)
    tips = named_tips(project, history).values()
    return next((run for tip in tips for run in reversed(history.runs(tip)) if not run.error), None)
