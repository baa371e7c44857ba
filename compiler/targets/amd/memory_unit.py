"""Executes a simulated wave's loads, stores and atomics.

A descriptor holds the address of its resource, with enough redundancy to tell when an instruction has been given the
wrong registers.
"""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ...ir import Variable
from ...ir.arithmetic import Lanes, signed
from ...ir.types import I32, I64, PRIVATE, UNIFORM
from ...verify.addresses import add_offset
from ..machine import Operand, words_of
from .abi import SCRATCH_RING, SIZE_WORD, Abi, Descriptor, Preload
from .opcode import Format, Instr
from .operands import DRIVER_HIGH_WORD, FLAT_SCRATCH_HI, FLAT_SCRATCH_LO
from .wave import Fault, Wave, from_words, to_words

_PUSH_CONSTANTS = Variable("push constants", UNIFORM)


@lru_cache(maxsize=4096, typed=True)
def token(thing: object) -> int:
    return zlib.crc32(repr(thing).encode()) & 0x7FFF_FF00


def table_address(preload: Preload) -> int:
    return DRIVER_HIGH_WORD << 32 | token(preload)


class MemoryUnit:
    def __init__(self, wave: Wave, abi: Abi) -> None:
        self._wave = wave
        self._abi = abi
        self._run = wave.run
        self._inputs = wave.inputs
        self._scratch_ring = wave.words(SCRATCH_RING).copy()
        self._resources: dict[bytes, Lanes] = {}
        """The address in each descriptor that has been checked."""

    def execute(self, instr: Instr) -> None:
        _HANDLERS[instr.op.format](self, instr)

    def _make_descriptor(self, instr: Instr, address: int) -> Lanes:
        descriptor: Descriptor = instr.attrs["descriptor"]
        address -= descriptor.offset
        if descriptor.variable is not None:
            binding = self._abi.bindings[descriptor.variable]
            distance = address - table_address(Preload("set", (binding.set,))) - binding.offset
            if distance % binding.stride or abs(distance) >= 2**32:
                raise Fault("does not point at a descriptor")
            address = int(self._inputs.address(descriptor.variable, distance % 2**32 // binding.stride)[0])
        return self._descriptor_words(address % 2**64, instr.defs[0].size)

    def _descriptor_words(self, address: int, size: int) -> Lanes:
        words = [address & 0xFFFF_FFFF, address >> 32, *(token((address, size, index)) for index in range(2, size))]
        words[SIZE_WORD] = int(self._inputs.buffer_size(np.array([address], np.uint64))[0]) or words[SIZE_WORD]
        return np.array(words, np.uint32)

    def resource(self, descriptor: Operand) -> Lanes:
        words = self._wave.words(descriptor)
        if (content := words.tobytes()) not in self._resources:
            address = from_words(words, I64)
            if content != self._descriptor_words(int(address[0]), descriptor.size).tobytes():
                raise Fault("is given registers that hold no descriptor")
            self._resources[content] = address
        return self._resources[content]

    def push_constant(self, offset: int) -> Lanes:
        address = self._inputs.address(_PUSH_CONSTANTS, 0, np.array([offset], np.uint64))
        return self._run.load(UNIFORM, np.array([self._wave.first_lane]), address, I32)

    def _in_memory(self, instr: Instr, addresses: Lanes) -> Lanes:
        """Translates 64-bit addresses. Only those of the push constants are the driver's own."""
        if instr.attrs["space"] is not UNIFORM:
            return addresses
        offsets = addresses - np.uint64(table_address(Preload("push_constants")))
        if (np.abs(signed(offsets)) >= 2**32).any():
            raise Fault("does not point at the push constants")
        return self._inputs.address(_PUSH_CONSTANTS, 0, offsets)

    def _scalar_load(self, instr: Instr) -> None:
        wave, (base, *variable), result = self._wave, instr.args, instr.defs[0]
        offset = np.array([instr.attrs["offset"] + sum(int(wave.read(arg, I32)[0]) for arg in variable)], np.uint64)
        if "descriptor" in instr.attrs:
            words = self._make_descriptor(instr, int((wave.read(base, I64) + offset)[0]))
        else:
            if base.size > 2:
                start = add_offset(self.resource(base), offset)
            else:
                start = self._in_memory(instr, wave.read(base, I64) + offset)
            lanes = np.full(result.size, wave.first_lane)
            words = self._run.load(
                instr.attrs["space"], lanes, start + 4 * np.arange(result.size, dtype=np.uint64), I32
            )
        wave.sgprs[result.units.start : result.units.stop] = words

    def _lds(self, instr: Instr) -> None:
        data = instr.args[1:] if "pair" in instr.attrs else instr.args[:0:-1]
        self._access(instr, self._sum(instr, instr.args[:1]), data)

    def _buffer(self, instr: Instr) -> None:
        index, descriptor, scalar_offset, *data = instr.args
        base = self.resource(descriptor)
        self._access(instr, add_offset(base, self._sum(instr, [index, scalar_offset])), data)

    def _flat(self, instr: Instr) -> None:
        wave, (address, base, *data) = self._wave, instr.args
        if instr.attrs["space"] is PRIVATE:
            if (np.concatenate([wave.words(FLAT_SCRATCH_LO), wave.words(FLAT_SCRATCH_HI)]) != self._scratch_ring).any():
                raise Fault("comes before scratch memory is set up")
            self._access(instr, self._sum(instr, [address, base]), data)
            return
        if address.size == 2:
            start = wave.read_active(address, I64)
        else:
            start = wave.read(base, I64) + wave.read_active(address, I32)
        self._access(instr, self._in_memory(instr, start + np.uint64(instr.attrs["offset"] % 2**64)), data)

    def _sum(self, instr: Instr, parts: Sequence[Operand]) -> Lanes:
        """Adds up a 32-bit address."""
        return np.asarray(sum((self._wave.read_active(part, I32) for part in parts), np.uint32(instr.attrs["offset"])))

    def _access(self, instr: Instr, addresses: Lanes, data: Sequence[Operand]) -> None:
        """Loads, stores or updates memory. The data of an atomic is the new value, and then any expected one."""
        wave, run = self._wave, self._run
        lanes, space, types = wave.lanes, instr.attrs["space"], instr.attrs["types"]
        rows = np.concatenate([wave.words(part) for part in data])[:, wave.active] if data else np.empty(0)
        starts = instr.attrs.get("pair", (0,))
        places = [addresses + start + 4 * index for start in starts for index in range(len(types) // len(starts))]
        if instr.op.access == "load":
            loaded = [run.load(space, lanes, place, type) for place, type in zip(places, types, strict=True)]
            wave.write_active(instr.defs[0], [to_words(values)[0] for values in loaded])
        elif instr.op.access == "store":
            for index, type in enumerate(types):
                run.store(space, lanes, places[index], from_words(rows[index:], type))
        else:
            operands = [from_words(rows[start:], types[0]) for start in range(0, len(rows), words_of(types[0]))]
            old = run.atomic(space, lanes, addresses, instr.attrs["operation"], types[0], *operands)
            if instr.defs:
                wave.write_active(instr.defs[0], to_words(old))


_HANDLERS: dict[Format, Callable[[MemoryUnit, Instr], None]] = {
    Format.SMEM: MemoryUnit._scalar_load,
    Format.DS: MemoryUnit._lds,
    Format.MUBUF: MemoryUnit._buffer,
    Format.FLAT: MemoryUnit._flat,
}
