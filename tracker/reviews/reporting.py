"""Finishes a review whose runs are measured: it checks them, traces a sample, and writes the report."""

import shlex
from collections.abc import Callable, Iterator, Sequence

from pydantic import TypeAdapter
from sqlalchemy import select

from ...reports.comparison import Comparison
from ...reports.diffs.explanation import Explanation
from ...reports.measurements import Measurements
from ...reports.reviews.ablation import MAX_KNOBS, ablate
from ...reports.reviews.answers import Ablation, Answers, PatchReport, ReviewReport
from ...reports.reviews.code import choose_examples, ir_examples, mix_of
from ...reports.reviews.commit_message import commit_message, left_out
from ...reports.reviews.findings import target_answers
from ...reports.reviews.sampling import (
    MAX_EXAMINED,
    changed_programs,
    programs_to_diff,
    shaders_to_examine,
    smallest_shaders,
)
from ...reports.reviews.targets import find_disagreements, with_reasons
from ...reports.reviews.verification import count_verdicts
from ...support.errors import InputError
from ...toolchains import toolchain_class
from ..checks import confirm_failures, verify_changes
from ..comparisons import compare_runs, directions_of
from ..explanations import explain_from_storage
from ..lookalikes import lookalike_groups
from ..privacy.public import PublicShaders, postable_build_log, withholding
from ..project import Tracker
from ..queue.orders import Recompile
from ..queue.tasks import Result, Steps, TaskRequest, find_undecided, get_tasks, result_of, set_basis
from ..runs import contents_of, get_runs, load_measurements, short_sha
from ..storage.blobs import value_hash
from ..storage.schema import Review, Role, RunState, Task, TaskKind
from ..traces import EVERYTHING, Traces, explain_traced
from .records import ReviewRuns, Span, build_problem

REPORT = TypeAdapter(ReviewReport)

_VERSION = 3  # Rises when a stored report may come out differently.


def review_request(tracker: Tracker, review: Review) -> TaskRequest:
    wanted = TaskRequest(TaskKind.REVIEW, review.key, review.runs, _basis(tracker, review))
    # A migration cannot read the settings, so it leaves open whether a stored report still keeps shaders private.
    if (task := find_undecided(tracker, wanted)) is not None:
        report, public = REPORT.validate_json(result_of(tracker, task)), PublicShaders(tracker)
        is_fit = not report.problem and all(map(public.of_run(review.runs[0]), _quoted_shaders(report)))
        set_basis(tracker, task, wanted.basis if is_fit or public.are_all else "")
    return wanted


def _quoted_shaders(report: ReviewReport) -> Iterator[str]:
    """Yields the shaders whose code or errors a report shows."""
    for answers in filter(None, [report.series, *(patch.answers for patch in report.patches)]):
        yield from (each.change.program.shader for each in answers.examples if each.diff)
        yield from (each.program.shader for target in answers.targets for each in target.failures)


def _basis(tracker: Tracker, review: Review) -> str:
    settings = (directions_of(tracker), tracker.settings.public, tracker.settings.verify == "never")
    return value_hash(_VERSION, [contents_of(run) for run in review.runs], *settings)


def review_steps(tracker: Tracker, task: Task) -> Steps:
    runs = ReviewRuns(_review_of(tracker, task))
    if runs.measured < 0:
        raise InputError(f"the base, {short_sha(runs.revisions[0].sha)}, cannot be measured: {runs.error_of(0)}")
    pairs = [pair for span in runs.spans for pair in runs.pairs(span)]
    yield confirm_failures(tracker, pairs)
    yield from verify_changes(tracker, pairs)
    with withholding(tracker, counts_code=True):  # The report is posted, so it is written from what outsiders may see.
        runs = ReviewRuns(review := _review_of(tracker, task))
        why_untraced = get_tasks(tracker, [task.id])[0].error
        spans = {span: _SpanReporter(tracker, runs, span, why_untraced) for span in runs.spans}
    yield (wanted for span in spans.values() for wanted in span.missing())
    with withholding(tracker, counts_code=True):
        report = _report(tracker, review, runs, {span: reporter.answers() for span, reporter in spans.items()})
    return Result(_basis(tracker, review), REPORT.dump_json(report))


def _review_of(tracker: Tracker, task: Task) -> Review:
    with tracker.database.read() as session:
        return session.scalars(select(Review).filter_by(project_id=task.project_id, key=task.key)).one()


