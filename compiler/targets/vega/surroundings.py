"""What lies around a simulated wave: the driver, memory, the texture unit, the interpolators and the exports.

A descriptor holds the world's address of its resource, and an interpolation weight is a token. Both carry enough
redundancy to tell when an instruction has been given the wrong registers.
"""

import zlib
from collections.abc import Callable, Sequence

import numpy as np

from ...ir import Variable
from ...ir.arithmetic import Lanes, extract_field, raw_bits, signed
from ...ir.types import I32, I64, PRIVATE, UNIFORM
from ...verify.addresses import add_offset
from ..machine import Operand, Reg, words_of
from . import isa
from .abi import SCRATCH_RING, SIZE_WORD, Abi, Descriptor, InputWord, Preload
from .isa import Format, Instr
from .lowering import OFFSET_BITS
from .operands import DRIVER_HIGH_WORD, FLAT_SCRATCH_HI, FLAT_SCRATCH_LO, M0, VGPRS, WAVE_SIZE
from .select_images import OFFSET_SPACING, ImageAccess
from .wave import Wave, fail, from_words, to_words


def _token(thing: object) -> int:
    return zlib.crc32(repr(thing).encode()) & 0x7FFF_FF00


def _table_address(preload: Preload) -> int:
    return DRIVER_HIGH_WORD << 32 | _token(preload)


