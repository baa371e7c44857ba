"""Selects the messages that reach memory, images and the fixed-function units."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ... import ir
from ...ir import ops
from ...ir.memory import has_side_effect
from ...ir.types import BOOL, BUFFER, I32, PRIVATE, SHARED, UNIFORM
from ..lowering import address_of
from ..machine import Constant, Operand, Reg, Undefined
from . import isa
from .emitter import Condition, Emitter, Read, immediate, plain
from .isa import UD, Action, Argument, D, Instruction, Message, Port, Q, Source, lane_words
from .payload import THREAD_HEADER, constant_place
from .select_alu import joined

_CACHE_LINE = 64
_CHANNELS = 4
_HEADER_FIELDS = 2
"""The word of a header that holds an offset."""
_TEXEL_OFFSET_SHIFTS = (8, 4, 0)
_GATHER_COMPONENT_SHIFT = 16
_MAX_SIMD16_PARAMETERS = 5
"""A sampler message holds 11 GRFs."""

_SAMPLER_MESSAGES = {
    ops.SAMPLE: "sample",
    ops.GATHER: "gather4",
    ops.FETCH: "ld",
    ops.QUERY_LOD: "lod",
    ops.IMAGE_SIZE: "resinfo",
    ops.IMAGE_LEVELS: "resinfo levels",
    ops.IMAGE_SAMPLES: "sampleinfo",
}
_TYPED_MESSAGES = {ops.IMAGE_LOAD: "typed read", ops.IMAGE_STORE: "typed write", ops.IMAGE_ATOMIC: "typed atomic"}
_SUFFIXES = {"bias": "_b", "lod": "_l", "ddx": "_d", "compare": "_c", "sample": "_ms", "min_lod": "_cl"}
_ACCESS_VERBS = {ops.LOAD: "read", ops.STORE: "write", ops.ATOMIC: "atomic"}


class Draft:
    """A message being gathered. It is sent from two runs of registers, so its first part needs no copy."""

    def __init__(self, e: Emitter) -> None:
        self._e = e
        self.header: Operand | None = None
        self._parts: list[Operand] = []
        self._words = 0

    def add(self, operand: Operand) -> isa.Parameter:
        if not isinstance(operand, Undefined):
            operand = self._e.in_register(plain(operand, UD if operand.size == 1 else isa.UQ)).operand
        self._parts.append(operand)
        self._words += operand.size
        return isa.Parameter(self._words - operand.size, operand.size)

    def add_value(self, value: ir.Value) -> isa.Parameter:
        return self.add(self._e.operand(value))

    def add_header(self, field: int | None = None, template: Operand = THREAD_HEADER) -> None:
        self.header = header = Reg(isa.HEADER)
        self._e.append(Instruction(isa.MOV, (header,), (template,), UD, [Source(UD)], lanes=isa.GRF_WORDS))
        if field is not None:
            write = Instruction(isa.MOV, (header,), (Constant(field), header), UD, [Source(UD)], lanes=1)
            self._e.append(write).element = _HEADER_FIELDS

    def surface(self, pointer: ir.Value) -> tuple[Argument, str]:
        """Returns a binding-table entry or a descriptor's address, with its text."""
        if pointer.type.bits == 64 or pointer.type in (PRIVATE, SHARED):
            return self.add_value(pointer), "bindless"
        variable, element, _ = address_of(pointer)
        assert isinstance(variable, ir.Variable)
        name = ".".join(map(str, variable.binding)) if variable.binding else "push" if variable.type is UNIFORM else "?"
        if element is None:
            return isa.Surface(variable), name
        if isinstance(element, ir.Const):
            return isa.Surface(variable, element.bits), f"{name}[{element.bits}]"
        return isa.Surface(variable, self.add_value(element)), f"{name}[indirect]"

    def send(self, message: Message, results: Sequence[ir.Value] = (), *, split: bool = True) -> Instruction:
        e = self._e
        runs = [self._parts] if self.header or not split else [self._parts[:1], self._parts[1:]]
        args = [*([self.header] if self.header else []), *(self._run(parts) for parts in runs if parts)]
        classes = [e.class_of(result) for result in results]
        defs = [Reg(lane_words(sum(cls.size for cls in classes)))] if classes else []
        has_effect = message.origin is None or has_side_effect(message.origin)
        message = replace(message, has_header=self.header is not None)
        instr = e.append(Instruction(isa.SEND_WITH_EFFECT if has_effect else isa.SEND, defs, args, message=message))
        # A demoted lane may still read, and keeps its own memory.
        is_seen_outside = message.origin is None or message.origin.op.effect is ops.Effect.WRITE
        if e.live_pixels and is_seen_outside and message.port is not Port.SCRATCH:
            e.predicate(instr, Condition(isa.Predicate(), e.live_pixels))
        e.values.update(zip(results, e.split(defs[0], classes) if len(classes) > 1 else defs, strict=True))
        return instr

    def _run(self, parts: list[Operand]) -> Operand:
        if len(parts) == 1 and isinstance(parts[0], Reg):
            return parts[0]
        return self._e.collect(lane_words(sum(part.size for part in parts)), parts)