def compare_span(tracker: Tracker, runs: ReviewRuns, span: Span) -> list[Comparison]:
    """Compares a span's runs on each target. A review is posted, so this withholds private shaders' text."""
    with withholding(tracker):
        pairs = [get_runs(tracker, [run.id for run in pair]) for pair in runs.pairs(span)]
        return [compare_runs(tracker, before, after, runs.outline.selection) for before, after in pairs]


def _report(tracker: Tracker, review: Review, runs: ReviewRuns, answers: dict[Span, Answers]) -> ReviewReport:
    outline, patches = runs.outline, []
    for index, patch in enumerate(outline.series.patches):
        problem = runs.problem_of(index)
        logs = (postable_build_log(tracker, run) for run in runs.of_revision(index + 1).values())
        if problem and (log := next(filter(None, logs), None)):
            problem = build_problem(log)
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
        tests = [PublicShaders(tracker).of_run(run) for run in self._pairs[0]]
        self._is_public: Callable[[str], bool] = lambda shader: all(test(shader) for test in tests)
        self._traces = self._choose_traces()
        # IR is large, so only the whole series gets examples of it, from the first target that changed.
        self._with_ir: list[tuple[Comparison, list[Traces]]] = []
        for comparison, pair, own in zip(self._comparisons, self._pairs, self._diffed, strict=True):
            if own and span == runs.spans[0]:
                shaders = smallest_shaders(each for each in own if self._is_public(each.program.shader))
                self._with_ir = [(comparison, [Traces(tracker, run, shaders, EVERYTHING) for run in pair])]
                break

    def _choose_traces(self) -> list[list[Traces]]:
        """Returns each target's traces of a sample. Where diffs come only from traces, it grows to all that get one."""
        shaders = shaders_to_examine([each.program.shader for each in self._disagreements.examples], self._diffed)
        # Some toolchains' runs keep no assembly, since it costs them another compile.
        lacks_assembly = any(each.assembly is None for own in self._diffed for each in own)
        emit = ["passes", "blocks", "trace", *["asm"] * lacks_assembly]

        def traces_of(some: Sequence[str]) -> list[list[Traces]]:
            return [[Traces(self._tracker, run, some, emit) for run in pair] for pair in self._pairs]

        sample = traces_of(shaders[:MAX_EXAMINED])
        gives_assembly = lacks_assembly and any(each.has_assembly for pair in sample for each in pair)
        return traces_of(shaders) if gives_assembly and len(shaders) > MAX_EXAMINED else sample

    def missing(self) -> Iterator[Recompile]:
        for pair in (*self._traces, *(traces for _, traces in self._with_ir)):
            for traces in pair:
                yield from traces.missing()

    def answers(self) -> Answers:
        tracker, comparisons, base = self._tracker, self._comparisons, self._pairs[0][0]
        lookalikes = lookalike_groups(tracker, base)
        notes: list[str] = []

        examined: list[Explanation] = []
        for comparison, traces in zip(comparisons, self._traces, strict=True):
            explanations, problems = explain_traced(tracker, comparison, traces, self._why_untraced)
            examined += explanations
            notes += (f"passes are missing: {problem}." for problem in problems)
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

        style = toolchain_class(tracker.settings.toolchain).report_style
        notes += left_out(comparisons, style)
        with_ir = (explain_traced(tracker, comparison, traces, None)[0] for comparison, traces in self._with_ir)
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
                [each for own in diffed for each in own], lookalikes, self._is_public, tracker.metric_table
            ),
            knobs=knobs.knobs,
            notes=list(dict.fromkeys(notes)),
            commit_message=self._scope() + commit_message(comparisons, style),
            ir_examples=ir_examples(each for own in with_ir for each in own if not each.is_same),
        )

    def _scope(self) -> str:
        """Returns the paragraph that opens the results of a series which could not be measured to its end."""
        measured, total = self._runs.measured, len(self._runs.outline.series.patches)
        if self._span != self._runs.spans[0] or measured == total:
            return ""
        return f"These results cover only {'patch 1' if measured == 1 else f'patches 1 to {measured}'} of {total}.\n\n"

    def _ablation(self, comparison: Comparison, knobs: Sequence[str]) -> Ablation | None:
        def measured(role: Role) -> Measurements | None:
            run = self._runs.roles.get(role, {}).get(comparison.target or "")
            return load_measurements(self._tracker, run) if run and run.state == RunState.DONE else None

        alone = {knob: side for knob in knobs if (side := measured(self._span.role("alone", knob)))}
        return ablate(comparison, measured(self._span.role("reverted")), alone) if alone else None
