"""Words what runs changed, and the regressions that they opened."""

from collections.abc import Sequence

from ..reports.wording import count_of
from ..service.values import BROKEN, Regression, RunState, Step, note_heading, short_sha, side_name
from ..support.text import printable
from .output import show


def print_steps(steps: Sequence[Step]) -> None:
    heading = None
    for step in steps:
        run = step.run
        subject = "uncommitted changes" if run.worktree and not run.patch_subject else printable(run.subject)
        if heading != (heading := f"{side_name(run)} {subject}"):
            show(heading)
        partial = f" (partial: {run.selection})" if run.selection else ""
        show(f"    run {run.id} on {run.target}{partial}: {_outcome(step)}".replace("\n", "\n        "))
        if run.warnings and run.warnings != (step.before and step.before.warnings):
            show(*(f"        warning: {line}" for line in run.warnings.splitlines()))
        if run.state == RunState.DONE and run.repeats > 1:
            steady = f"Deterministic: {run.repeats} compiles agreed."
            lines = f"NOT DETERMINISTIC: {run.nondeterministic}" if run.nondeterministic else steady
            show("\n".join(f"        {printable(line)}" for line in lines.splitlines()))


def _outcome(step: Step) -> str:
    run, summary = step.run, step.summary
    if run.state == RunState.PENDING:
        return "queued"
    if summary is None and run.state != RunState.DONE:
        return f"{run.state}: {run.error}"
    if summary is None:
        return "done"
    if step.before and not step.progress:
        return summary.verdict
    not_compiled = f", and {summary.not_compiled} did not" if summary.not_compiled else ""
    compiled = f"{count_of(summary.compiled, 'program')} compiled{not_compiled}."
    if other := step.incomparable:
        return f"{compiled}\nNot compared with {side_name(other)}: the compiler or the settings have changed since."
    return compiled


def describe_regression(regression: Regression) -> str:
    commit = f"{short_sha(regression.commit.sha)} {regression.commit.subject}"
    heading = f"Regression {regression.id} on {regression.target} is {regression.state}: {commit}"
    details = [f"{rule}: {cause}" for rule, cause in regression.causes.items()]
    if regression.suspects > 1:
        details.append(f"The cause is in one of the {regression.suspects} commits that end here.")
    # Each on one line, so that it can forge none.
    details += [": ".join(filter(None, (note_heading(note), " ".join(note.text.split())))) for note in regression.notes]
    if fix := regression.fixed_by:
        details.append(f"Fixed by {short_sha(fix.sha)} {fix.subject}")
    elif BROKEN not in regression.causes:
        details.append(f"See `shaderdelta compare run:{regression.before_id} run:{regression.after_id}`.")
    return "\n    ".join(map(printable, [heading, *details]))
