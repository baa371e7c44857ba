"""Gathers the evidence for a finished review, and keeps the report that comes of it."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from pydantic import TypeAdapter, ValidationError

from ...corpus import bundled_corpus, find_shaders
from ...reports.comparison import Comparison
from ...reports.diffs.explanation import Explanation
from ...reports.measurements import Measurements
from ...reports.reviews.ablation import MOST_KNOBS, ablate
from ...reports.reviews.answers import Ablation, Answers, PatchReport, ReviewReport, Verification
from ...reports.reviews.code import choose_examples, mix_of
from ...reports.reviews.commit_message import commit_message
from ...reports.reviews.findings import target_answers
from ...reports.reviews.sampling import changed_programs, programs_to_diff, shaders_to_examine
from ...reports.reviews.targets import find_disagreements, with_reasons
from ...reports.reviews.verification import apply_checks
from ...support.errors import InputError
from ..comparisons import contents_of, directions_of
from ..lookalikes import lookalike_groups
from ..project import Tracker
from ..runs import load_measurements, short_sha
from ..shaders import load_listing, matches
from ..storage import blobs
from ..storage.schema import Blob, Review, Run, RunState
from .explanations import explain_from_storage
from .inspection import Inspector, UnavailableError, stored_sides
from .stages import ReviewRuns, Step, build_problem, get_review

_VERSION = 1  # Rises when a stored report may come out differently.
_REPORT = TypeAdapter(ReviewReport)


def report_of(tracker: Tracker, review: Review) -> ReviewReport:
    """The first call compiles a sample of the changed shaders again, which takes seconds."""
    if report := stored_report(tracker, review):
        return report
    review = get_review(tracker, review.id)
    with Inspector(tracker) as inspector:
        report = _Reporter(tracker, review, inspector).report()
    with tracker.database.write() as session:
        blobs.put(session, Blob, {_report_key(tracker, review): report_json(report)})
    return report


def stored_report(tracker: Tracker, review: Review) -> ReviewReport | None:
    """Starts no compiler."""
    review = get_review(tracker, review.id)
    if review.finished_at is None:
        raise InputError(f"review {review.id} is still being measured")
    key = _report_key(tracker, review)
    with tracker.database.read() as session, suppress(KeyError, ValidationError):
        return _REPORT.validate_json(blobs.get(session, Blob, [key])[key])
    return None


def _report_key(tracker: Tracker, review: Review) -> str:
    contents = [(member.role, contents_of(member.run)) for member in review.members]
    return blobs.value_hash(
        "review", _VERSION, review.id, review.key, contents, directions_of(tracker), tracker.settings.public
    )


def report_json(report: ReviewReport) -> bytes:
    return _REPORT.dump_json(report)


def series_comparisons(tracker: Tracker, review: Review) -> list[Comparison]:
    """The whole series on each target, with what the checks found. Empty where no patch could be measured."""
    known = ReviewRuns(get_review(tracker, review.id))
    return [comparison for step in known.steps[:1] for comparison, _ in _checked(tracker, known, step)]


def _measured(tracker: Tracker, known: ReviewRuns, role: str, target: str) -> Measurements | None:
    run = known.roles.get(role, {}).get(target)
    return load_measurements(tracker, run) if run and run.state == RunState.DONE else None


def _checked(tracker: Tracker, known: ReviewRuns, step: Step) -> list[tuple[Comparison, Verification]]:
    return [
        apply_checks(comparison, *(_measured(tracker, known, step.role(kind), target) for kind in ("check", "recheck")))
        for target, comparison in zip(known.outline.targets, known.compare(tracker, step), strict=True)
    ]


def public_shaders(tracker: Tracker, run: Run) -> Callable[[str], bool]:
    """Says whether a shader's code may be posted. A copy of a bundled shader is known by its content."""

    @cache
    def bundled() -> set[str]:
        hashes = {shader.content_hash for shader in find_shaders(["."], bundled_corpus())}
        listing = load_listing(tracker.database, run.corpus) if run.corpus else []
        return {shader.name for shader in listing if shader.content_hash in hashes}

    return lambda name: any(matches(name, glob) for glob in tracker.settings.public) or name in bundled()