def _wanted(instr: ir.Instr) -> list[ir.Value]:
    """Returns the results to fetch. A response can stop short of the components that nothing reads."""
    count = max((index + 1 for index, result in enumerate(instr.results) if result.uses), default=0)
    return instr.results[:count]


def _bits_at(e: Emitter, word: Operand, offset: int, type: ir.Type) -> Operand:
    """Returns a value that starts at some byte of a word."""
    read = e.compute(isa.SHR, UD, plain(word), immediate(offset % 4 * 8)) if offset % 4 else plain(word)
    if type is not BOOL:
        return read.operand
    cmp = e.alu(isa.CMP, D, [plain(read.operand, isa.UB), immediate(0, isa.UB)])
    e.set_flag(cmp, "nz")
    return cmp.defs[0]


def _argument(e: Emitter, instr: ir.Instr) -> None:
    offset, type = instr.attrs["offset"], instr.result.type
    if type.bits == 64:
        e.values[instr.result] = joined(e, _argument_word(e, offset), _argument_word(e, offset + 4))
    elif offset % 4 + type.size > 4:
        e.values[instr.result] = _argument_word(e, offset)
    else:
        e.values[instr.result] = _bits_at(e, e.payload.argument(offset), offset, type)


def _argument_word(e: Emitter, offset: int) -> Operand:
    """Returns a word of the arguments. In a packed structure it may straddle two."""
    low = _bits_at(e, e.payload.argument(offset), offset, I32)
    if offset % 4 == 0:
        return low
    high = e.compute(isa.SHL, UD, plain(e.payload.argument(offset + 4)), immediate(32 - offset % 4 * 8))
    return e.compute(isa.OR, UD, plain(low), high).operand


