"""Shows how far a verification or a unit of work has got, with the buttons that cancel and retry it."""

from collections.abc import Callable
from contextlib import suppress

from dash import html
from dash.development.base_component import Component

from ...service import reductions, timings
from ...service.experiments import get_experiment
from ...service.projects import Project
from ...service.reviews import get_review
from ...service.tasks import Access, BusyError, NeedsBuildError, Status, Unit, cancel_unit, retry_unit
from ...service.values import Experiment, Review, RunState, Task
from .. import urls
from ..components.formatting import sentence, without_commands
from ..components.layout import badge, log, notice, progress_notice
from ..framework.actions import Action, Done, Fields, form, offer
from ..security.access import visitor_access
from .run_pair import RunPair

_BY_ID: dict[str, Callable[[Project, int], Unit]] = {
    "review": get_review,
    "reduction": reductions.get_reduction,
    "timing": timings.get_timing,
}
_TASK_PAGES = {"reduction": (reductions.title_of, urls.REDUCTION), "timing": (timings.title_of, urls.TIMING)}


def verification_notices(pair: RunPair) -> list[Component]:
    """Starts verifying the pair's changed programs on every target, and says where that is not done."""
    reason = "The changed programs are not verified, so a miscompile would look like a gain."
    fields = {"before": str(pair.before.id), "after": str(pair.after.id)}
    try:
        statuses = _verify(pair, visitor_access(pair.project))
    except NeedsBuildError:
        return [offer(f"{reason} The server has to build both compilers for that.", "Verify them", "verify", **fields)]
    except BusyError as error:
        return [notice(reason, str(error), tone="bad")]
    if percents := [status.percent for status in statuses if status.state == RunState.PENDING]:
        text = "Until that is done, a miscompiled program may look like a gain."
        return [progress_notice("Verifying the changed programs.", text, min(percents), 100)]
    if statuses:
        why = next((sentence(status.error) for status in statuses if status.error), "")
        return [offer(f"{reason} {why}", "Verify them", "verify", **fields)]
    return []


def start_verifying(pair: RunPair) -> None:
    """Starts what `verification_notices` does, for an export, whose notes say what is not verified."""
    with suppress(NeedsBuildError, BusyError):
        _verify(pair, visitor_access(pair.project))


def _verify(pair: RunPair, access: Access) -> list[Status]:
    return [status for each in pair.on_each_target().values() if (status := each.verify(access))]


def unit_notice(unit: Unit, status: Status, waiting: str) -> Component:
    """Shows the progress of a pending unit, or why it stopped."""
    if status.state == RunState.PENDING:
        text = [f"{waiting} ", html.A("See the queue.", href=urls.link(urls.QUEUE))]
        heading = "Working out the results again." if status.percent == 100 else f"{status.percent}% done."
        return progress_notice(heading, text, status.percent, 100, unit_button(unit, status))
    is_cancelled = status.state == RunState.CANCELLED
    outcome = (
        f"was cancelled at {status.percent}%. What it measured is kept" if is_cancelled else "could not be finished"
    )
    why = None if is_cancelled else log(without_commands(status.error or ""))
    words = html.Div([html.P(html.B(f"This {kind_of(unit)} {outcome}.")), why])
    tone = "calm" if is_cancelled else "bad"
    return html.Div([words, unit_button(unit, status)], className=f"notice offer {tone}", role="status")


def unit_button(unit: Unit, status: Status) -> Component:
    label = {RunState.PENDING: "Cancel", RunState.CANCELLED: "Resume"}.get(status.state, "Retry")
    action = "cancel-unit" if status.state == RunState.PENDING else "retry-unit"
    return form(
        action, html.Button(label), **{kind_of(unit): unit.name if isinstance(unit, Experiment) else str(unit.id)}
    )


def unit_link(unit: Unit) -> Component:
    if isinstance(unit, Task):
        title, path = _TASK_PAGES[unit.kind]
        return html.A(title(unit), href=urls.link(path, id=unit.id))
    if isinstance(unit, Review):
        return html.A(unit.title, href=urls.link(urls.REVIEW, id=unit.id))
    return html.A(unit.name, href=urls.link(urls.EXPERIMENT, name=unit.name))


def state_badge(status: Status) -> Component | None:
    is_fault = status.state in (RunState.FAILED, RunState.BROKEN)
    return None if status.state == RunState.DONE else badge(status.state, "hurt" if is_fault else "quiet")


def kind_of(unit: Unit) -> str:
    if isinstance(unit, Task):
        return str(unit.kind)
    return "review" if isinstance(unit, Review) else "experiment"


def _find_unit(project: Project, fields: Fields) -> Unit:
    for kind, get in _BY_ID.items():
        if ids := fields.ids(kind):
            return get(project, ids[0])
    name = fields.get("experiment")  # A name may have spaces at its ends, which `text` would drop.
    return get_experiment(project, name if isinstance(name, str) and name.isprintable() else "")


def _cancel_unit(project: Project, fields: Fields) -> Done:
    status = cancel_unit(project, unit := _find_unit(project, fields))
    return Done(f"Cancelled the {kind_of(unit)}." if status.state == RunState.CANCELLED else "It had already ended.")


def _retry_unit(project: Project, fields: Fields) -> Done:
    retry_unit(project, _find_unit(project, fields))
    return Done()


def _verify_pair(project: Project, fields: Fields) -> Done:
    query = urls.Query(f"before={fields.text('before')}&after={fields.text('after')}")
    _verify(RunPair.find(project, query), Access.REQUEST)
    return Done()


ACTIONS = {"cancel-unit": Action(_cancel_unit), "retry-unit": Action(_retry_unit), "verify": Action(_verify_pair)}
