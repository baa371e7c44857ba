"""Serves comparisons, experiments and reviews as text, which the pages copy to the clipboard or offer as downloads."""

from collections.abc import Callable, Sequence

import flask
import polars as pl

from ...reports.comparison import Comparison
from ...reports.measurements import KEY
from ...reports.render import render
from ...reports.reviews.answers import ReviewReport
from ...reports.reviews.commit_message import commit_message
from ...reports.reviews.markdown import summary
from ...service.privacy import withholding
from ...service.projects import Project
from ...service.reviews import follow_review, get_review
from ...service.timings import with_stored_timing
from ...service.values import side_name
from ...support.errors import InputError, UnreachableError, UserError
from ...support.text import printable, printable_lines
from .. import urls
from ..security.access import visitor_access
from .experiment import ExperimentView
from .review import chosen_answers
from .run_pair import RunPair
from .tasks import start_verifying

_TYPES = {"txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "json": "application/json"}


def _comparisons(project: Project, query: urls.Query) -> list[Comparison]:
    pair = RunPair.find(project, query)
    if pair.unmeasured:
        raise InputError(f"{side_name(pair.unmeasured[0])} was not measured.")
    start_verifying(pair)
    pairs = (each for each in pair.on_each_target().values() if not each.unmeasured)
    return [with_stored_timing(project, each.comparison, each.before, each.after) for each in pairs]


def _comparison_message(project: Project, query: urls.Query) -> str:
    return commit_message(_comparisons(project, query))


def changes_as_csv(comparisons: Sequence[Comparison]) -> str:
    """Returns CSV with a row for each program that is LOST, GAINED, affected or still miscompiled."""
    frames = []
    for comparison in comparisons:
        outcomes = {
            "LOST": comparison.lost,
            "GAINED": comparison.gained,
            "affected": comparison.affected,
            "miscompiled": comparison.miscompiled.filter(~pl.col("new")).select(*KEY, reason="error"),
        }
        is_unverified = pl.col("shader").is_in(comparison.unverified["shader"].to_list())
        note = pl.when(is_unverified).then(pl.lit("not verified yet")).alias("note")
        frames += [
            programs.select(*KEY, pl.lit(outcome).alias("outcome"), pl.exclude(*KEY, "label"), note)
            for outcome, programs in outcomes.items()
        ]
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    as_text = pl.col(pl.String).map_elements(printable, pl.String).str.replace(r"^\s*[=+@-]", "'${0}")
    return (
        pl.concat(frames, how="diagonal_relaxed").select(pl.exclude("note"), "note").with_columns(as_text).write_csv()
    )


def _experiment(project: Project, query: urls.Query, style: str) -> str:
    view = ExperimentView.find(project, query)
    if not view.is_final:
        raise InputError("The experiment is not finished.")
    return view.report(style)


def _review_report(project: Project, query: urls.Query) -> ReviewReport:
    _, report = follow_review(project, get_review(project, query.number("id") or 0), visitor_access(project))
    if report is None:
        raise InputError("The review is not finished.")
    return report


def _review_message(project: Project, query: urls.Query) -> str:
    answers = chosen_answers(_review_report(project, query), query)
    return answers.commit_message if answers else ""


_EXPORTS: dict[str, Callable[[Project, urls.Query], str]] = {
    "comparison.txt": _comparison_message,
    "comparison.md": lambda project, query: render(_comparisons(project, query), "markdown"),
    "comparison.json": lambda project, query: render(_comparisons(project, query), "json"),
    "comparison.csv": lambda project, query: changes_as_csv(_comparisons(project, query)),
    "experiment.md": lambda project, query: _experiment(project, query, "markdown"),
    "experiment.json": lambda project, query: _experiment(project, query, "json"),
    "review.md": lambda project, query: summary(_review_report(project, query)),
    "review.txt": _review_message,
}


def blueprint(project: Project) -> flask.Blueprint:
    exports = flask.Blueprint("exports", __name__)

    @exports.get(f"{urls.EXPORT}/<name>")
    def export(name: str) -> flask.Response:
        try:
            if name not in _EXPORTS:
                raise InputError("There is no such export.")
            with withholding(project):  # An export gets passed on, whoever asks for it.
                text = _EXPORTS[name](project, urls.Query(flask.request.query_string.decode(errors="replace")))
        except UserError as error:
            status = 503 if isinstance(error, UnreachableError) else 404
            return flask.Response(printable_lines(str(error)), status, mimetype="text/plain")
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return flask.Response(printable_lines(text), mimetype=_TYPES[name.rpartition(".")[2]], headers=headers)

    return exports
