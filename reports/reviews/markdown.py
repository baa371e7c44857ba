"""Renders a review as one merge-request comment: the verdict and the failures, then the answers, collapsed."""

import shlex
from collections.abc import Iterable, Iterator

from ..compile_time.render import markdown_lines
from ..styles.markdown import code, escape, folded, table
from ..wording import count_of, number, signed_percent
from .answers import Answers, Example, ReviewReport, TargetAnswers, Total, Verification
from .questions import QUESTIONS, fenced, leading_changes, name_of, remarks_table

MAX_SUMMARY_LENGTH = 60_000  # GitHub takes 65,536 characters.

_MAX_LISTED_PATCHES = 40
_MAX_LINE_LENGTH = 200
_MAX_PROBLEM_LENGTH = 2000


def summary(report: ReviewReport) -> str:
    """Returns the comment. It leaves out the sections that do not fit, and says so."""
    parts = [_heading(report)]
    if series := report.series:
        parts += [_verdicts(series), _totals(series), *map(markdown_lines, report.compile_time), _patches(report)]
        parts += [folded(question, [answer]) for question, answer in sections(series)]
        parts.append(folded("For the commit message", fenced(series.commit_message.splitlines(), "text")))
    if len(report.patches) > 1:
        for index, patch in enumerate(report.patches, 1):
            if patch.answers and patch.answers != series and _changes_anything(patch.answers):
                parts.append(folded(f"Patch {index} alone", _patch(patch.subject, patch.answers)))
    ending = "\n".join(_reproduction(report))

    kept, room, left_out = [], MAX_SUMMARY_LENGTH - len(ending) - _MAX_LINE_LENGTH, 0
    for text in filter(None, map("\n".join, parts)):
        if len(text) < room:
            kept.append(text)
            room -= len(text) + 1
        else:
            left_out += 1
    if left_out:
        kept.append(f"To fit a comment, this leaves out {count_of(left_out, 'section')}. `--style json` has all.\n")
    return "\n".join([*kept, ending])


def sections(answers: Answers) -> list[tuple[str, str]]:
    """Returns each question that applies with its answer in Markdown, and then the examples."""
    found = [(question, "\n".join(answer(answers))) for question, answer in QUESTIONS.items()]
    for direction in ("HURT", "helped"):
        examples = (each for each in answers.examples if each.change.direction == direction)
        found.append((f"Examples: {direction}", "\n".join(line for each in examples for line in _example(each))))
    return [(title, text) for title, text in found if text]


def _heading(report: ReviewReport) -> Iterator[str]:
    yield from (f"## {escape(_cut(report.title))}", "")
    if report.problem:
        first, _, rest = report.problem.partition("\n")
        yield from (f"**{escape(first[:_MAX_PROBLEM_LENGTH])}**", "")
        if rest:
            yield from fenced(rest[-_MAX_PROBLEM_LENGTH:].splitlines(), "text")
        yield from ("What follows covers the patches before it." if report.series else "Nothing was measured.", "")
    yield from _notes(report.notes)


def _verdicts(answers: Answers) -> Iterator[str]:
    for each in answers.targets:
        yield f"- **{escape(each.target)}: {escape(each.verdict)}** {verification_sentence(each.verification)}".rstrip()
    yield ""
    yield from remarks_table("Failure", {each.target: each.failures for each in answers.targets})
    yield from remarks_table("Register pressure", {each.target: each.pressure.setbacks for each in answers.targets})
    yield from _notes([*(note for each in answers.targets for note in each.notes), *answers.notes])


def verification_sentence(verification: Verification) -> str:
    if not verification.changed:
        return ""
    changed = count_of(verification.changed, "changed program")
    if verification.unchecked == verification.changed:
        return f"The {changed} {'was' if verification.changed == 1 else 'were'} not verified."
    others = {
        "MISCOMPILED": verification.miscompiled,
        "miscompiled without this change too": verification.miscompiled_before,
        "inconclusive": verification.inconclusive,
        "not verified": verification.unchecked,
    }
    rest = "".join(f"; {count} {what}" for what, count in others.items() if count)
    return f"Verified {verification.matched} of {changed}{rest}."