def _pull(e: Emitter, variable: ir.Variable, offset: int) -> Reg:
    """Loads a constant that was not pushed. It comes with its whole cache line, once for the thread."""
    line, within = divmod(offset, _CACHE_LINE)
    if (variable, line) not in e.pulled:
        draft = Draft(e)
        draft.add_header(line * _CACHE_LINE // 16)
        surface, name = draft.surface(variable)
        arguments = (surface, isa.HeaderField(0, 32))
        message = Message(f"block read {name}", Port.CONSTANT_CACHE, Action.READ_BLOCK, arguments, has_header=True)
        assert draft.header is not None
        words = Reg(isa.scalar_words(_CACHE_LINE // 4))
        e.append(Instruction(isa.SEND, (words,), (draft.header,), message=message, lanes=words.size))
        e.pulled[variable, line] = e.split(words, [isa.scalar_words()] * words.size)
    return e.pulled[variable, line][within // 4]


def _sum(e: Emitter, kind: isa.Kind, terms: list[Read], constant: int) -> Operand:
    if isinstance(first := terms[0].operand, Constant) and kind is D:
        terms, constant = terms[1:], constant + first.bits
    if constant or not terms:
        terms = [*terms, immediate(constant, D if -(2**31) <= constant < 2**31 else kind)]
    total = terms[0]
    for term in terms[1:]:
        total = e.compute(isa.ADD, kind, total, term)
    return total.operand


def _address(e: Emitter, access: ir.Instr) -> Operand:
    root, _, offset = address_of(access.args[0])
    terms, constant = [] if offset is None else [e.read(offset, D)], access.attrs["offset"]
    if root.type.bits == 32:
        base = immediate(0, D) if root.type in (UNIFORM, BUFFER) else e.read(root, D)
        return _sum(e, D, [base, *terms], constant)
    if terms:  # the offsets wrap at 32 bits
        terms, constant = [plain(_sum(e, D, terms, constant), D)], 0
    return _sum(e, Q, [e.read(root, Q), *terms], constant)


def _access(e: Emitter, instr: ir.Instr) -> None:
    if variable := constant_place(instr):
        for index, result in enumerate(instr.results):
            offset = instr.attrs["offset"] + 4 * index
            if result.uses:
                word = e.payload.uniform(variable, offset) or _pull(e, variable, offset)
                e.values[result] = _bits_at(e, word, offset, result.type)
        return
    pointer, *data = instr.args
    space, item = pointer.type, (instr.results or data)[0].type
    draft = Draft(e)
    if space is PRIVATE:
        draft.add_header()
    arguments: list[Argument] = [draft.add(_address(e, instr)), *map(draft.add_value, data)]
    name = {SHARED: "slm", PRIVATE: "scratch"}.get(space, "a64")
    if space in (UNIFORM, BUFFER):
        surface, name = draft.surface(pointer)
        arguments.append(surface)
    port = Port.SCRATCH if space is PRIVATE else Port.ATOMIC if instr.op is ops.ATOMIC else Port.DATA_CACHE
    text = f"{'untyped' if item.size >= 4 else f'{item.bits}-bit scattered'} {_ACCESS_VERBS[instr.op]}"
    if space is UNIFORM and item.size == 4:
        port, text = Port.SAMPLER, "ld"
    text = " ".join(filter(None, (text, instr.attrs.get("operation"), name)))
    is_narrow = instr.op is ops.ATOMIC and space.bits == 64
    message = Message(text, port, Action.ORIGIN, arguments, instr, max_lanes=8 if is_narrow else 16)
    draft.send(message, _wanted(instr))


def _buffer_size(e: Emitter, instr: ir.Instr) -> None:
    draft = Draft(e)
    draft.add(Constant(0))
    surface, name = draft.surface(instr.args[0])
    draft.send(Message(f"resinfo {name}", Port.SAMPLER, Action.ORIGIN, [surface], instr), instr.results)


def _image_header(draft: Draft, instr: ir.Instr) -> dict[int, Argument]:
    """Puts small constant texel offsets and a gather's component in a header, and returns the arguments held."""
    offsets = {index: arg for index, arg in enumerate(instr.args) if instr.attrs["roles"][index] == "offset"}
    small = [arg.number & 15 for arg in offsets.values() if isinstance(arg, ir.Const) and -8 <= arg.number < 8]
    held: dict[int, Argument] = {}
    field = instr.attrs.get("component", 0) << _GATHER_COMPONENT_SHIFT
    if len(small) == len(offsets) <= len(_TEXEL_OFFSET_SHIFTS):
        for index, number, shift in zip(offsets, small, _TEXEL_OFFSET_SHIFTS, strict=False):
            held[index] = isa.HeaderField(shift, 4)
            field |= number << shift
    if not field:
        return dict.fromkeys(held, 0)
    draft.add_header(field)
    return held


def _image(e: Emitter, instr: ir.Instr) -> None:
    roles, op = instr.attrs["roles"], instr.op
    verb = _SAMPLER_MESSAGES.get(op) or _TYPED_MESSAGES[op]
    verb += "".join(suffix for role, suffix in _SUFFIXES.items() if role in roles and op is not ops.IMAGE_SIZE)
    draft = Draft(e)
    arguments = _image_header(draft, instr)
    for index, arg in enumerate(instr.args):
        if roles[index] == "lod" and op in (ops.SAMPLE, ops.FETCH) and isinstance(arg, ir.Const) and arg.number == 0:
            arguments[index], verb = arg.bits, verb.replace("_l", "_lz")
        elif index not in arguments and roles[index] not in ("image", "sampler"):
            arguments[index] = draft.add_value(arg)
    if op is ops.IMAGE_STORE:  # ANV sends four channels to a write-only image, whatever its format
        for _ in range(_CHANNELS - roles.count("data")):
            draft.add_value(instr.args[-1])
    parameters = sum(isinstance(argument, isa.Parameter) for argument in arguments.values())

    words = [verb, instr.attrs.get("operation"), instr.attrs["dim"]]
    for index, arg in enumerate(instr.args):
        if index not in arguments:
            arguments[index], name = draft.surface(arg)
            words.append(name)

    port = Port.SAMPLER if op in _SAMPLER_MESSAGES else Port.ATOMIC if op is ops.IMAGE_ATOMIC else Port.DATA_CACHE
    lanes = 16 if port is Port.SAMPLER and parameters <= _MAX_SIMD16_PARAMETERS else 8
    text, in_order = " ".join(filter(None, words)), [arguments[index] for index in range(len(roles))]
    draft.send(Message(text, port, Action.ORIGIN, in_order, instr, max_lanes=lanes), _wanted(instr))


def _input_at(e: Emitter, instr: ir.Instr) -> None:
    draft = Draft(e)
    text = f"interpolate {instr.attrs['location']}.{instr.attrs['component']}"
    arguments = list(map(draft.add_value, instr.args))
    draft.send(Message(text, Port.INTERPOLATOR, Action.ORIGIN, arguments, instr), instr.results)


def signal(e: Emitter, text: str, port: Port, field: int | None = None, *, ends_thread: bool = False) -> None:
    """Sends a message of the whole thread, which is only a header."""
    draft = Draft(e)
    draft.add_header(field)
    assert draft.header is not None
    message = Message(text, port, has_header=True, ends_thread=ends_thread)
    e.append(Instruction(isa.SEND_WITH_EFFECT, (), (draft.header,), message=message, lanes=isa.GRF_WORDS))


def _fence(e: Emitter, _: ir.Instr) -> None:
    message = Message("fence", Port.DATA_CACHE, has_header=True)
    e.append(Instruction(isa.SEND_WITH_EFFECT, (), (THREAD_HEADER,), message=message, lanes=1))


def _barrier(e: Emitter, instr: ir.Instr) -> None:
    _fence(e, instr)
    signal(e, "barrier", Port.GATEWAY, field=0)
    e.append(Instruction(isa.WAIT, lanes=1))


SELECTORS: dict[ops.Op, Callable[[Emitter, ir.Instr], None]] = {
    **dict.fromkeys(_ACCESS_VERBS, _access),
    **dict.fromkeys((*_SAMPLER_MESSAGES, *_TYPED_MESSAGES), _image),
    ops.ARGUMENT: _argument,
    ops.BUFFER_SIZE: _buffer_size,
    ops.INPUT_AT: _input_at,
    ops.FENCE: _fence,
    ops.BARRIER: _barrier,
}
