"""Decides which line of one listing became which line of another.

Lines are paired by what they compute before they are paired by where they stand. So an instruction that the scheduler
moved is still the same instruction, and one that reads another value is not.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from .listing import Line

Pairs = dict[int, int]

# SequenceMatcher is quadratic at best, so it gets only stretches whose lengths multiply to less than this.
_MAX_SEARCH_SIZE = 40_000


def pair_lines(old: Sequence[Line], new: Sequence[Line]) -> Pairs:
    """Maps each line of `old` that survives to its index in `new`."""
    numbers: dict[Hashable, int] = {}
    pairs: Pairs = {}
    for keys in ([_values(lines, numbers) for lines in (old, new)], [_contexts(lines) for lines in (old, new)]):
        pairs.update(_equally_often(keys[0], keys[1], *_unpaired_instructions(old, new, pairs)))
    certain = dict(pairs)

    old_shapes, new_shapes = [line.shape for line in old], [line.shape for line in new]
    taken = set(pairs.values())
    anchors = [(-1, -1), *in_order(pairs).items(), (len(old), len(new))]
    for (old_start, new_start), (old_stop, new_stop) in pairwise(anchors):
        left = [index for index in range(old_start + 1, old_stop) if index not in pairs]
        right = [index for index in range(new_start + 1, new_stop) if index not in taken]
        pairs.update(_in_sequence(old_shapes, new_shapes, left, right))
    pairs.update(_in_turn(old_shapes, new_shapes, *_unpaired_instructions(old, new, pairs)))
    sure = set(certain.values())
    return {before: after for before, after in pairs.items() if not _is_rewired(old[before], new[after], certain, sure)}


def in_order(pairs: Pairs) -> Pairs:
    """Returns the most pairs that keep their order on both sides: a longest increasing subsequence."""
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for _, after in sorted(pairs.items()):
        length = bisect_left(ends, after)
        previous[after] = ends[length - 1] if length else None
        ends[length : length + 1] = [after]
    kept = set()
    last = ends[-1] if ends else None
    while last is not None:
        kept.add(last)
        last = previous[last]
    return {before: after for before, after in sorted(pairs.items()) if after in kept}


def _values(lines: Sequence[Line], numbers: dict[Hashable, int]) -> list[Hashable]:
    """Returns a value number for each line. Lines that do the same to equal values get the same number."""
    values: list[Hashable] = []
    for line in lines:
        key = (line.shape, *(values[source] if isinstance(source, int) else source for source in line.sources))
        values.append(numbers.setdefault(key, len(numbers)))
    return values


def _contexts(lines: Sequence[Line]) -> list[Hashable]:
    """Returns a key for each line, from its shape and its sources' shapes.

    It looks only one step back, so that one change does not make all that follows it new.
    """
    return [
        (line.shape, *(lines[source].shape if isinstance(source, int) else source for source in line.sources))
        for line in lines
    ]


def _unpaired_instructions(old: Sequence[Line], new: Sequence[Line], pairs: Pairs) -> tuple[list[int], list[int]]:
    """Returns each side's unpaired instructions that have a register.

    Others, such as a wait, can be told apart only by position.
    """
    left, right = (
        [index for index, line in enumerate(lines) if line.opcode and "#" in line.shape and index not in taken]
        for lines, taken in ((old, set(pairs)), (new, set(pairs.values())))
    )
    return left, right


def _by_key(keys: Sequence[Hashable], indices: Iterable[int]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for index in indices:
        groups[keys[index]].append(index)
    return groups


def _equally_often(
    old: Sequence[Hashable], new: Sequence[Hashable], left: list[int], right: list[int]
) -> Iterator[tuple[int, int]]:
    candidates = _by_key(new, right)
    for key, indices in _by_key(old, left).items():
        if len(indices) == len(candidates[key]):
            yield from zip(indices, candidates[key], strict=True)


def _in_turn(old: Sequence[str], new: Sequence[str], left: list[int], right: list[int]) -> Iterator[tuple[int, int]]:
    candidates = _by_key(new, right)
    for key, indices in _by_key(old, left).items():
        yield from zip(indices, candidates[key], strict=False)


def _in_sequence(
    old: Sequence[str], new: Sequence[str], left: list[int], right: list[int]
) -> Iterator[tuple[int, int]]:
    if len(left) * len(right) > _MAX_SEARCH_SIZE:
        yield from in_order(dict(_in_turn(old, new, left, right))).items()
    elif left and right:
        matcher = SequenceMatcher(None, [old[index] for index in left], [new[index] for index in right], autojunk=False)
        for first, second, size in matcher.get_matching_blocks():
            yield from zip(left[first : first + size], right[second : second + size], strict=True)


def _is_rewired(old: Line, new: Line, certain: Pairs, sure: set[int]) -> bool:
    """Returns whether a line now reads another value of both sides, as a select with swapped arms does."""
    for before, after in zip(old.reaching_defs, new.reaching_defs, strict=False):
        is_known = all(isinstance(each, str) or each in certain for each in before[-2:]) and all(
            isinstance(each, str) or each in sure for each in after[-2:]
        )
        if is_known and {certain.get(each) if isinstance(each, int) else each for each in before}.isdisjoint(after):
            return True
    return False