def _totals(answers: Answers) -> Iterator[str]:
    targets = answers.targets
    changed = (name for each in targets for name, total in each.totals.items() if total.helped or total.hurt)
    rows = [
        (
            escape(name) + (" (**targets disagree**)" if name in answers.disagreements.metrics else ""),
            *(cell for each in targets for cell in _total_cells(each.totals.get(name))),
        )
        for name in dict.fromkeys(changed)
    ]
    if rows:
        headings = (cell for each in targets for cell in (escape(each.target), "Change", "Helped / HURT"))
        yield from table(("Metric", *headings), rows)


def _total_cells(total: Total | None) -> tuple[str, str, str]:
    if total is None:
        return "", "", ""
    change = escape(signed_percent(total.before, total.after))
    totals = escape(f"{number(total.before)} -> {number(total.after)}")
    return totals, f"**{change}**" if total.direction == "HURT" else change, f"{total.helped} / {total.hurt}"


def _patches(report: ReviewReport) -> Iterator[str]:
    if len(report.patches) < 2 or not report.series:
        return
    targets = [each.target for each in report.series.targets]
    rows = [
        (
            escape(f"{index}: {_cut(patch.subject)}"),
            *(map(_brief, patch.answers.targets) if patch.answers else ["not measured"] * len(targets)),
        )
        for index, patch in enumerate(report.patches, 1)
        if len(report.patches) <= _MAX_LISTED_PATCHES
        or patch.problem
        or (patch.answers and _changes_anything(patch.answers))
    ]
    yield from table(("Patch", *map(escape, targets)), rows, numeric=False)
    if unlisted := len(report.patches) - len(rows):
        yield from (f"The other {unlisted} change nothing, or were not measured.", "")


def _brief(target: TargetAnswers) -> str:
    return f"**{escape(target.verdict)}**" if target.failures else escape(target.verdict)


def _changes_anything(answers: Answers) -> bool:
    return any(each.verification.changed or each.failures or each.pressure.setbacks for each in answers.targets)


def _patch(subject: str, answers: Answers) -> Iterator[str]:
    yield from (f"### {escape(_cut(subject))}", "")
    yield from _verdicts(answers)
    yield from _totals(answers)
    for question, answer in sections(answers):
        if question in QUESTIONS:
            yield from folded(question, [answer])
    yield from folded("For the commit message", fenced(answers.commit_message.splitlines(), "text"))


def _example(example: Example) -> Iterator[str]:
    change = example.change
    what = escape(f"on {example.target}: {leading_changes(change.metrics)}. {change.summary}.")
    yield from (f"{name_of(change.program)} {what}", "")
    if example.diff is None:
        yield from ("Its code is not shown, since the shader is not marked `public`.", "")
    else:
        yield from fenced(example.diff, "diff")


def _reproduction(report: ReviewReport) -> Iterator[str]:
    commands = [report.command]
    if report.series:
        culprits = [(each, remark.program) for each in report.series.targets for remark in each.failures[:1]]
        culprits += [(each, program.program) for each in report.series.targets for program in each.programs[:1]]
        for target, program in culprits[:1]:
            shader, flag = program.shader, ["--target", target.target]
            rest = [*flag, "--", shader] if shader.startswith("-") else [shader, *flag]
            commands.append(shlex.join(["shaderdelta", "explain", target.before, target.after, *rest]))
    yield from (f"Review {report.id}, on top of {code(report.base)}. To reproduce it, and to look at one shader:", "")
    yield from fenced([command[:_MAX_PROBLEM_LENGTH] for command in commands], "sh")


def _notes(notes: Iterable[str]) -> list[str]:
    return [line for note in dict.fromkeys(notes) for line in (f"Note: {escape(note)}", "")]


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_LINE_LENGTH else f"{text[:_MAX_LINE_LENGTH]}..."
