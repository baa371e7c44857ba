"""`shaderdelta history`: the commits at which one shader changed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ...support.text import printable
from ..context import open_project
from ..options import targets_option
from ..output import show

if TYPE_CHECKING:
    from ...reports.metrics import MetricTable
    from ...service.values import ProgramChange, ShaderStep

_EVENTS = {
    "first": "First measured here, with these tools and settings.",
    "added": "The shader was added.",
    "edited": "The shader was edited, so it is not compared with before.",
    "removed": "The shader was removed.",
}


@click.command()
@click.argument("shader", help="Its name, its path, or enough of either.")
@click.option("--rev", "revision", metavar="REV", help="End here. The default is the latest on this branch.")
@targets_option("Only this target; may repeat.")
def history(shader: str, revision: str | None, targets: list[str]) -> None:
    """Print the commits at which one shader changed.

    The oldest comes first. It knows only the measured commits, and measures nothing.
    """
    from ...service.history import history_of_shader

    project = open_project()
    shader, by_target = history_of_shader(project, shader, revision, targets)
    for index, (target, steps) in enumerate(by_target.items()):
        lines = [f"{shader} on {target}", *(line for step in steps for line in _describe(step, project.metric_table))]
        if not any(step.event == "changed" for step in steps):
            lines.append(
                "No measured commit changed it." if steps else "No run of the whole corpus on this branch has it."
            )
        show("\n" * bool(index) + "\n".join(map(printable, lines)))


def _describe(step: "ShaderStep", table: "MetricTable") -> Iterator[str]:
    from ...service.values import short_sha

    yield f"{short_sha(step.run.commit.sha)} {step.run.commit.subject}"
    if step.event in _EVENTS:
        yield f"    {_EVENTS[step.event]}"
    elif step.suspects > 1:
        yield f"    Somewhere in the {step.suspects} commits that end here:"
    for program in step.programs:
        yield f"    {program.name}: {_outcome(program, table, is_compared=step.event == 'changed')}"


def _outcome(program: "ProgramChange", table: "MetricTable", is_compared: bool) -> str:
    from ...reports.wording import number, signed_percent

    old, new = program.before, program.after
    if new is None:
        problem = program.problem and program.problem.partition("\n")[0]
        return ", ".join(filter(None, (None if old is None else "LOST", problem)))
    if old is None:
        values = ", ".join(f"{name} {number(value)}" for name, value in new.items())
        return f"GAINED, with {values}" if is_compared else values
    changes = [
        f"{name} {number(old[name])} -> {number(new[name])} ({signed_percent(old[name], new[name])}, "
        f"{'helped' if (new[name] > old[name]) == table[name].higher_is_better else 'HURT'})"
        for name in new
        if name in old and old[name] != new[name]
    ]
    return ", ".join(changes) or "the code changed, but no metric did"
