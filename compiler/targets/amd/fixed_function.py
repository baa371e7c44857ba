"""Simulates what lies around a wave: the driver, the texture unit, the interpolators and the exports.

An interpolation weight is a token, which shows when an instruction has been given the wrong registers.
"""

from collections.abc import Callable

import numpy as np

from ...ir.arithmetic import Lanes, any_lane, extract_field, raw_bits, signed
from ...ir.types import I32
from ..machine import Reg, words_of
from . import isa
from .abi import Abi, InputWord, Preload
from .geometry_engine import GeometryEngine
from .lowering import OFFSET_BITS
from .memory_unit import MemoryUnit, table_address, token
from .opcode import Format, Instr
from .operands import M0, VGPRS
from .select_images import OFFSET_SPACING, ImageAccess
from .wave import Fault, Wave, from_words, to_words


class FixedFunction:
    def __init__(self, wave: Wave, abi: Abi, engine: GeometryEngine | None) -> None:
        self._engine = engine
        self._wave = wave
        self._run = wave.run
        self._inputs = wave.inputs
        self._memory = MemoryUnit(wave, abi)
        self._weights: dict[tuple[str, ...], list[Lanes]] = {}
        """The two interpolation weights of each mode."""
        for preload, reg in abi.preloads.items():
            values = self._preloaded(preload)
            if preload.kind == "barycentric":
                mode = preload.detail[:2]
                self._weights[mode] = [self._preloaded(Preload(preload.kind, (*mode, axis))) for axis in (0, 1)]
            wave.write(reg, values.astype(np.uint32) if values.dtype == bool else values)

    def execute(self, instr: Instr) -> None:
        if instr.op.format in (Format.SMEM, Format.EXP, Format.CONTROL) or any_lane(self._wave.active):
            if "inputs" in instr.attrs:
                self._fetch(instr)
            elif "image" in instr.attrs:
                self._image(instr)
            elif instr.op.format in _UNITS:
                _UNITS[instr.op.format](self, instr)
            else:
                self._memory.execute(instr)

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
            case "push_constant", (offset,):
                return self._memory.push_constant(offset)
            case "arguments", _:
                return np.array([self._inputs.arguments], np.uint64)
            case (("ngg" | "primitive"), _) if self._engine:
                return self._engine.preloaded(preload, self._wave)
            case "barycentric", _:
                return np.arange(self._wave.size, dtype=np.uint32) + token(preload)
        return np.array([token(preload)], np.uint32)

    def _system(self, name: str, component: int = 0) -> Lanes:
        return self._wave.own(self._run.system(name, component))

    def _input(self, word: InputWord, *mode: str) -> Lanes:
        return self._wave.own(self._all_inputs(word, *mode))

    def _all_inputs(self, word: InputWord, *mode: str) -> Lanes:
        return to_words(self._inputs.input(word.location, word.component, word.type, *mode))[word.word]

    # The texture unit.

    def _fetch(self, instr: Instr) -> None:
        wave, (index, descriptor, _) = self._wave, instr.args
        base = self._memory.resource(descriptor)
        vertices = wave.read_active(index, I32)
        if base[0] != table_address(Preload("vertex_buffers")) or (vertices >= self._inputs.lane_count).any():
            raise Fault("fetches from outside the vertex buffer")
        rows = [self._all_inputs(word)[vertices] if word else ~vertices for word in instr.attrs["inputs"]]
        wave.write_active(instr.defs[0], rows)

    def _image(self, instr: Instr) -> None:
        wave = self._wave
        access: ImageAccess = instr.attrs["image"]
        tuples = {
            "address": np.concatenate([wave.words(arg) for arg in instr.args[: access.addresses]]),
            "data": wave.words(instr.args[-1]),
        }
        resources = [self._memory.resource(arg) for arg in instr.args if type(arg) is Reg and arg.file is not VGPRS]
        if len(resources) > 1 and ("sampler", 0) not in access.sources and resources[0] != resources[1]:
            raise Fault("is given another image's sampler")
        args = []
        for value, (source, place) in zip(access.instr.args, access.sources, strict=True):
            if source in tuples:
                args.append(from_words(tuples[source][place:, wave.active], value.type))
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
        if wave.read(M0, I32)[0] != token(Preload("primitive_mask")):
            raise Fault("needs the primitive mask in m0")
        if instr.op is isa.V_INTERP_MOV:
            wave.write(instr.defs[0], self._input(word, "flat"))
            return
        weight = wave.read(instr.args[0], I32)
        if instr.op is isa.V_INTERP_P1:
            wave.write(instr.defs[0], weight ^ token(word))
            return
        weights = [(wave.read(instr.defs[0], I32) ^ token(word))[wave.active], weight[wave.active]]
        if at := instr.attrs.get("at"):
            values = self._inputs.input_at(at, wave.lanes, weights[: len(at.args)])
            wave.write_active(instr.defs[0], [to_words(values)[word.word]])
            return
        found = [each.tobytes() for each in weights]
        for mode, expected in self._weights.items():
            if found == [each[wave.active].tobytes() for each in expected]:
                wave.write(instr.defs[0], self._input(word, *mode))
                return
        raise Fault("is given registers that hold no interpolation weights")

    def _send_message(self, instr: Instr) -> None:
        assert self._engine
        self._engine.allocate(int(self._wave.read(M0, I32)[0]))

    def _export(self, instr: Instr) -> None:
        wave = self._wave
        if self._engine and instr.attrs["destination"] == "prim":
            self._engine.export_primitives(wave.lanes, wave.read_active(instr.args[0], I32))
        for channel, output in enumerate(instr.attrs["outputs"]):
            if output and output.word == 0:
                parts = instr.args[channel : channel + words_of(output.type)]
                rows = np.concatenate([wave.words(part) for part in parts])[:, wave.active]
                self._run.output(
                    output.name, output.number, output.component, wave.lanes, from_words(rows, output.type)
                )
        if instr.attrs["vm"]:  # the mask says which pixels are kept
            self._run.discard(np.flatnonzero(~wave.active[: wave.lane_count]) + wave.first_lane)


_UNITS: dict[Format, Callable[[FixedFunction, Instr], None]] = {
    Format.VINTRP: FixedFunction._interpolate,
    Format.CONTROL: FixedFunction._send_message,
    Format.EXP: FixedFunction._export,
}
