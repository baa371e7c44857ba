"""Finishes a review whose runs are measured: it checks them, traces a sample, and writes the report."""

import shlex
from collections.abc import Callable, Sequence
from functools import cache

from pydantic import TypeAdapter
from sqlalchemy import select

from ...corpus import bundled_corpus, find_shaders
from ...reports.comparison import Comparison
from ...reports.diffs.explanation import Explanation
from ...reports.measurements import Measurements
from ...reports.reviews.ablation import MAX_KNOBS, ablate
from ...reports.reviews.answers import Ablation, Answers, PatchReport, ReviewReport
from ...reports.reviews.code import choose_examples, mix_of
from ...reports.reviews.commit_message import commit_message
from ...reports.reviews.findings import target_answers
from ...reports.reviews.sampling import changed_programs, programs_to_diff, shaders_to_examine
from ...reports.reviews.targets import find_disagreements, with_reasons
from ...reports.reviews.verification import count_verdicts
from ...support.errors import InputError
from ...toolchains import toolchain_class
from ..checks import confirm_failures, verify_changes
from ..comparisons import compare_runs, directions_of
from ..explanations import explain_from_storage
from ..lookalikes import lookalike_groups
from ..project import Tracker
from ..queue.tasks import Result, Steps, TaskRequest, find_undecided, result_of, set_basis
from ..runs import contents_of, load_measurements, short_sha
from ..shaders import load_listing, matches
from ..storage.blobs import value_hash
from ..storage.schema import Review, Role, Run, RunState, Task, TaskKind
from ..traces import NoTraceError, Traces, stored_programs
from .records import ReviewRuns, Span, build_problem

REPORT = TypeAdapter(ReviewReport)

_VERSION = 1  # Rises when a stored report may come out differently.


def review_request(tracker: Tracker, review: Review) -> TaskRequest:
    wanted = TaskRequest(TaskKind.REVIEW, review.key, review.runs, _basis(tracker, review))
    # A migration cannot read the settings, so it leaves open whether a stored report still keeps shaders private.
    if (task := find_undecided(tracker, wanted)) is not None:
        report, is_public = REPORT.validate_json(result_of(tracker, task)), public_shaders(tracker, review.runs[0])
        answers = filter(None, [report.series, *(patch.answers for patch in report.patches)])
        shown = {each.change.program.shader for own in answers for each in own.examples if each.diff}
        set_basis(tracker, task, wanted.basis if all(map(is_public, shown)) else "")
    return wanted


def _basis(tracker: Tracker, review: Review) -> str:
    settings = (directions_of(tracker), tracker.settings.public, tracker.settings.verify == "never")
    return value_hash(_VERSION, [contents_of(run) for run in review.runs], *settings)


def review_steps(tracker: Tracker, task: Task) -> Steps:
    with tracker.database.read() as session:
        review = session.scalars(select(Review).filter_by(project_id=task.project_id, key=task.key)).one()
    runs = ReviewRuns(review)
    if runs.measured < 0:
        raise InputError(f"the base, {short_sha(runs.revisions[0].sha)}, cannot be measured: {runs.error_of(0)}")
    pairs = [pair for span in runs.spans for pair in runs.pairs(span)]
    yield confirm_failures(tracker, pairs)
    yield from verify_changes(tracker, pairs)
    spans = {span: _SpanReporter(tracker, runs, span, task.error) for span in runs.spans}
    yield (wanted for span in spans.values() for traces in span.traces.values() for wanted in traces.missing())
    report = _report(review, runs, {span: reporter.answers() for span, reporter in spans.items()})
    return Result(_basis(tracker, review), REPORT.dump_json(report))


def compare_span(tracker: Tracker, runs: ReviewRuns, span: Span) -> list[Comparison]:
    return [compare_runs(tracker, before, after, runs.outline.selection) for before, after in runs.pairs(span)]


def public_shaders(tracker: Tracker, run: Run) -> Callable[[str], bool]:
    """Returns a test of whether a shader's code may be posted. A copy of a bundled shader is known by its content."""

    @cache
    def bundled() -> set[str]:
        hashes = {shader.content_hash for shader in find_shaders(["."], bundled_corpus())}
        listing = load_listing(tracker.database, run.corpus) if run.corpus else []
        return {shader.name for shader in listing if shader.content_hash in hashes}

    return lambda name: any(matches(name, glob) for glob in tracker.settings.public) or name in bundled()


def _report(review: Review, runs: ReviewRuns, answers: dict[Span, Answers]) -> ReviewReport:
    outline, patches = runs.outline, []
    for index, patch in enumerate(outline.series.patches):
        error = runs.error_of(index + 1) if index == runs.measured else None
        problem = build_problem(error) if error else patch.problem
        patches.append(PatchReport(patch.subject, patch.commit, problem, answers.get(Span(index, index + 1))))
    flags = [*(("--target", target) for target in outline.targets), *(("--only", glob) for glob in outline.globs)]
    words = ["shaderdelta", "review", *outline.series.arguments, *(word for flag in flags for word in flag)]
    return ReviewReport(
        id=review.id,
        title=review.title,
        base=short_sha(outline.series.base),
        command=shlex.join(words if outline.affected is None else [*words, "--affected"]),
        series=answers.get(Span(0, runs.measured)),
        patches=patches,
        notes=outline.series.notes,
    )


