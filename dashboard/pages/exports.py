"""Serves comparisons, experiments and reviews as text, which the pages copy to the clipboard or offer as downloads."""

from collections.abc import Callable, Sequence

import flask
import polars as pl

from ...reports.comparison import Comparison
from ...reports.experiments.render import render_lines
from ...reports.measurements import KEY
from ...reports.render import render
from ...reports.reviews.commit_message import commit_message
from ...reports.reviews.markdown import summary
from ...support.errors import InputError, UnreachableError, UserError
from ...support.text import printable, printable_lines
from ...tracker.project import Tracker
from ...tracker.runs import side_name
from .. import urls
from ..compiling import UsedUpError
from ..errands import NotYetError
from .experiment import ExperimentView
from .review import chosen_answers, finished_report
from .run_pair import RunPair

_TYPES = {"txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "json": "application/json"}


def _comparisons(tracker: Tracker, query: urls.Query) -> list[Comparison]:
    pair = RunPair.find(tracker, query)
    if pair.unmeasured:
        raise InputError(f"{side_name(pair.unmeasured[0])} was not measured.")
    return [each.comparison for each in pair.on_each_target().values() if not each.unmeasured]


def changes_as_csv(comparisons: Sequence[Comparison]) -> str:
    """Returns CSV with a row for each program that is LOST, GAINED or affected."""
    frames = [
        programs.select(*KEY, pl.lit(outcome).alias("outcome"), pl.exclude(*KEY, "label"))
        for comparison in comparisons
        for outcome, programs in (
            ("LOST", comparison.lost),
            ("GAINED", comparison.gained),
            ("affected", comparison.affected),
        )
    ]
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    as_text = pl.col(pl.String).map_elements(printable, pl.String).str.replace(r"^\s*[=+@-]", "'${0}")
    return pl.concat(frames, how="diagonal_relaxed").with_columns(as_text).write_csv()


def _experiment(tracker: Tracker, query: urls.Query, style: str) -> str:
    view = ExperimentView.find(tracker, query)
    if not view.is_done:
        raise InputError("The experiment is not finished.")
    lines = render_lines(view.experiment.name, side_name(view.runs[0]), view.analysis, style)
    return "".join(f"{line}\n" for line in lines)


def _review_message(tracker: Tracker, query: urls.Query) -> str:
    answers = chosen_answers(finished_report(tracker, query), query)
    return answers.commit_message if answers else ""


_EXPORTS: dict[str, Callable[[Tracker, urls.Query], str]] = {
    "comparison.txt": lambda tracker, query: commit_message(_comparisons(tracker, query), tracker.settings.toolchain),
    "comparison.md": lambda tracker, query: render(_comparisons(tracker, query), "markdown"),
    "comparison.json": lambda tracker, query: render(_comparisons(tracker, query), "json"),
    "comparison.csv": lambda tracker, query: changes_as_csv(_comparisons(tracker, query)),
    "experiment.md": lambda tracker, query: _experiment(tracker, query, "markdown"),
    "experiment.json": lambda tracker, query: _experiment(tracker, query, "json"),
    "review.md": lambda tracker, query: summary(finished_report(tracker, query)),
    "review.txt": _review_message,
}


def blueprint(tracker: Tracker) -> flask.Blueprint:
    exports = flask.Blueprint("exports", __name__)

    @exports.get(f"{urls.EXPORT}/<name>")
    def export(name: str) -> flask.Response:
        try:
            if name not in _EXPORTS:
                raise InputError("There is no such export.")
            text = _EXPORTS[name](tracker, urls.Query(flask.request.query_string.decode(errors="replace")))
        except UserError as error:
            status = 503 if isinstance(error, UnreachableError | NotYetError | UsedUpError) else 404
            return flask.Response(printable_lines(str(error)), status, mimetype="text/plain")
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return flask.Response(printable_lines(text), mimetype=_TYPES[name.rpartition(".")[2]], headers=headers)

    return exports