class _Reporter:
    def __init__(self, tracker: Tracker, review: Review, inspector: Inspector) -> None:
        self._tracker = tracker
        self._review = review
        self._inspector = inspector
        self._known = ReviewRuns(review)
        base = next(iter(self._known.of_revision(0).values()), None)
        self._lookalikes = lookalike_groups(tracker, base) if base else {}
        self._is_public = public_shaders(tracker, base) if base else lambda name: False

    def report(self) -> ReviewReport:
        known, outline = self._known, self._known.outline
        answers = {step: self._answers(step) for step in known.steps}
        patches = []
        for index, patch in enumerate(outline.series.patches):
            error = known.error_of(index + 1) if index == known.measured else None
            problem = build_problem(error) if error else patch.problem
            patches.append(PatchReport(patch.subject, patch.commit, problem, answers.get(Step(index, index + 1))))
        flags = [*(("--target", target) for target in outline.targets), *(("--only", glob) for glob in outline.globs)]
        words = ["shaderdelta", "review", *outline.series.arguments, *(word for flag in flags for word in flag)]
        return ReviewReport(
            id=self._review.id,
            title=self._review.title,
            base=short_sha(outline.series.base),
            command=shlex.join(words if outline.affected is None else [*words, "--affected"]),
            series=answers.get(Step(0, known.measured)),
            patches=patches,
            notes=outline.series.notes,
        )

    def _answers(self, step: Step) -> Answers:
        tracker, known = self._tracker, self._known
        checked = _checked(tracker, known, step)
        comparisons = [comparison for comparison, _ in checked]
        runs = [
            (known.of_revision(step.before)[name], known.of_revision(step.after)[name])
            for name in known.outline.targets
        ]
        notes: list[str] = []

        disagreements = find_disagreements(comparisons)
        diffed = [explain_from_storage(tracker, each, programs_to_diff(each)) for each in comparisons]
        shaders = shaders_to_examine([each.program.shader for each in disagreements.examples], diffed)
        examined = [
            explanation
            for comparison, pair in zip(comparisons, runs, strict=True)
            for explanation in self._examine(comparison, pair, shaders, notes)
        ]
        better = {(each.program, each.target): each for each in examined}
        diffed = [[better.get((each.program, each.target), each) for each in own] for own in diffed]
        changed = {program.shader for comparison in comparisons for program in changed_programs(comparison)}
        if changed and not any(each.assembly for own in diffed for each in own):
            notes.append("there is no assembly, so there are no diffs.")

        knobs = known.knob_changes(tracker, step)
        ablations = [self._ablation(step, comparison, list(knobs.knobs)) for comparison in comparisons]
        if knobs.parts > 1 and not all(ablations):
            many = len(knobs.knobs) > MOST_KNOBS
            why = f"more than {MOST_KNOBS} changed" if many else "the new compiler refuses an old value"
            notes.append(f"the knobs were not measured one by one, since {why}.")
        if known.revisions[step.before] == known.revisions[step.after]:
            paths = " or ".join(tracker.settings.tracked_paths)
            notes.append(f"this changes nothing in {paths}, and the project reads nothing else from the repository.")

        return Answers(
            targets=[
                target_answers(comparison, (old.id, new.id), verification, ablation, own, self._lookalikes)
                for (comparison, verification), (old, new), ablation, own in zip(
                    checked, runs, ablations, diffed, strict=True
                )
            ],
            disagreements=with_reasons(disagreements, examined),
            mix=mix_of(examined, len(changed)),
            examples=choose_examples(
                [each for own in diffed for each in own], self._lookalikes, self._is_public, tracker.metric_table
            ),
            knobs=knobs.knobs,
            notes=list(dict.fromkeys(notes)),
            commit_message=commit_message(comparisons, tracker.settings.toolchain),
        )

    def _examine(
        self, comparison: Comparison, runs: tuple[Run, Run], shaders: Sequence[str], notes: list[str]
    ) -> list[Explanation]:
        """Every program of these shaders that both sides compiled, with details if both compilers give them."""
        old, new = (stored_sides(self._tracker, side, shaders) for side in (comparison.before, comparison.after))
        # Some toolchains' runs keep no assembly, since it costs them another compile.
        lacks_assembly = any(side.status == "ok" and side.assembly is None for side in (*old.values(), *new.values()))
        emit = ["passes", "blocks", *["asm"] * lacks_assembly]
        try:
            if shaders:
                old, new = (
                    self._inspector.with_details(run, sides, shaders, emit)
                    for run, sides in zip(runs, (old, new), strict=True)
                )
        except UnavailableError as error:
            notes.append(f"passes and cycles by block are not shown: {error}.")
        shared = (key for key in old if key in new and old[key].status == new[key].status == "ok")
        return [Explanation(key, runs[1].target, old[key], new[key]) for key in shared]

    def _ablation(self, step: Step, comparison: Comparison, knobs: Sequence[str]) -> Ablation | None:
        tracker, known, target = self._tracker, self._known, comparison.target or ""
        alone = {knob: side for knob in knobs if (side := _measured(tracker, known, step.role("alone", knob), target))}
        return ablate(comparison, _measured(tracker, known, step.role("reverted"), target), alone) if alone else None