class _SpanReporter:
    """Answers the reviewer's questions for one patch, or for the whole series."""

    def __init__(self, tracker: Tracker, runs: ReviewRuns, span: Span, why_untraced: str | None) -> None:
        self._tracker, self._runs, self._span, self._why_untraced = tracker, runs, span, why_untraced
        self._pairs, self._comparisons = runs.pairs(span), compare_span(tracker, runs, span)
        self._disagreements = find_disagreements(self._comparisons)
        self._diffed = [explain_from_storage(tracker, each, programs_to_diff(each)) for each in self._comparisons]
        self._shaders = shaders_to_examine([each.program.shader for each in self._disagreements.examples], self._diffed)
        # Some toolchains' runs keep no assembly, since it costs them another compile.
        lacks_assembly = any(each.assembly is None for own in self._diffed for each in own)
        emit = ["passes", "blocks", *["asm"] * lacks_assembly]
        self.traces = {run.id: Traces(tracker, run, self._shaders, emit) for pair in self._pairs for run in pair}

    def answers(self) -> Answers:
        tracker, comparisons, base = self._tracker, self._comparisons, self._pairs[0][0]
        lookalikes = lookalike_groups(tracker, base)
        notes: list[str] = []

        examined = [
            explanation
            for comparison, pair in zip(comparisons, self._pairs, strict=True)
            for explanation in self._examine(comparison, pair, notes)
        ]
        better = {(each.program, each.target): each for each in examined}
        diffed = [[better.get((each.program, each.target), each) for each in own] for own in self._diffed]
        changed = {program.shader for comparison in comparisons for program in changed_programs(comparison)}
        if changed and not any(each.assembly for own in diffed for each in own):
            notes.append("there is no assembly, so there are no diffs.")

        knobs = self._runs.knob_changes(tracker, self._span)
        ablations = [self._ablation(comparison, list(knobs.knobs)) for comparison in comparisons]
        if knobs.parts > 1 and not all(ablations):
            many = len(knobs.knobs) > MAX_KNOBS
            why = f"more than {MAX_KNOBS} changed" if many else "the new compiler refuses an old value"
            notes.append(f"the knobs were not measured one by one, since {why}.")
        if len({self._runs.revisions[index] for index in self._span}) == 1 and not knobs.knobs:
            paths = " or ".join(tracker.settings.tracked_paths)
            notes.append(f"this changes nothing in {paths}, and the project reads nothing else from the repository.")

        is_public = public_shaders(tracker, base)
        return Answers(
            targets=[
                target_answers(comparison, (old.id, new.id), count_verdicts(comparison), ablation, own, lookalikes)
                for comparison, (old, new), ablation, own in zip(
                    comparisons, self._pairs, ablations, diffed, strict=True
                )
            ],
            disagreements=with_reasons(self._disagreements, examined),
            mix=mix_of(examined, len(changed)),
            examples=choose_examples(
                [each for own in diffed for each in own], lookalikes, is_public, tracker.metric_table
            ),
            knobs=knobs.knobs,
            notes=list(dict.fromkeys(notes)),
            commit_message=commit_message(comparisons, toolchain_class(tracker.settings.toolchain).report_style),
        )

    def _examine(self, comparison: Comparison, pair: tuple[Run, Run], notes: list[str]) -> list[Explanation]:
        """Explains each program of the sample that both sides compiled, with details if both were traced."""
        old, new = (
            stored_programs(self._tracker, side, self._shaders) for side in (comparison.before, comparison.after)
        )
        try:
            if self._shaders:
                old, new = (
                    self.traces[run.id].added_to(programs, self._why_untraced)
                    for run, programs in zip(pair, (old, new), strict=True)
                )
        except NoTraceError as error:
            notes.append(f"passes and cycles by block are not shown: {error}.")
        shared = (key for key in old if key in new and old[key].status == new[key].status == "ok")
        return [Explanation(key, pair[1].target, old[key], new[key]) for key in shared]

    def _ablation(self, comparison: Comparison, knobs: Sequence[str]) -> Ablation | None:
        def measured(role: Role) -> Measurements | None:
            run = self._runs.roles.get(role, {}).get(comparison.target or "")
            return load_measurements(self._tracker, run) if run and run.state == RunState.DONE else None

        alone = {knob: side for knob in knobs if (side := measured(self._span.role("alone", knob)))}
        return ablate(comparison, measured(self._span.role("reverted")), alone) if alone else None
