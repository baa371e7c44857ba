"""Writes the answer to each of a reviewer's questions as Markdown. A question that does not arise gives no lines."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from ...support.text import printable_lines
from ..diffs.classes import BRANCH, COPY, PHI, SELECT
from ..diffs.cycles import signed
from ..diffs.explanation import ProgramKey
from ..diffs.passes import PassChange
from ..experiments.design import MAX_CANDIDATES
from ..metrics import HEADLINE_METRICS
from ..styles.markdown import and_more, code, escape, table
from ..wording import count_of, number, signed_percent, tail_of
from .answers import Answers, Changes, ProgramChange, Remark, TargetAnswers
from .first_passes import HEADINGS, counts_of, scope_of, total_change
from .sampling import LEADING_METRICS, is_surprising

_ROWS = 5
_REMARKS = 10
_PASSES = 8
_NAME_LENGTH = 100
_ALWAYS_COUNTED = {SELECT: "select", BRANCH: "if", COPY: "copy", PHI: "phi"}  # Each class, and its opcode in the IR.


def name_of(program: ProgramKey) -> str:
    return code(tail_of(program.name, _NAME_LENGTH))


def remarks_table(heading: str, remarks: Mapping[str, Sequence[Remark]]) -> Iterator[str]:
    """Yields a table of the first few remarks of each target."""
    rows = [
        (name_of(remark.program), escape(target), escape(remark.text))
        for target, own in remarks.items()
        for remark in own[:_REMARKS]
    ]
    if rows:
        yield from table(("Program", "Target", heading), rows, numeric=False)
        yield from and_more(sum(map(len, remarks.values())) - len(rows))


def fenced(lines: Sequence[str], language: str) -> list[str]:
    """Returns a code block, with a fence longer than any in the text so that the text cannot end it."""
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    return [f"{fence}{language}", *map(printable_lines, lines), fence, ""]


def leading_changes(changes: Changes) -> str:
    names = [name for name in LEADING_METRICS[::-1] if name in changes] or list(changes)[:2]
    return ", ".join(f"{name} {number(changes[name][0])} -> {number(changes[name][1])}" for name in names)


def _on(target: TargetAnswers, sentence: str) -> list[str]:
    return [f"**{escape(target.target)}:** {escape(sentence)}", ""]


def _first_passes(answers: Answers) -> Iterator[str]:
    for each in answers.targets:
        if not (found := each.first_passes).passes:
            continue
        yield from _on(each, scope_of(found))
        rows = (
            (code(first.name), *counts_of(first), escape(total_change(first)), name_of(first.programs[0]))
            for first in found.passes[:_PASSES]
        )
        yield from table(HEADINGS, rows, numeric=False)
        yield from and_more(len(found.passes) - _PASSES)
        if found.traced < found.changed:
            command = ["shaderdelta", "explain", each.before, each.after, "--target", each.target]
            yield from (f"{code(shlex.join(command))} traces them all.", "")
    for example in answers.ir_examples:
        where = f"{name_of(example.program)} on {escape(example.target)}, after {code(example.first_pass)}"
        yield from (f"{where}: {escape(example.summary)}.", "", *fenced(example.diff, "diff"))


def _pressure(answers: Answers) -> Iterator[str]:
    """Summarises register pressure. The programs themselves are listed under the verdict."""
    for each in answers.targets:
        if not each.changed and not each.pressure.setbacks:
            continue
        crossing = len({remark.program for remark in each.pressure.setbacks})
        sentence = "No program starts to spill, or loses a SIMD width or a wave."
        if crossing:
            sentence = f"{count_of(crossing, 'program')} started to spill, or lost a SIMD width or a wave."
        if metric := each.pressure.metric:
            sentence += (
                f" The count of {metric} rises in {each.totals[metric].hurt} and falls in {each.totals[metric].helped}."
            )
        elif not crossing:
            sentence = "Registers were not measured."
        yield from _on(each, sentence)


def _groups(answers: Answers) -> Iterator[str]:
    for each in answers.targets:
        if groups := each.grouping.groups:
            yield from _on(each, each.grouping.sentence)
            rows = (
                (escape(group.summary), str(len(group.programs)), str(group.families), name_of(group.programs[0]))
                for group in groups[:_ROWS]
            )
            yield from table(("Change", "Programs", "Distinct sources", "Such as"), rows, numeric=False)
            yield from and_more(len(groups) - _ROWS)


def _schedule(answers: Answers) -> Iterator[str]:
    for each in answers.targets:
        if not (programs := each.programs):
            continue
        among = count_of(len(programs), "changed program" if len(programs) == each.changed else "sampled program")
        sentence = f"Instructions were reordered in {sum(bool(program.moved) for program in programs)} of {among}."
        if surprises := sum(is_surprising(program.metrics) for program in programs):
            sentence += f" In {surprises}, cycles moved against the count of instructions, or without it."
        modes = Counter(" -> ".join(program.scheduler) for program in programs if program.scheduler)
        for change, count in modes.most_common(_ROWS):
            sentence += f" In {count}, the scheduler's mode changed: {change}."
        yield from _on(each, sentence)
        rows = (
            (
                name_of(program.program),
                *map(escape, (_metrics_and_mode(program), program.summary, _blocks(program))),
            )
            for program in programs[:_ROWS]
        )
        yield from table(("Program", "Metrics", "Instructions", "Estimated cycles by block"), rows, numeric=False)
        yield from and_more(len(programs) - _ROWS)


def _metrics_and_mode(program: ProgramChange) -> str:
    mode = f", scheduler {' -> '.join(program.scheduler)}" if program.scheduler else ""
    return leading_changes(program.metrics) + mode


def _blocks(program: ProgramChange) -> str:
    if program.stretches is None:
        return "not examined"
    return "; ".join(f"{stretch.name}: {stretch.why}" for stretch in program.stretches) or "no change"


def _targets(answers: Answers) -> Iterator[str]:
    found = answers.disagreements
    if len(answers.targets) < 2 or not any(each.changed for each in answers.targets):
        return
    for metric in found.metrics:
        totals = ((each.target, each.totals[metric]) for each in answers.targets if metric in each.totals)
        changes = ", ".join(f"{signed_percent(total.before, total.after)} on {target}" for target, total in totals)
        yield from (f"**The targets disagree on {escape(metric)}:** {escape(changes)}.", "")
    if not found.examples:
        yield from ("Every shader moves the same way on all targets.", "")
        return
    yield f"Shaders helped on one target and HURT on another: {found.opposed}. Changed on only some: {found.one_sided}."
    yield ""
    rows = (
        (
            "" if index else name_of(each.program),
            escape(f"{outcome.target}: {outcome.direction}"),
            escape(leading_changes(outcome.metrics)),
            escape(outcome.summary or ""),
            "<br>".join(map(_pass_change, _leading_passes(outcome.passes))),
        )
        for each in found.examples
        for index, outcome in enumerate(each.outcomes)
    )
    yield from table(("Shader", "Target", "Metrics, over all variants", "Instructions", "Passes"), rows, numeric=False)


def _leading_passes(passes: Sequence[PassChange]) -> list[PassChange]:
    """Returns the first two passes that all targets share, and the first two of the target's own."""
    return [*[each for each in passes if ":" not in each.name][:2], *[each for each in passes if ":" in each.name][:2]]


