"""Writes comparisons in any style."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from ..support.errors import unknown_name
from .apps import short_app_names
from .comparison import Comparison
from .compile_time import render as compile_time
from .measurements import Measurements, app_of, stage_label
from .options import STYLES, Options
from .stages import parse_label
from .styles import fossil, json_document, markdown, radeonsi, shader_db
from .styles.common import for_terminal

_TEXT_STYLES: dict[str, Callable[[Comparison, Options], Iterator[str]]] = {
    "shader-db": shader_db.lines,
    "radeonsi": radeonsi.lines,
    "fossil": fossil.lines,
    "markdown": markdown.lines,
}
_DEFAULT_STYLES = {"radeonsi": "radeonsi", "fossilize": "fossil"}


def usual_style(side: Measurements) -> str:
    """Returns the style of the script that reads such a log."""
    return _DEFAULT_STYLES.get(side.log_format or "", "shader-db")


def render(comparisons: Comparison | Sequence[Comparison], style: str, options: Options | None = None) -> str:
    """Returns the report for a comparison, or for one of each target."""
    return "".join(f"{line}\n" for line in render_lines(comparisons, style, options))


def render_lines(
    comparisons: Comparison | Sequence[Comparison], style: str, options: Options | None = None
) -> Iterator[str]:
    if style not in STYLES:
        raise unknown_name("style", style, STYLES)
    options = options or Options()
    chosen = select_programs([comparisons] if isinstance(comparisons, Comparison) else comparisons, options)
    chosen = _select_metrics(chosen, options)
    if style == "json":
        yield json.dumps(json_document.document(chosen, options), indent=1 if options.summary_only else None)
        return
    for index, comparison in enumerate(chosen):
        if len(chosen) > 1:
            target = comparison.target or "unknown target"
            heading = f"### {markdown.escape(target)}" if style == "markdown" else for_terminal(f"{target}:")
            yield from ["", heading, ""] if index else [heading, ""]
        yield from map(for_terminal, _TEXT_STYLES[style](comparison, options))
        if comparison.compile_time:
            timed = compile_time.markdown_lines if style == "markdown" else compile_time.text_lines
            yield from map(for_terminal, ["", *timed(comparison.compile_time)])


def render_extremes(comparisons: Sequence[Comparison], options: Options) -> Iterator[str]:
    """Yields only the lists of the before side's worst and best programs."""
    for comparison in _select_metrics(select_programs(comparisons, options), options):
        if len(comparisons) > 1:
            yield for_terminal(f"{comparison.target}:")
        yield from map(for_terminal, fossil.extremes(comparison, options))


def select_programs(comparisons: Sequence[Comparison], options: Options) -> list[Comparison]:
    """Returns the comparisons, narrowed to the stage and the apps that the options name."""
    sides = [side for comparison in comparisons for side in (comparison.before, comparison.after)]
    chosen = list(comparisons)
    if options.stage is not None:
        keep = _stage_selection(options.stage, sides)
        chosen = [comparison.narrowed(keep) for comparison in chosen]
    if options.apps:
        keep = _app_selection(options.apps, sides)
        chosen = [comparison.narrowed(keep) for comparison in chosen]
    return chosen


def _stage_selection(label: str, sides: Iterable[Measurements]) -> pl.Expr:
    """Returns the filter for `--stage`.

    A label selects exactly that stage and variant. A stage with no program of its own selects all its variants.
    """
    stages = pl.concat([side.frame.select("stage", "variant", "label").unique() for side in sides]).drop_nulls("stage")
    stage, variant = parse_label(label)
    # A label without a number, such as `closest hit`, also selects `closest hit #2`.
    unnumbered = pl.col("variant").str.replace(r" ?#[0-9]+$", "").replace("", None)
    for condition in (
        (pl.col("stage") == stage) & unnumbered.eq_missing(variant),
        pl.col("label") == label,
        (pl.col("stage") == stage) & pl.col("variant").eq_missing(variant),
        (pl.col("stage") == stage) & (variant is None),
    ):
        if matching := stages.filter(condition).select("stage", "variant").unique().rows():
            break
    else:
        raise unknown_name("stage", label, set(stages.select(stage_label(stages)).to_series()))
    wanted = [(pl.col("stage") == stage) & pl.col("variant").eq_missing(variant) for stage, variant in matching]
    # A failure without a stage may be that of any.
    return pl.any_horizontal(*wanted, pl.col("stage").is_null() & (pl.col("status") != "ok"))


def _app_selection(apps: Sequence[str], sides: Sequence[Measurements]) -> pl.Expr:
    names = short_app_names(*sides)
    for app in apps:
        if app not in names and app not in names.values():
            raise unknown_name("app", app, names.values())
    return app_of(pl.col("shader")).is_in([folder for folder, name in names.items() if {folder, name} & set(apps)])


def _select_metrics(comparisons: list[Comparison], options: Options) -> list[Comparison]:
    if not options.metrics:
        return comparisons
    available = [name for comparison in comparisons for name in comparison.common_metrics]
    if not available:
        return comparisons
    names = [comparisons[0].choose_metric(spelling, available) for spelling in options.metrics]
    return [
        comparison.narrowed(metrics=[name for name in dict.fromkeys(names) if name in comparison.common_metrics])
        for comparison in comparisons
    ]
