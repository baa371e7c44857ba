"""Merges the loads, and the stores, of neighbouring bytes and words within a block.

    %x = load %p offset=16
    %y = load %p offset=20      ->      %x, %y = load %p offset=16

Loads meet at the first of them and stores at the last, so nothing that could disturb them may lie in between.
Bytes and halves first become words, where their alignment allows, with shifts to take them apart or put them together.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

from ...ir import Block, Builder, Instr, Type, Value, ops
from ...ir.memory import Access, has_side_effect, is_read_only, spaces_overlap
from ...ir.types import I32, int_type
from ...runner import Context, Pass, module_pass
from .addresses import alignment_of_pointer
from .code import Code
from .features import Features

_WORD = 4
_ACCESSES = (ops.LOAD, ops.STORE)
_Group = list[Instr]
"""Loads, or stores, through one pointer, in program order."""


def merge_accesses(features: Features) -> Pass:
    @module_pass(required=True)
    def merge_accesses(context: Context) -> None:
        """Merge the loads, and the stores, of neighbouring bytes and words."""
        for block in context.module.entry.body.blocks():
            for instr in block.instrs():
                if instr.op in _ACCESSES and len(_moved(instr)) > 1:
                    _separate(instr)
                    context.fired()
            for size in features.merges_small_into:
                for group in _groups(block, range(1, size)):
                    context.fired(_merge_small(group, size, features))
            for group in _groups(block, [_WORD]):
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


@dataclass
class _Open:
    """A group that may still grow."""

    members: _Group = field(default_factory=list)
    written: set[int] = field(default_factory=set)
    """The offsets of the bytes that were stored through its pointer since it began."""


def _groups(block: Block, sizes: Container[int]) -> list[_Group]:
    """Returns the groups of accesses that move one item of one of these sizes, and that could all happen at once."""
    groups: list[_Group] = []
    invariant: dict[Value, _Open] = {}
    loads: dict[Type, dict[Value, _Open]] = {}
    stores: dict[Type, dict[Value, _Open]] = {}
    for instr in block.instrs():
        op = instr.op
        if op.function is not None:
            continue
        if op not in _ACCESSES or instr.attrs["volatile"]:
            if op.effect is ops.Effect.READ or has_side_effect(instr):
                loads, stores = {}, {}
            continue
        pointer, offset, size = Access.of(instr)
        space, touched, candidates = pointer.type, range(offset, offset + size), invariant
        if op is ops.STORE or not is_read_only(pointer):
            _close_aliases(stores, pointer)
            candidates = (loads if op is ops.LOAD else stores).setdefault(space, {})
            for each in (stores.get(space, {}), candidates):
                if pointer in each and not each[pointer].written.isdisjoint(touched):
                    del each[pointer]
        if len(_moved(instr)) == 1 and size in sizes and offset % size == 0:
            members = candidates.setdefault(pointer, _Open()).members
            if not members:
                groups.append(members)
            members.append(instr)
        if op is ops.STORE:
            _close_aliases(loads, pointer)
            for each in (loads.get(space, {}), candidates):
                if pointer in each:
                    each[pointer].written.update(touched)
    return [group for group in groups if len(group) > 1]


def _close_aliases(groups: dict[Type, dict[Value, _Open]], pointer: Value) -> None:
    """Ends the groups whose pointers are others than this one, but may lead to the same memory."""
    for space, found in groups.items():
        if spaces_overlap(pointer.type, space):
            groups[space] = {pointer: found[pointer]} if pointer in found else {}


def _merge_small(group: _Group, size: int, features: Features) -> int:
    """Merges the accesses that fill `size` aligned bytes into one, and returns how many times."""
    pointer = group[0].args[0]
    if features.aligns_accesses and alignment_of_pointer(pointer) < size:
        return 0
    windows: dict[int, _Group] = {}
    for instr in group:
        windows.setdefault(instr.attrs["offset"] // size * size, []).append(instr)
    count = 0
    for start, members in windows.items():
        if len({byte for _, at, width in map(Access.of, members) for byte in range(at, at + width)}) == size:
            (_load_whole if group[0].op is ops.LOAD else _store_whole)(start, int_type(8 * size), members)
            count += 1
    return count


def _load_whole(start: int, type: Type, loads: _Group) -> None:
    word = (code := Code.at(loads[0])).resize(code.load(type, loads[0].args[0], start), I32)
    for load in loads:
        code, part, shift = Code.at(load), load.result.type, 8 * (load.attrs["offset"] - start)
        if shift and shift + part.bits < I32.bits:
            shifted = code(ops.UBFE, word, shift, part.bits)
        else:
            shifted = code(ops.LSHR, word, shift) if shift else word
        load.replace_with(code.cast(code(ops.TRUNC, shifted, type=int_type(part.bits)), part))


def _store_whole(start: int, type: Type, stores: _Group) -> None:
    code, word = Code.at(stores[-1]), None
    for store in sorted(stores, key=lambda store: store.attrs["offset"]):
        value, shift = store.args[1], 8 * (store.attrs["offset"] - start)
        part = code.resize(code.cast(value, int_type(value.type.bits)), I32)
        word = part if word is None else code(ops.OR, word, code(ops.SHL, part, shift))
    assert word is not None
    code.store(stores[0].args[0], word if type is I32 else code(ops.TRUNC, word, type=type), start)
    for store in stores:
        store.remove()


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
