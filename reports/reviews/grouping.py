"""Groups changed programs by their diff, and counts the distinct shaders behind them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..diffs.cycles import signed
from ..diffs.explanation import Explanation, ProgramKey
from ..wording import count_of
from .answers import Group, Grouping


def group_programs(
    changed: Sequence[ProgramKey], explanations: Sequence[Explanation], lookalikes: Mapping[str, str]
) -> Grouping:
    """Groups programs by their diff or, without assembly, by their changes in metrics.

    `explanations` may be a sample of `changed`.
    """
    if not changed:
        return Grouping("No program changed.", [])
    alike: dict[object, list[Explanation]] = defaultdict(list)
    has_code = all(explanation.assembly for explanation in explanations)
    for each in explanations:
        alike[each.assembly.pattern if has_code and each.assembly else _metric_changes(each)].append(each)
    groups = [_group(members, lookalikes, has_code) for members in alike.values()]

    sentence = f"{count_of(len(changed), 'program')}, {count_of(len(groups), 'distinct change')}"
    if len(explanations) < len(changed):
        sentence += f" in a sample of {len(explanations)}"
    if not has_code:
        sentence += ", going by the metrics alone"
    shaders = {program.shader for program in changed}
    sentence += f". They come from {count_of(len(shaders), 'shader')}"
    if lookalikes and len(shaders) > 1:
        families = _families(shaders, lookalikes)
        if families == len(shaders):
            sentence += ", none near-identical to another"
        else:
            sentence += (
                ", all near-identical" if families == 1 else f", or {families} if near-identical ones count once"
            )
    return Grouping(f"{sentence}.", sorted(groups, key=lambda group: -len(group.programs)))


def _group(members: Sequence[Explanation], lookalikes: Mapping[str, str], has_code: bool) -> Group:
    first, shaders = members[0], {member.program.shader for member in members}
    summary = first.assembly.summary if has_code and first.assembly else _metric_changes(first)
    return Group(summary, [member.program for member in members], len(shaders), _families(shaders, lookalikes))


def _families(shaders: set[str], lookalikes: Mapping[str, str]) -> int:
    return len({lookalikes.get(shader, shader) for shader in shaders})


def _metric_changes(explanation: Explanation) -> str:
    changes = explanation.changes.items()
    return ", ".join(f"{signed(new - old)} {name}" for name, (old, new) in changes) or "other code at equal counts"
