"""Runs the final code on the GRFs of all of a workgroup's threads at once.

Control flow works as in the hardware: each lane has an instruction pointer, and the lanes that are furthest behind run.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ... import ir
from ...ir import ops
from ...ir.arithmetic import Lanes, highest_set_bit, raw_bits, signed
from ...ir.types import CONSTANT, I32, UNIFORM
from ...verify import Execution, SeededInputs
from ...verify.addresses import add_offset
from ...verify.inputs import as_type
from ..machine import Constant, Operand, Reg
from . import isa
from .encoding import Geometry, Native
from .flow import Flow
from .isa import Action, Instruction, Kind, Pushed, Region, Source
from .payload import DISPATCH_MASK, QUAD_ORIGINS, Barycentrics, Input, Payload, SystemValue, UniformWord

_CONDITIONS = {
    "z": np.equal,
    "nz": np.not_equal,
    "l": np.less,
    "le": np.less_equal,
    "g": np.greater,
    "ge": np.greater_equal,
}
_NO_OPERATION = (isa.ENDIF, isa.WAIT, isa.HALT_TARGET, isa.MUL_TO_ACCUMULATOR)
_ALL_ONES = np.uint32(0xFFFF_FFFF)


def simulate(
    blocks: Sequence[Sequence[Native]], flow: Flow, geometry: Geometry, payload: Payload, inputs: SeededInputs
) -> Execution:
    with np.errstate(all="ignore"):
        threads = _Threads(geometry, inputs)
        threads.deliver(payload)
        threads.run_blocks(blocks, flow)
    return threads.run


def _numbers(values: Lanes, kind: Kind) -> Lanes:
    return signed(values) if kind.is_signed else values


def _converted(values: Lanes, old: Kind, new: Kind) -> Lanes:
    if old.type is new.type:
        return values
    if old.type.kind == "float":
        op = ops.FCONVERT if new.type.kind == "float" else ops.F2S if new.is_signed else ops.F2U
    elif new.type.kind == "float":
        op = ops.S2F if old.is_signed else ops.U2F
    else:
        op = ops.SEXT if old.is_signed else ops.ZEXT
    return ops.evaluate(op, new.type, [values])


def _in_words(values: Lanes) -> list[Lanes]:
    """Returns what registers hold for typed values."""
    if values.dtype == bool:
        return [values * _ALL_ONES]
    bits = raw_bits(values)
    return [bits.astype(np.uint32), (bits >> 32).astype(np.uint32)] if bits.itemsize == 8 else [bits.astype(np.uint32)]


def _from_words(words: Sequence[Lanes]) -> Lanes:
    return words[0] if len(words) == 1 else words[0] | words[1].astype(np.uint64) << 32


class _Threads:
    """Arrays have a row for each thread, and a column for each lane of the current instruction."""

    def __init__(self, geometry: Geometry, inputs: SeededInputs) -> None:
        width = geometry.width
        self.run = Execution(inputs, width)
        self._inputs = inputs
        self._geometry = geometry
        self._count = -(-inputs.lane_count // width)
        self._noise = np.random.default_rng(inputs.seed)
        self._grf = self._garbage(geometry.words)
        self._flags = self._garbage(2 * width).reshape(2, self._count, width) % 2 == 0
        self._slots: dict[tuple[bool, int], Lanes] = {}
        self._lane_numbers = np.arange(self._count * width).reshape(self._count, width)
        self._active = self._lane_numbers < inputs.lane_count
        self._lanes = slice(0, width)
        self._barycentrics: dict[Barycentrics, list[Lanes]] = {}

    def _garbage(self, columns: int) -> Lanes:
        return self._noise.integers(0, 2**32, (self._count, columns), np.uint32)

    def _by_thread(self, values: Lanes) -> Lanes:
        return np.resize(values, self._lane_numbers.shape)

    def deliver(self, payload: Payload) -> None:
        inputs, run, grf = self._inputs, self.run, self._grf
        grf[:, DISPATCH_MASK.word] = _ALL_ONES
        x, y = (self._by_thread(run.system("frag_coord", axis))[:, ::4].astype(np.uint32) for axis in (0, 1))
        grf[:, QUAD_ORIGINS.word : QUAD_ORIGINS.word + x.shape[1]] = x | y << 16
        for item, place in payload.shared.items():
            if isinstance(item, UniformWord):
                start = inputs.address(item.variable) if item.variable else np.array([inputs.arguments], np.uint64)
                value = run.load(UNIFORM if item.variable else CONSTANT, inputs.lanes[:1], start + item.offset, I32)
            elif isinstance(item, SystemValue):
                value = run.system(*item)[:1]
            elif isinstance(item, ir.Variable):
                value = inputs.address(item)
            else:
                continue
            grf[:, place.word : place.word + place.size] = np.concatenate(_in_words(value))
        for given, reg in payload.per_lane.items():
            if isinstance(given, Barycentrics):
                words = self._barycentrics[given] = [self._garbage(self._geometry.width) for _ in range(reg.size)]
            else:
                words = _in_words(
                    self._by_thread(inputs.input(*given) if isinstance(given, Input) else run.system(*given))
                )
            for index, word in enumerate(words):
                grf[:, self._places(reg) + index * self._geometry.pitch] = word

    def _places(self, reg: Reg) -> Lanes:
        return np.array([self._geometry.word(reg, lane) for lane in range(self._geometry.width)])

    def _region(self, reg: Reg, region: Region) -> Lanes:
        lanes = np.arange(self._lanes.start, self._lanes.stop)
        return np.asarray(self._places(reg)[region.first + lanes // region.repeats * region.stride])

    def run_blocks(self, blocks: Sequence[Sequence[Native]], flow: Flow) -> None:
        waiting = np.where(self._active, 0, len(blocks))
        while (current := int(waiting.min())) < len(blocks):
            self._active = waiting == current
            self.run.step(len(blocks[current]))
            for instr, first, count in blocks[current]:
                self._lanes = slice(first, first + count)
                if instr in flow.targets:
                    taken = self._enabled(instr)
                    if instr.op is isa.IF:
                        taken = self._active & ~taken
                    waiting[taken] = flow.targets[instr]
                    self._active = self._active & ~taken
                    if instr.op is isa.HALT:
                        self.run.discard(self._lane_numbers[(taken | self._active) & ~self._flags[isa.LIVE_FLAG]])
                elif instr.message:
                    self._send(instr, instr.message)
                elif instr.op not in _NO_OPERATION:
                    self._compute(instr)
            waiting[self._active] = current + 1

    def _predicate(self, instr: Instruction) -> Lanes:
        flag, predicate = instr.args[-1], instr.predicate
        assert isinstance(flag, Reg) and predicate is not None
        holds = self._flags[flag.units[0], :, self._lanes]
        if predicate.any_in_quad:
            holds = holds.reshape(self._count, -1, 4).any(axis=2).repeat(4, axis=1)
        return np.asarray(holds ^ predicate.inverted)

    def _enabled(self, instr: Instruction) -> Lanes:
        active = self._active[:, self._lanes]
        return active & self._predicate(instr) if instr.predicate and instr.op is not isa.SEL else active

    def _words(self, operand: Operand) -> list[Lanes]:
        """Views of an operand's units."""
        first, count = self._lanes.start, self._lanes.stop - self._lanes.start
        if isinstance(operand, Constant):
            return [
                np.full((1, 1), operand.bits >> 32 * index & 0xFFFF_FFFF, np.uint32) for index in range(operand.size)
            ]
        if isinstance(operand, Pushed) and operand.per_quad:
            return [self._grf[:, operand.word + np.arange(first, first + count) // 4]]
        if isinstance(operand, isa.Pattern):
            return [np.resize(np.array(operand.values, np.uint32), (1, self._geometry.width))[:, self._lanes]]
        if isinstance(operand, isa.ExecutionMask) or (isinstance(operand, Reg) and operand.file is isa.FLAGS):
            bits = self._flags[operand.units[0]] if isinstance(operand, Reg) else self._active
            return [(bits << np.arange(self._geometry.width)).sum(axis=1, keepdims=True).astype(np.uint32)]
        if isinstance(operand, Reg) and operand.file in (isa.LANE_SLOTS, isa.SCALAR_SLOTS):
            return [self._slot(operand.cls.per_lane, unit) for unit in operand.units]
        assert isinstance(operand, Pushed | Reg)
        start = operand.word if isinstance(operand, Pushed) else self._geometry.word(operand, first)
        pitch, count = (self._geometry.pitch, count) if isinstance(operand, Reg) and operand.cls.per_lane else (1, 1)
        return [self._grf[:, word : word + count] for word in range(start, start + operand.size * pitch, pitch)]

    def _slot(self, per_lane: bool, number: int) -> Lanes:
        if (per_lane, number) not in self._slots:
            self._slots[per_lane, number] = self._garbage(self._geometry.width if per_lane else 1)
        return self._slots[per_lane, number][:, self._lanes if per_lane else slice(1)]

    def _read(self, operand: Operand, source: Source, instr: Instruction) -> Lanes:
        if source.region and isinstance(operand, Reg):
            bits = self._grf[:, self._region(operand, source.region)]
        else:
            bits = _from_words(self._words(operand))
        type = source.kind.type
        values = as_type(bits >> 16 if source.high_half else bits, type)
        if source.swizzle:
            values = values.reshape(self._count, -1, 4)[:, :, source.swizzle].reshape(self._count, -1)
        if source.absolute:
            values = ops.evaluate(ops.FABS if type.kind == "float" else ops.IABS, type, [values])
        if source.negate:
            values = ~values if instr.op.is_logic else -values
        return values

    def _write(self, instr: Instruction, reg: Reg, words: Sequence[Lanes]) -> None:
        if reg.file is isa.FLAGS:
            self._flags[reg.units[0]] = words[0] >> np.arange(self._geometry.width) & 1
            return
        if instr.region:
            self._grf[:, self._region(reg, instr.region)] = words[0]
            return
        enabled = True if instr.lanes is not None else self._enabled(instr)
        # A copy first, since the result may overlap the sources that these are views of.
        for target, word in zip(self._words(reg)[instr.element :], [word.copy() for word in words], strict=False):
            np.copyto(target, word, where=enabled)

    def _compute(self, instr: Instruction) -> None:
        op, kind, result = instr.op, instr.kind, instr.result
        if op is isa.MOV and result and result.cls == isa.HEADER and instr.lanes == result.size:
            self._write(instr, result, self._words(instr.args[0]))
            return
        special = _SPECIAL.get(op)
        values = special(self, instr) if special else self._arithmetic(instr)
        if instr.saturate:
            values = ops.evaluate(ops.FSAT, kind.type, [values])
        outcome = values
        if instr.condition and op is not isa.CMP:
            outcome = _CONDITIONS[instr.condition](_numbers(values, kind), 0)
        if result:
            self._write(instr, result, _in_words(values))
        if instr.condition:
            np.copyto(self._flags[instr.defs[-1].units[0], :, self._lanes], outcome, where=self._enabled(instr))

    def _sources(self, instr: Instruction) -> list[Lanes]:
        """Reads the sources, in the kind of the first, but for a shift's count."""
        first = instr.sources[0].kind
        values = [self._read(arg, source, instr) for arg, source in zip(instr.args, instr.sources, strict=False)]
        if instr.op in (isa.SHL, isa.SHR, isa.ASR):
            return values
        return [_converted(found, source.kind, first) for found, source in zip(values, instr.sources, strict=True)]

    def _arithmetic(self, instr: Instruction) -> Lanes:
        kind, args = instr.sources[0].kind, self._sources(instr)
        op = instr.op.meanings[0 if kind.type.kind == "float" else 1 if kind.is_signed else 2]
        return _converted(ops.evaluate(op, kind.type, args[::-1] if len(args) == 3 else args), kind, instr.kind)

    def _compare(self, instr: Instruction) -> Lanes:
        assert instr.condition is not None
        a, b = (_numbers(values, instr.sources[0].kind) for values in self._sources(instr))
        return np.asarray(_CONDITIONS[instr.condition](a, b))

    def _select(self, instr: Instruction) -> Lanes:
        return np.where(self._predicate(instr), *self._sources(instr))

    def _count_leading_zeros(self, instr: Instruction) -> Lanes:
        return 31 - highest_set_bit(*self._sources(instr))

    def _interpolate(self, instr: Instruction) -> Lanes:
        """Looks the input up, since seeded inputs lie on no plane, and spoils it if the barycentrics were wrong."""
        assert instr.origin is not None
        item = Input.of(instr.origin)
        delivered = self._barycentrics[Barycentrics(item.interpolation, item.sampling)]
        found = _from_words(self._words(instr.args[1]))
        intact = found == _from_words(delivered)[:, self._lanes]
        values = self._by_thread(self._inputs.input(*item))[:, self._lanes]
        return np.where(intact, values, as_type(found, item.type)).view(instr.kind.type.dtype)

    def _move_indirect(self, instr: Instruction) -> Lanes:
        reg = instr.args[0]
        assert isinstance(reg, Reg)
        lanes = self._read(instr.args[1], instr.sources[1], instr) // 4 % self._geometry.width
        return np.take_along_axis(self._grf, self._places(reg)[lanes], axis=1)

    def _send(self, instr: Instruction, message: isa.Message) -> None:
        if message.action in (Action.SPILL, Action.FILL):
            self._write(instr, instr.defs[0], self._words(instr.args[0]))
        elif message.action is Action.READ_BLOCK:
            self._read_block(instr, message)
        elif message.action is not Action.NONE and (enabled := self._enabled(instr)).any():
            lanes = self._lane_numbers[:, self._lanes][enabled]
            args = self._arguments(instr, message, enabled)
            if message.action is Action.OUTPUT:
                for output, values in zip(message.outputs, args, strict=True):
                    name, index, component = output.attrs.values()
                    self.run.output(name, index, component, lanes, as_type(values, output.args[0].type))
                return
            assert message.origin is not None
            size = instr.defs[0].size if instr.defs else 0
            words = [
                word for values in _perform(self.run, message.origin, lanes, args, size) for word in _in_words(values)
            ]
            for target, word in zip(self._words(instr.defs[0]) if size else (), words, strict=False):
                target[enabled] = word

    def _read_block(self, instr: Instruction, message: isa.Message) -> None:
        surface, count = message.arguments[0], instr.defs[0].size
        assert isinstance(surface, isa.Surface)
        offsets = 16 * self._words(instr.args[0])[2] + 4 * np.arange(count, dtype=np.uint32)
        addresses = self._inputs.address(surface.variable, offset=offsets.ravel())
        words = self.run.load(UNIFORM, np.zeros(addresses.shape, int), addresses, I32).reshape(offsets.shape)
        self._write(instr, instr.defs[0], np.hsplit(words, count))

    def _arguments(self, instr: Instruction, message: isa.Message, enabled: Lanes) -> list[Lanes]:
        """Reads a message's values for the lanes that send it."""
        runs = instr.args[message.has_header : -1 if instr.predicate else None]
        words = [word[enabled] for run in runs for word in self._words(run)]

        def value(argument: isa.Argument) -> Lanes:
            if isinstance(argument, isa.Parameter):
                return _from_words(words[argument.position : argument.position + argument.size])
            if isinstance(argument, isa.Surface):
                return self._inputs.address(argument.variable, value(argument.element))
            if isinstance(argument, isa.HeaderField):
                field = np.broadcast_to(self._words(instr.args[0])[2], enabled.shape)[enabled]
                return raw_bits(signed(field << 32 - argument.shift - argument.bits) >> 32 - argument.bits)
            return np.array([argument], np.uint32 if argument < 2**32 else np.uint64)

        return list(map(value, message.arguments))


_SPECIAL: dict[isa.Opcode, Callable[[_Threads, Instruction], Lanes]] = {
    isa.CMP: _Threads._compare,
    isa.SEL: _Threads._select,
    isa.LZD: _Threads._count_leading_zeros,
    isa.PLN: _Threads._interpolate,
    isa.MOV_INDIRECT: _Threads._move_indirect,
}


def _perform(run: Execution, origin: ir.Instr, lanes: Lanes, args: list[Lanes], words: int) -> list[Lanes]:
    """Returns what the shared functions do for a message whose response has so many words."""
    if origin.op is ops.INPUT_AT:
        return [run.inputs.input_at(origin, lanes, args)]
    if origin.op is ops.BUFFER_SIZE:
        return [run.inputs.buffer_size(args[0])]
    if "roles" in origin.attrs:
        return run.image(origin, lanes, args)
    space, addresses, data = origin.args[0].type, args[0], args[1 : len(origin.args)]
    if len(args) > len(origin.args):  # an offset into a surface
        addresses = add_offset(args[-1], addresses)
    if origin.op is ops.ATOMIC:
        return [run.atomic(space, lanes, addresses, origin.attrs["operation"], origin.result.type, *data)]
    for index, (values, stored) in enumerate(zip(data, origin.args[1:], strict=True)):
        run.store(space, lanes, addresses + 4 * index, as_type(values, stored.type))
    return [
        run.load(space, lanes, addresses + 4 * index, result.type)
        for index, result in enumerate(origin.results[:words])
    ]
