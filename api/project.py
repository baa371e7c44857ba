"""Measures and compares the commits of a project, and runs its experiments and reviews."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..support.errors import InputError
from .arguments import StrPath, names_of
from .results import Comparison, Experiment, Measurements, Reduction, Regression, Review, Run

if TYPE_CHECKING:
    from ..service import projects


def open_project(folder: StrPath = ".") -> "Project":
    """Opens the project in this folder or the nearest above it. The database's and broker's variables apply."""
    from ..service import projects

    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder with shaderdelta.toml in or above it")
    return Project(projects.open_project(Path(folder).resolve()))


class Project:
    """A git repository with its toolchain, targets, corpus and stored runs. Use it in a `with` block, or close it."""

    def __init__(self, project: "projects.Project") -> None:
        self._project = project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def run(
        self,
        revisions: str = "HEAD",
        *,
        knobs: Mapping[str, bool | int | str] | None = None,
        targets: str | Iterable[str] = (),
        only: str | Iterable[str] = (),
        jobs: int | None = None,
    ) -> list[Run]:
        """Measures a commit or a range, as `shaderdelta run` does, and gives a run for each commit and target."""
        from ..service import runs

        project = self._project.with_jobs(jobs)
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in (knobs or {}).items()}
        started = runs.start_runs(project, revisions, knobs=texts, targets=names_of(targets), only=names_of(only))
        return [
            Run(run.id, run.commit.sha, run.target, str(run.state), run.error)
            for run in (step.run for step in runs.finish_runs(project, started))
        ]

    def measurements(self, run: Run | int) -> Measurements:
        """Gives the measurements of a run, or of the run with this id."""
        from ..service import runs

        stored = runs.get_run(self._project, run if isinstance(run, int) else run.id)
        return Measurements(runs.load_measurements(self._project, stored), self._project.metric_table)

    def compare(
        self,
        before: str,
        after: str,
        *,
        targets: str | Iterable[str] = (),
        only: str | Iterable[str] = (),
        jobs: int | None = None,
    ) -> list[Comparison]:
        """Gives a comparison for each target, as `shaderdelta compare` does. It waits while a side is measured."""
        from ..service.comparisons import compare

        found = compare(self._project.with_jobs(jobs), before, after, targets=names_of(targets), only=names_of(only))
        return list(map(Comparison, found))

    def compare_compile_time(
        self,
        before: str,
        after: str,
        *,
        targets: str | Iterable[str] = (),
        only: str | Iterable[str] = (),
        budget: float = 60,
    ) -> list[Comparison]:
        """Does what `compare` does, and gives each comparison its `compile_time`, in at most `budget` seconds."""
        from ..service.comparisons import compare

        found = compare(
            self._project, before, after, targets=names_of(targets), only=names_of(only), timing_budget=budget
        )
        return list(map(Comparison, found))

    def reduce(
        self,
        before: str,
        after: str,
        shader: str,
        keep: str,
        *,
        output: StrPath,
        targets: str | Iterable[str] = (),
        budget: float = 100,
    ) -> Reduction:
        """Shrinks a shader into a folder, as `shaderdelta reduce` does. `keep` is a metric, `lost` or `miscompiled`."""
        from ..service import reductions

        project, folder = self._project, Path(output)
        reductions.check_output_folder(folder)
        symptom = reductions.symptom_named(project, keep)
        task = reductions.reduce_between(project, before, after, shader, symptom, budget, targets=names_of(targets))
        found = reductions.finish_reduction(project, task)
        reductions.write_files(project, task, found, folder)
        file, is_public = folder / found.best.file_name, reductions.is_public(project, task)
        return Reduction(task.id, file, found.instructions, found.attempts, found.is_minimal, is_public)

    def experiment(
        self,
        *vary: str,
        revision: str = "HEAD",
        name: str | None = None,
        replace: bool = False,
        search: int | None = None,
        seed: int = 0,
        objective: str | None = None,
        constraints: str | Iterable[str] = ("lost", "spilling"),
        targets: str | Iterable[str] = (),
        only: str | Iterable[str] = (),
        jobs: int | None = None,
    ) -> Experiment:
        """Runs an experiment, with each of `vary` as for `shaderdelta experiment --vary`, and waits for it.

        With `search`, it tries only that many candidates. The same call resumes it, or gives the stored result.
        """
        from ..reports.experiments.design import Axis, Design
        from ..reports.experiments.render import render_lines
        from ..service.experiments import finish_experiment, start_experiment
        from ..service.values import side_name

        project = self._project.with_jobs(jobs)
        design = Design(tuple(map(Axis.parse, vary)), objective, tuple(names_of(constraints)), search, seed)
        stored = start_experiment(
            project,
            design,
            revision,
            name=name,
            targets=names_of(targets),
            only=names_of(only),
            replace=replace,
            may_wait=True,
        )
        analysis = finish_experiment(project, stored)
        chosen = analysis.recommendations[0].candidate
        report = json.loads("".join(render_lines(stored.name, side_name(stored.runs[0]), analysis, "json")))
        return Experiment(
            stored.name, None if chosen is None else design.knobs_at(analysis.design.points[chosen]), report
        )

    def review(
        self,
        *sources: StrPath,
        base: str | None = None,
        targets: str | Iterable[str] = (),
        only: str | Iterable[str] = (),
        jobs: int | None = None,
    ) -> Review:
        """Reviews a range, patch files or the uncommitted changes, as `shaderdelta review` does, and waits for it."""
        from ..reports.reviews.markdown import summary
        from ..service.reviews import finish_review, report_json, start_review

        project = self._project.with_jobs(jobs)
        stored = start_review(project, names_of(sources), base=base, targets=names_of(targets), only=names_of(only))
        report, comparisons = finish_review(project, stored)
        fields = json.loads(report_json(report))
        return Review(stored.id, report.problem, list(map(Comparison, comparisons)), summary(report), fields)

    def regressions(self, state: str | None = "open") -> list[Regression]:
        """Lists the regressions that are `open`, `accepted` or `fixed`, or all for None, latest first."""
        from ..service.regressions import current_regressions

        return [
            Regression(each.id, each.commit.sha, each.target, str(each.state), dict(each.causes), each.note)
            for each in current_regressions(self._project, state, None)
        ]

    def accept_regression(self, regression_id: int, note: str) -> None:
        """Accepts a regression, with a note that says why."""
        from ..service.regressions import accept_regression

        accept_regression(self._project, regression_id, note)

    def close(self) -> None:
        """Closes its connections to the database."""
        self._project.close()