def _pass_change(change: PassChange) -> str:
    return f"{code(change.name)} {escape(f'{change.before} -> {change.after}')}"


def _ablation(answers: Answers) -> Iterator[str]:
    for each in answers.targets:
        if not (ablation := each.ablation) or not ablation.programs:
            continue
        parts = {
            code(f"{name}: {' -> '.join(answers.knobs[name])}") if name in answers.knobs else escape(name): changes
            for name, changes in ablation.parts.items()
        }
        parts |= {"their interaction": ablation.interaction, "**the whole**": ablation.whole}
        moved = [name for name in ablation.whole if any(changes[name] for changes in parts.values())]
        if not (metrics := [name for name in moved if name in HEADLINE_METRICS] or moved[:_ROWS]):
            yield from _on(each, "No part changes a total, alone or with the others.")
            continue
        yield from _on(each, f"Each alone, over the {count_of(ablation.programs, 'program')} that all of them compile.")
        rows = ((label, *(signed(changes[name]) for name in metrics)) for label, changes in parts.items())
        yield from table(("Change", *map(escape, metrics)), rows)


def _tied(answers: Answers) -> Iterator[str]:
    numbers = {name: values for name, values in answers.knobs.items() if all(map(str.isdecimal, values))}
    if 1 < len(numbers) <= _ROWS:
        values = sorted({value for pair in numbers.values() for value in pair}, key=int)
        is_grid = len(values) ** len(numbers) <= MAX_CANDIDATES
        axes = list(numbers) if is_grid else [",".join(numbers)]
        flags = [word for axis in axes for word in ("--vary", f"{axis}={','.join(values)}")]
        lead = "A grid shows the tied values beside the others" if is_grid else "A sweep shows them tied"
        yield from (f"{lead}: {code(shlex.join(['shaderdelta', 'experiment', *flags]))}", "")


def _mix(answers: Answers) -> Iterator[str]:
    mix = answers.mix
    columns = {
        f"{each.target}, {count_of(len(each.programs), 'program')}": each.classes
        for each in answers.targets
        if each.programs
    }
    if mix.examined:
        ir = {name: mix.opcodes.get(opcode, (0, 0)) for name, opcode in _ALWAYS_COUNTED.items()}
        columns = {f"IR, {count_of(mix.examined, 'shader')}": ir, **columns}
    if not columns:
        return
    moved = (name for counts in columns.values() for name, (old, new) in counts.items() if old != new)
    rows = (
        (escape(name), *(_counts(*counts[name]) if name in counts else "" for counts in columns.values()))
        for name in dict.fromkeys([*_ALWAYS_COUNTED, *moved])
        if any(name in counts for counts in columns.values())
    )
    yield from table(("In changed code", *map(escape, columns)), rows)
    yield from ("These count opcodes, so `branch` and `copy` take in more than the metrics of those names.", "")
    if mix.passes:
        passes = ((code(each.name), escape(str(each.before)), escape(str(each.after))) for each in mix.passes[:_PASSES])
        yield from table(("Pass", "Before", "After"), passes, numeric=False)
        yield from and_more(len(mix.passes) - _PASSES)
    if 0 < mix.examined < mix.changed:
        yield from (f"The IR and the passes were examined in only {mix.examined} of {mix.changed} changed shaders.", "")


def _counts(old: float, new: float) -> str:
    return number(old) if old == new else escape(f"{number(old)} -> {number(new)} ({signed(new - old)})")


QUESTIONS: dict[str, Callable[[Answers], Iterator[str]]] = {
    "Which pass makes the difference?": _first_passes,
    "Does it raise register pressure?": _pressure,
    "Are they all the same shader?": _groups,
    "Did the schedule change?": _schedule,
    "Do the targets agree?": _targets,
    "Which change gives the gain?": _ablation,
    "Should the thresholds be tied together?": _tied,
    "How does the mix of opcodes change?": _mix,
}
