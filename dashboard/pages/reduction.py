"""Draws one reduction: how far it is, and the smallest shader so far with both sides' assembly.

URL: /reduction?id=3
"""

import io
import zipfile

import flask
from dash import html
from dash.development.base_component import Component

from ...reports.diffs.diff import Diff
from ...reports.options import MAX_BUDGET, REDUCTION_BUDGET
from ...reports.reductions import Reduction
from ...service import reductions
from ...service.privacy import PrivateError
from ...service.projects import Project
from ...service.tasks import task_status
from ...service.values import RunState, Task
from ...support.errors import NotFoundError
from .. import urls
from ..components.layout import card, command_hint, log, notice, toolbar
from ..components.widgets import diff_listing, source_listing
from ..framework.actions import Action, Done, Fields, offer
from ..framework.sections import Content, Page
from .comparison import side_lines
from .run_pair import RunPair
from .tasks import unit_notice


def draw(project: Project, query: urls.Query) -> Content:
    task = reductions.get_reduction(project, query.number("id") or 0)
    (shader, _), pair = reductions.subject_of(task), RunPair.of(project, *task.runs)
    original = urls.link(urls.PROGRAM, before=pair.before.id, after=pair.after.id, shader=shader)
    buttons = [html.A("The original", href=original, className="button")]
    components = [toolbar(reductions.title_of(task)), html.Div([side_lines(pair), *buttons], className="subhead")]
    if task.state != RunState.DONE:
        components.append(unit_notice(task, task_status(project, task), f"{task.progress or 'It has not started'}."))
    try:
        found = reductions.best_so_far(project, task)
    except PrivateError as error:
        sign_in = html.A("Sign in", href=urls.link(urls.SIGN_IN), target="_self")
        return [*components, notice(str(error), sign_in)]
    return [*components, *_result(project, task, found)] if found else components


def _result(project: Project, task: Task, found: Reduction) -> list[Component]:
    best, is_done = found.best, task.state == RunState.DONE
    headline = html.B(f"{'' if is_done else 'So far: '}{found.headline}.")
    hint = command_hint("To see the difference, unpack the bug report and run", found.command())
    components = [notice(headline, f"{found.symptom_sentence} {found.cause.description}", hint, tone="verdict")]
    if not reductions.is_public(project, task):
        components.append(notice("The shader is private, and so is its reduction. Do not post it.", tone="bad"))
    if is_done and not found.is_minimal and found.seconds < MAX_BUDGET:
        reason = "The budget ran out, so it could perhaps be smaller."
        components.append(offer(reason, "Reduce it further", "reduce-further", reduction=str(task.id)))
    if best.after.error:
        components.append(card("Error", log(best.after.error)))
    address = urls.link(urls.REDUCTION_FILES, id=task.id)
    download = html.A("Download the bug report", href=address, download="", className="button")
    listing = source_listing(best.readable, best.file_name, 0.5) if best.readable else None
    components.append(card(best.file_name, listing, tools=download))
    if best.before.assembly and best.after.assembly:
        diff = Diff(best.before.assembly, best.after.assembly)
        components.append(card("Assembly", diff_listing(diff, "Assembly", whole=True), about="before and after"))
    return components


def _reduce_further(project: Project, fields: Fields) -> Done:
    task = reductions.get_reduction(project, next(iter(fields.ids("reduction")), 0))
    spent = found.seconds if (found := reductions.best_so_far(project, task)) else 0
    reductions.continue_reduction(project, task, min(round(spent) + REDUCTION_BUDGET, MAX_BUDGET))
    return Done()


def blueprint(project: Project) -> flask.Blueprint:
    """Serves the bug report. It is no export, since those never hold a private shader, whoever asks."""
    downloads = flask.Blueprint("reductions", __name__)

    @downloads.get(urls.REDUCTION_FILES)
    def download() -> flask.Response:
        try:
            task = reductions.get_reduction(project, flask.request.args.get("id", 0, type=int))
            if (found := reductions.best_so_far(project, task)) is None:
                raise NotFoundError("This reduction has no result yet.")
        except (NotFoundError, PrivateError) as error:
            return flask.Response(str(error), 403 if isinstance(error, PrivateError) else 404, mimetype="text/plain")
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in reductions.files_of(project, task, found).items():
                archive.writestr(name, content)
        headers = {
            "Content-Disposition": f'attachment; filename="reduction-{task.id}.zip"',
            "Cache-Control": "no-store",
        }
        return flask.Response(data.getvalue(), mimetype="application/zip", headers=headers)

    return downloads


PAGE = Page(urls.REDUCTION, urls.RUNS, {"reduction": draw}, actions={"reduce-further": Action(_reduce_further)})
