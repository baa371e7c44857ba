"""Derives the answers that come from reading the code: each program's change, the opcode mix, and examples."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from ..diffs.classes import class_of
from ..diffs.cycles import largest_first
from ..diffs.diff import Diff
from ..diffs.explanation import Details, Explanation
from ..diffs.passes import PassRecord, pass_changes, total_records
from ..metrics import MetricTable
from .answers import Changes, Example, IrExample, Mix, ProgramChange
from .sampling import by_interest, direction_of

_STRETCHES = 3
_EXAMPLES_EACH_WAY = 3
_EXAMPLE_LINES = 40
_EXAMPLE_WIDTH = 160


def program_changes(explanations: Iterable[Explanation], table: MetricTable) -> list[ProgramChange]:
    """Returns each program's change. Those whose cycles most need explaining come first."""
    changes = (_change(each, each.assembly, table) for each in explanations if each.assembly)
    return sorted(changes, key=lambda change: by_interest(change.metrics))


def _change(explanation: Explanation, diff: Diff, table: MetricTable) -> ProgramChange:
    return ProgramChange(
        explanation.program,
        direction_of(explanation.changes, table),
        explanation.changes,
        diff.summary,
        diff.added,
        diff.removed,
        diff.moved,
        largest_first(explanation.stretches)[:_STRETCHES] if explanation.stretches else None,
        explanation.first_pass,
        explanation.scheduler,
    )


def count_classes(explanations: Iterable[Explanation]) -> Changes:
    diffs = [each.assembly for each in explanations if each.assembly]
    before = Counter(class_of(line.opcode) for diff in diffs for line in diff.old if line.opcode)
    after = Counter(class_of(line.opcode) for diff in diffs for line in diff.new if line.opcode)
    return _side_by_side(before, after)


def mix_of(explanations: Iterable[Explanation], changed_shaders: int) -> Mix:
    """Counts IR opcodes and pass activity on both sides.

    An entry point counts once, since its variants and targets share their IR.
    """
    by_entry_point: dict[object, list[Explanation]] = {}
    for each in explanations:
        if each.before.details.opcodes and each.after.details.opcodes:
            by_entry_point.setdefault(each.program._replace(variant=None), []).append(each)
    old = [[each.before.details for each in alike] for alike in by_entry_point.values()]
    new = [[each.after.details for each in alike] for alike in by_entry_point.values()]
    before, after = (sum((Counter(alike[0].opcodes) for alike in side), Counter[str]()) for side in (old, new))
    passes = pass_changes(total_records(map(_records, old)), total_records(map(_records, new)))
    examined = {alike[0].program.shader for alike in by_entry_point.values()}
    return Mix(len(examined), changed_shaders, _side_by_side(before, after), passes)


def _records(targets: Iterable[Details]) -> dict[str, PassRecord]:
    return {name: record for details in targets for name, record in details.passes.items()}


def _side_by_side(before: Counter[str], after: Counter[str]) -> Changes:
    """Pairs the counts of both sides, with the largest change first."""
    names = sorted({*before, *after}, key=lambda name: (-abs(after[name] - before[name]), name))
    return {name: (before[name], after[name]) for name in names}


def choose_examples(
    explanations: Sequence[Explanation],
    lookalikes: Mapping[str, str],
    is_public: Callable[[str], bool],
    table: MetricTable,
) -> list[Example]:
    """Picks small diffs of HURT and of helped programs.

    None repeats a pattern, and none repeats a family of shaders while there are others.
    """
    examples = []
    for direction in ("HURT", "helped"):
        left = [
            (each, each.assembly)
            for each in explanations
            if each.assembly and each.assembly.size and direction_of(each.changes, table) == direction
        ]
        seen: set[str] = set()
        for _ in range(_EXAMPLES_EACH_WAY):
            if not left:
                break
            ranks = [
                (not is_public(shader := each.program.shader), lookalikes.get(shader, shader) in seen, diff.size)
                for each, diff in left
            ]
            chosen, diff = left[ranks.index(min(ranks))]
            shader = chosen.program.shader
            seen.add(lookalikes.get(shader, shader))
            left = [(each, other) for each, other in left if other.pattern != diff.pattern]
            lines = _shortened(diff) if is_public(shader) else None
            examples.append(Example(chosen.target, _change(chosen, diff, table), lines))
    return examples


def ir_examples(explanations: Iterable[Explanation]) -> list[IrExample]:
    """Returns the smallest IR diff for each pass at which these programs first differ."""
    diffs = [(each, each.ir) for each in explanations if each.first_pass and each.ir and each.ir.size]
    examples: dict[str, IrExample] = {}
    for each, diff in sorted(diffs, key=lambda pair: pair[1].size):
        name = each.first_pass or ""
        examples.setdefault(name, IrExample(each.target, each.program, name, diff.summary, _shortened(diff)))
    return list(examples.values())


def _shortened(diff: Diff) -> list[str]:
    lines = [line[:_EXAMPLE_WIDTH] for line in diff.unified(context=2)]
    left_out = len(lines) - _EXAMPLE_LINES
    return [*lines[:_EXAMPLE_LINES], f"@@ {left_out} more lines @@"] if left_out > 1 else lines