class Surroundings:
    def __init__(self, wave: Wave, abi: Abi) -> None:
        self._wave = wave
        self._abi = abi
        self._run = wave.run
        self._world = wave.world
        self._scratch_ring = wave.words(SCRATCH_RING).copy()
        for preload, reg in abi.preloads.items():
            values = self._preloaded(preload)
            wave.write(reg, values.astype(np.uint32) if values.dtype == bool else values)

    def execute(self, instr: Instr) -> None:
        if instr.op.format in (Format.SMEM, Format.EXP) or self._wave.active.any():
            _UNITS[instr.op.format](self, instr)

    # The driver.

    def _preloaded(self, preload: Preload) -> Lanes:
        match preload:
            case "system", (name, component):
                return self._system(name, component)
            case "vertex_id", _:
                return self._system("vertex_index") - self._system("base_vertex")
            case "instance_id", _:
                return self._system("instance_index") - self._system("base_instance")
            case "parameter", word:
                return self._input(InputWord(*word))
            case "arguments", _:
                return np.array([self._world.arguments], np.uint64)
            case "barycentric", _:
                return np.arange(WAVE_SIZE, dtype=np.uint32) + _token(preload)
        return np.array([_token(preload)], np.uint32)

    def _system(self, name: str, component: int = 0) -> Lanes:
        return self._wave.own(self._run.system(name, component))

    def _input(self, word: InputWord, *mode: str) -> Lanes:
        return self._wave.own(to_words(self._world.input(word.location, word.component, word.type, *mode))[word.word])

    def _make_descriptor(self, instr: Instr, address: int) -> Lanes:
        descriptor: Descriptor = instr.attrs["descriptor"]
        address -= descriptor.offset
        if descriptor.variable is not None:
            binding = self._abi.bindings[descriptor.variable]
            distance = address - _table_address(Preload("set", (binding.set,))) - binding.offset
            if distance % binding.stride or abs(distance) >= 2**32:
                raise fail(instr, "does not point at a descriptor")
            address = int(self._world.address(descriptor.variable, distance % 2**32 // binding.stride)[0])
        return self._descriptor_words(address % 2**64, instr.defs[0].size)

    def _descriptor_words(self, address: int, size: int) -> Lanes:
        words = [address & 0xFFFF_FFFF, address >> 32, *(_token((address, size, index)) for index in range(2, size))]
        words[SIZE_WORD] = int(self._world.buffer_size(np.array([address], np.uint64))[0]) or words[SIZE_WORD]
        return np.array(words, np.uint32)

    def _resource(self, instr: Instr, descriptor: Operand) -> Lanes:
        words = self._wave.words(descriptor)
        address = from_words(words, I64)
        if (words[:, 0] != self._descriptor_words(int(address[0]), descriptor.size)).any():
            raise fail(instr, "is given registers that hold no descriptor")
        return address

    # Memory.

    def _in_world(self, instr: Instr, addresses: Lanes) -> Lanes:
        """Of the 64-bit addresses, only those of the push constants are the driver's own."""
        if instr.attrs["space"] is not UNIFORM:
            return addresses
        offsets = addresses - np.uint64(_table_address(Preload("push_constants")))
        if (np.abs(signed(offsets)) >= 2**32).any():
            raise fail(instr, "does not point at the push constants")
        return self._world.address(Variable("push constants", UNIFORM), 0, offsets)

    def _scalar_load(self, instr: Instr) -> None:
        wave, (base, *variable), result = self._wave, instr.args, instr.defs[0]
        offset = np.array([instr.attrs["offset"] + sum(int(wave.read(arg, I32)[0]) for arg in variable)], np.uint64)
        if "descriptor" in instr.attrs:
            words = self._make_descriptor(instr, int((wave.read(base, I64) + offset)[0]))
        else:
            if base.size > 2:
                start = add_offset(self._resource(instr, base), offset)
            else:
                start = self._in_world(instr, wave.read(base, I64) + offset)
            lanes = np.full(result.size, wave.first_lane)
            words = self._run.load(
                instr.attrs["space"], lanes, start + 4 * np.arange(result.size, dtype=np.uint64), I32
            )
        wave.sgprs[result.units.start : result.units.stop] = words

    def _lds(self, instr: Instr) -> None:
        self._access(instr, self._sum(instr, instr.args[:1]), instr.args[:0:-1])

    def _buffer(self, instr: Instr) -> None:
        index, descriptor, scalar_offset, *data = instr.args
        base = self._resource(instr, descriptor)
        if "inputs" not in instr.attrs:
            self._access(instr, add_offset(base, self._sum(instr, [index, scalar_offset])), data)
            return
        wave = self._wave
        expected = self._system("vertex_index")[wave.active]
        if base[0] != _table_address(Preload("vertex_buffers")) or (wave.read_active(index, I32) != expected).any():
            raise fail(instr, "fetches from the wrong vertex")
        rows = [self._input(word)[wave.active] if word else ~expected for word in instr.attrs["inputs"]]
        wave.write_active(instr.defs[0], rows)

    def _flat(self, instr: Instr) -> None:
        wave, (address, base, *data) = self._wave, instr.args
        if instr.attrs["space"] is PRIVATE:
            if (np.concatenate([wave.words(FLAT_SCRATCH_LO), wave.words(FLAT_SCRATCH_HI)]) != self._scratch_ring).any():
                raise fail(instr, "comes before scratch memory is set up")
            self._access(instr, self._sum(instr, [address, base]), data)
            return
        if address.size == 2:
            start = wave.read_active(address, I64)
        else:
            start = wave.read(base, I64) + wave.read_active(address, I32)
        self._access(instr, self._in_world(instr, start + np.uint64(instr.attrs["offset"] % 2**64)), data)

    def _sum(self, instr: Instr, parts: Sequence[Operand]) -> Lanes:
        """A 32-bit address."""
        return np.asarray(sum((self._wave.read_active(part, I32) for part in parts), np.uint32(instr.attrs["offset"])))

    def _access(self, instr: Instr, addresses: Lanes, data: Sequence[Operand]) -> None:
        """The data of an atomic is the new value, and then any expected one."""
        wave, run = self._wave, self._run
        lanes, space, types = wave.lanes, instr.attrs["space"], instr.attrs["types"]
        rows = np.concatenate([wave.words(part) for part in data])[:, wave.active] if data else np.empty(0)
        if instr.op.access == "load":
            loaded = [run.load(space, lanes, addresses + 4 * index, type) for index, type in enumerate(types)]
            wave.write_active(instr.defs[0], [to_words(values)[0] for values in loaded])
        elif instr.op.access == "store":
            for index, type in enumerate(types):
                run.store(space, lanes, addresses + 4 * index, from_words(rows[index:], type))
        else:
            operands = [from_words(rows[start:], types[0]) for start in range(0, len(rows), words_of(types[0]))]
            old = run.atomic(space, lanes, addresses, instr.attrs["operation"], types[0], *operands)
            if instr.defs:
                wave.write_active(instr.defs[0], to_words(old))

    def _image(self, instr: Instr) -> None:
        wave = self._wave
        access: ImageAccess = instr.attrs["image"]
        tuples = {"address": instr.args[0], "data": instr.args[-1]}
        resources = [self._resource(instr, arg) for arg in instr.args if type(arg) is Reg and arg.file is not VGPRS]
        if len(resources) > 1 and ("sampler", 0) not in access.sources and resources[0] != resources[1]:
            raise fail(instr, "is given another image's sampler")
        args = []
        for value, (source, place) in zip(access.instr.args, access.sources, strict=True):
            if source in tuples:
                args.append(from_words(wave.words(tuples[source])[place:, wave.active], value.type))
            elif source == "offset":
                field = np.array([[OFFSET_SPACING * place], [OFFSET_BITS]], np.int32)
                args.append(raw_bits(extract_field(signed(wave.read_active(instr.args[0], I32)), *field)))
            else:
                args.append(np.zeros(1, np.uint32) if source == "zero" else resources[source == "sampler"])
        results = self._run.image(access.instr, wave.lanes, args)
        if instr.defs:
            wave.write_active(instr.defs[0], [row for index in access.results for row in to_words(results[index])])

    # The fixed-function stages before and after the shader.

    def _interpolate(self, instr: Instr) -> None:
        wave, word = self._wave, instr.attrs["input"]
        if wave.read(M0, I32)[0] != _token(Preload("primitive_mask")):
            raise fail(instr, "needs the primitive mask in m0")
        if instr.op is isa.V_INTERP_MOV:
            wave.write(instr.defs[0], self._input(word, "flat"))
            return
        weight = wave.read(instr.args[0], I32)
        if instr.op is isa.V_INTERP_P1:
            wave.write(instr.defs[0], weight ^ _token(word))
            return
        weights = [(wave.read(instr.defs[0], I32) ^ _token(word))[wave.active], weight[wave.active]]
        if at := instr.attrs.get("at"):
            values = self._world.input_at(at, wave.lanes, weights[: len(at.args)])
            wave.write_active(instr.defs[0], [to_words(values)[word.word]])
            return
        for preload in self._abi.preloads:
            mode = preload.detail[:2]
            if preload.kind == "barycentric" and all(
                (found == self._preloaded(Preload(preload.kind, (*mode, axis)))[wave.active]).all()
                for axis, found in enumerate(weights)
            ):
                wave.write(instr.defs[0], self._input(word, *mode))
                return
        raise fail(instr, "is given registers that hold no interpolation weights")

    def _export(self, instr: Instr) -> None:
        wave = self._wave
        for channel, output in enumerate(instr.attrs["outputs"]):
            if output and output.word == 0:
                parts = instr.args[channel : channel + words_of(output.type)]
                rows = np.concatenate([wave.words(part) for part in parts])[:, wave.active]
                self._run.output(
                    output.name, output.number, output.component, wave.lanes, from_words(rows, output.type)
                )
        if instr.attrs["vm"]:  # the mask says which pixels are kept
            self._run.discard(np.flatnonzero(~wave.active[: wave.lane_count]) + wave.first_lane)


_UNITS: dict[Format, Callable[[Surroundings, Instr], None]] = {
    Format.SMEM: Surroundings._scalar_load,
    Format.DS: Surroundings._lds,
    Format.MUBUF: Surroundings._buffer,
    Format.FLAT: Surroundings._flat,
    Format.MIMG: Surroundings._image,
    Format.VINTRP: Surroundings._interpolate,
    Format.EXP: Surroundings._export,
}
