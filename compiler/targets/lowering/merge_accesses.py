"""Merges the loads, and the stores, of neighbouring words within a block.

    %x = load %p offset=16
    %y = load %p offset=20      ->      %x, %y = load %p offset=16

Loads meet at the first of them and stores at the last, so nothing that could disturb them may lie in between.
"""

from collections.abc import Iterator, Sequence

from ...ir import Block, Builder, Instr, Type, Value, ops
from ...ir.memory import Access, has_side_effect, spaces_overlap
from ...ir.types import I32, READ_ONLY_SPACES
from ...runner import Context, Pass, module_pass
from .features import Features

_WORD = 4
_ACCESSES = (ops.LOAD, ops.STORE)
_Group = list[Instr]
"""Loads, or stores, through one pointer, in program order."""


def merge_accesses(features: Features) -> Pass:
    @module_pass(required=True)
    def merge_accesses(context: Context) -> None:
        """Merge the loads, and the stores, of neighbouring words."""
        for block in context.module.entry.body.blocks():
            for instr in block.instrs():
                if instr.op in _ACCESSES and len(_moved(instr)) > 1:
                    _separate(instr)
                    context.fired()
            for group in _groups(block):
                counts = features.access_words.get(group[0].args[0].type, ())
                for start, count, members in _windows(group, counts):
                    (_merge_loads if members[0].op is ops.LOAD else _merge_stores)(start, count, members)
                    context.fired()

    return merge_accesses


def _moved(access: Instr) -> list[Value]:
    return access.results or access.args[1:]


def _separate(access: Instr) -> None:
    """Takes apart an access of several items, so that they can be merged afresh in sizes that the target has."""
    builder, offset, loaded = Builder.at(access), access.attrs["offset"], []
    for value in _moved(access):
        args, types = ([access.args[0]], [value.type]) if access.results else ([access.args[0], value], [])
        loaded += builder.add(access.op, args, types, offset=offset, volatile=access.attrs["volatile"]).results
        offset += value.type.size
    access.replace_with(*loaded)


def _groups(block: Block) -> list[_Group]:
    groups: list[_Group] = []
    loads: dict[Type, dict[Value, _Group]] = {}
    stores: dict[Type, tuple[_Group, set[int]]] = {}
    for instr in block.instrs():
        op = instr.op
        if op.function is not None:
            continue
        if op not in _ACCESSES or instr.attrs["volatile"]:
            if op.effect is ops.Effect.READ or has_side_effect(instr):
                stores.clear()
                loads = {space: found for space, found in loads.items() if space in READ_ONLY_SPACES}
            continue
        pointer, offset = instr.args[0], instr.attrs["offset"]
        space, is_word = pointer.type, _moved(instr)[0].type.size == _WORD and offset % _WORD == 0
        group, written = stores.get(space, ([], set()))
        stores = {other: found for other, found in stores.items() if not spaces_overlap(space, other)}
        if op is ops.STORE:
            loads = {other: found for other, found in loads.items() if not spaces_overlap(space, other)}
        if not is_word:
            continue
        if op is ops.LOAD:
            group = loads.setdefault(space, {}).setdefault(pointer, [])
        else:
            if not group or group[0].args[0] is not pointer or offset in written:
                group, written = [], set()
            written.add(offset)
            stores[space] = group, written
        if not group:
            groups.append(group)
        group.append(instr)
    return [group for group in groups if len(group) > 1]


def _windows(group: _Group, counts: Sequence[int]) -> Iterator[tuple[int, int, _Group]]:
    """Covers the group from its lowest offset up with the widest accesses that pay: start, words and members."""
    position = {instr: index for index, instr in enumerate(group)}
    at: dict[int, _Group] = {}
    for instr in group:
        at.setdefault(instr.attrs["offset"], []).append(instr)
    pointer, is_load, last = group[0].args[0], group[0].op is ops.LOAD, max(at)
    for start in sorted(at):
        for count in sorted(counts, reverse=True) if start in at else ():
            offsets = range(start, start + count * _WORD, _WORD)
            used = [offset for offset in offsets if offset in at]
            if is_load:
                is_safe = offsets[-1] <= last or Access(pointer, start, count * _WORD).is_in_bounds
                tightest = min(size for size in counts if start + size * _WORD > used[-1]) == count
                pays = is_safe and tightest and len(used) * 2 > count
            else:
                pays = len(used) == count
            if pays:
                yield (
                    start,
                    count,
                    sorted((instr for offset in used for instr in at.pop(offset)), key=position.__getitem__),
                )
                break


def _merge_loads(start: int, count: int, loads: _Group) -> None:
    types = {load.attrs["offset"]: load.result.type for load in loads}
    builder = Builder.at(loads[0])
    offsets = range(start, start + count * _WORD, _WORD)
    merged = builder.add(ops.LOAD, loads[0].args, [types.get(offset, I32) for offset in offsets], offset=start)
    values = [builder.bitcast(merged.results[offsets.index(load.attrs["offset"])], load.result.type) for load in loads]
    for load, value in zip(loads, values, strict=True):
        load.replace_with(value)


def _merge_stores(start: int, count: int, stores: _Group) -> None:
    values = {store.attrs["offset"]: store.args[1] for store in stores}
    words = [values[start + index * _WORD] for index in range(count)]
    Builder.at(stores[-1]).add(ops.STORE, [stores[0].args[0], *words], offset=start)
    for store in stores:
        store.remove()
