"""Draws one shader: its programs in one run, a chart and a list of its history up to that run, and its source.

URL: /shader?shader=water/foam.frag&after=4&metric=cycles. Without `after` it shows the latest run.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from ...reports.measurements import describe
from ...service.history import shader_history
from ...service.projects import Project
from ...service.runs import load_measurements
from ...service.values import Run, ShaderStep, short_sha
from ...support.errors import NotFoundError
from .. import urls
from ..components import charts
from ..components.formatting import headline_first, metric_label, number
from ..components.layout import Cell, card, footnote, log, toolbar
from ..components.tables import part_of, table
from ..framework.sections import Content, Page
from .comparison import side_lines
from .one_run import shown_run, target_tabs
from .run_pair import RunPair
from .shader_sections import history_card, source_card

_PROGRAMS_PER_CHART = 6
_MAX_TICKS = 8

Values = dict[str, Mapping[str, float] | None]  # By program name. None where it did not compile.


def draw(project: Project, query: urls.Query) -> Content:
    run, shader = shown_run(project, query), query.get("shader", "")
    pair, steps = RunPair.of(project, run, run), shader_history(project, shader, run.target, run.commit)
    programs = _programs(project, run, shader, query)
    if programs is None and not steps:
        raise NotFoundError(f"Run {run.id} has no shader “{shader}”.")
    parts = (
        toolbar(shader, target_tabs(project, run, urls.SHADER, query)),
        side_lines(pair),
        programs or card("Programs", about="This run does not have the shader."),
        _chart_card(steps, shader, query),
        history_card(project, steps, run, urls.SHADER, query),
        source_card(pair, shader, urls.SHADER, query),
    )
    return [part for part in parts if part is not None]


def _programs(project: Project, run: Run, shader: str, query: urls.Query) -> Component | None:
    side = load_measurements(project, run)
    if (programs := side.frame.filter(shader=shader)).is_empty():
        return None
    metrics = headline_first(name for name in side.metrics if programs[name].count())
    part = part_of(programs.height, urls.SHADER, query, "programs")

    def cells(name: str, program: dict[str, Any]) -> list[Cell]:
        link = html.A(_short(name, shader), href=urls.program(run.id, run.id, program))
        if program["status"] == "ok":
            return [link, *("" if program[metric] is None else number(program[metric]) for metric in metrics)]
        problem = log(": ".join(filter(None, (program["status"], program["error"]))))
        return [link, html.Td(problem, colSpan=max(1, len(metrics)), className="remark")]

    listed = programs[part.rows]
    listing = table(["Program", *(metrics or [""])], map(cells, describe(listed), listed.iter_rows(named=True)))
    return card("Programs", listing, part.pager)


def _short(program: str, shader: str) -> str:
    return program.removeprefix(shader).strip() or "all"


def _values_at(steps: Sequence[ShaderStep]) -> list[Values]:
    """Returns every program's metrics after each step, which itself holds only those that it changed."""
    values: list[Values] = []
    for step in steps:
        kept = values[-1] if values and step.event == "changed" else {}
        values.append(kept | {program.name: program.after for program in step.programs})
    return values


def _chart_card(steps: Sequence[ShaderStep], shader: str, query: urls.Query) -> Component | None:
    values = _values_at(steps)
    compiled = [(name, metrics) for each in values for name, metrics in each.items() if metrics]
    if len(steps) < 2 or not compiled:
        return None
    metrics = headline_first(dict.fromkeys(metric for _, own in compiled for metric in own))
    metric = query["metric"] if query.get("metric") in metrics else metrics[0]
    names = list(dict.fromkeys(name for name, _ in compiled))
    part = part_of(len(names), urls.SHADER, query, "chart", size=_PROGRAMS_PER_CHART)
    lines = [
        _line(steps, [(each.get(name) or {}).get(metric) for each in values], _short(name, shader), place, shader)
        for place, name in enumerate(names[part.rows])
    ]
    ticks = list(range(len(steps) - 1, -1, -(1 + len(steps) // _MAX_TICKS)))
    hashes = [steps[index].run.commit.sha[:7] for index in ticks]
    chart = charts.chart(
        f"{metric} at each commit that changed this shader. The list below has the same commits.",
        lines,
        230,
        xaxis=charts.axis(type="linear", tickvals=ticks, ticktext=hashes, range=[-0.5, len(steps) - 0.5]),
        yaxis=charts.axis(tickformat=",~f"),
        margin={"t": 24, "b": 26},
        showlegend=True,
    )
    links = [html.A(name, href=query.link(urls.SHADER, metric=name)) for name in metrics if name != metric]
    others = footnote(html.Span(["Chart:", *links], className="links")) if links else None
    about = "at each commit that changed this shader. A line has a gap where its program is absent or fails."
    return card(metric_label(metric), chart, part.pager, others, about=about)


def _line(
    steps: Sequence[ShaderStep], heights: Sequence[float | None], name: str, place: int, shader: str
) -> charts.Trace:
    colour, _, symbol = charts.LINES[place % len(charts.LINES)]
    _, dash, _ = charts.LINES[(place + place // len(charts.LINES)) % len(charts.LINES)]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": charts.label(name),
        "y": heights,
        "line": {"color": colour, "dash": dash, "width": 1.5, "shape": "hv"},
        "marker": {"symbol": symbol, "size": 8},
        "text": [_hover(step) for step in steps],
        "hoverinfo": "text+y",
        "customdata": [
            urls.link(urls.PROGRAM, before=(step.before or step.run).id, after=step.run.id, shader=shader)
            for step in steps
        ],
    }


def _hover(step: ShaderStep) -> str:
    event = {"changed": "", "first": ", first measured"}.get(step.event, f", the shader was {step.event}")
    return f"<b>{charts.label(step.run.commit.subject)}</b><br>{short_sha(step.run.commit.sha)}{event}"


PAGE = Page(urls.SHADER, urls.CORPUS, {"shader": draw}, has_charts=True)
