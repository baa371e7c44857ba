"""Executes the final code, one wave at a time, on one of the verifier's sets of inputs.

Registers start as garbage, and whatever the driver would pass is checked where it is used. So a value in the wrong
register, a wrong mask or a missing wait shows as a difference from the interpreter, or at once as an error.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import repeat

import numpy as np

from ...ir import ops
from ...ir.arithmetic import Lanes, any_lane, count_bits
from ...ir.types import BOOL, I32
from ...verify import Execution, MiscompileError, SeededInputs
from . import isa
from .abi import Abi
from .chip import Chip
from .dpp import NOWHERE, ROW, Dpp
from .encoding import text_of
from .fixed_function import FixedFunction
from .geometry_engine import CULLING, GeometryEngine, random_triangles
from .ngg_abi import CULLS_ANY, Field
from .opcode import ISA, Format, GfxLevel, Instr, Opcode, Program
from .shuffles import HALF_WAVE
from .wave import PROGRAM_COUNTER, Fault, Scoreboard, Wave, from_words

_IS_TAKEN: dict[Opcode, Callable[[Wave, Instr], object]] = {
    isa.S_BRANCH: lambda wave, _: True,
    isa.S_CBRANCH_SCC0: lambda wave, _: not wave.scc[0],
    isa.S_CBRANCH_SCC1: lambda wave, _: wave.scc[0],
    isa.S_CBRANCH_EXECZ: lambda wave, _: not any_lane(wave.active),
    isa.S_CBRANCH_EXECNZ: lambda wave, _: any_lane(wave.active),
    isa.S_CBRANCH_VCCZ: lambda wave, branch: not any(wave.words(branch.args[0]).tobytes()),
    isa.S_CBRANCH_VCCNZ: lambda wave, branch: any(wave.words(branch.args[0]).tobytes()),
}


def simulate(program: Program, chip: Chip, abi: Abi, inputs: SeededInputs) -> Execution:
    """Runs the code. A shader that can cull runs with culling too, and the vertices that survive report that run."""
    run = Execution(inputs, chip.wave_size)
    if not chip.uses_ngg(abi.stage):
        run.run_subgroups(partial(_run_wave, program, chip, abi, run, None))
        return run
    triangles = random_triangles(inputs.lane_count, inputs.seed)
    draw(program, chip, abi, run, triangles, {}).vertex_of_each_lane()
    if CULLS_ANY.preload in abi.preloads:
        culled = Execution(inputs, chip.wave_size)
        survivors = draw(program, chip, abi, culled, triangles, CULLING).vertex_of_each_lane()
        for key, values in culled.outputs.items():
            run.output(*key, survivors, values[: len(survivors)])
    return run


def draw(
    program: Program, chip: Chip, abi: Abi, run: Execution, triangles: Lanes, settings: Mapping[Field, int]
) -> GeometryEngine:
    """Runs a primitive shader on some triangles, with the driver's settings for culling."""
    engine = GeometryEngine(run, triangles, settings)
    run.run_subgroups(partial(_run_wave, program, chip, abi, run, engine))
    return engine


def _run_wave(
    program: Program, chip: Chip, abi: Abi, run: Execution, engine: GeometryEngine | None, lanes: Lanes
) -> Iterator[None]:
    """Runs one wave to its end, and yields at each barrier."""
    wave, scoreboard = Wave(chip, run, lanes), Scoreboard(chip)
    fixed_function = FixedFunction(wave, abi, engine)
    positions = {block: position for position, block in enumerate(program.blocks)}
    position, salu = 0, Format.SALU
    while True:
        instrs = program.blocks[position].instrs
        position += 1
        run.step(len(instrs))
        for instr in instrs:
            op = instr.op
            try:
                if not chip.has(op):
                    raise Fault(f"does not exist on {chip.name}")
                if op.function is None or not scoreboard.is_idle:
                    scoreboard.issue(instr)
                if op.function is not None:
                    (_scalar if op.format is salu else _vector)(wave, instr)
                    if not instr.attrs:
                        continue
                elif op in _SPECIAL:
                    _SPECIAL[op](wave, instr)
                elif op.format is Format.BRANCH:
                    if _IS_TAKEN[op](wave, instr):
                        position = positions[instr.attrs["target"]]
                elif op.format is not Format.CONTROL or op is isa.S_SENDMSG:
                    fixed_function.execute(instr)
                if "is_shared" in instr.attrs:
                    wave.share_between_halves(instr.defs[0])
            except Fault as fault:
                text = op.name if op.format is Format.BRANCH else text_of(instr, {}, chip)
                raise MiscompileError(f"miscompiled by the back end: `{text}` {fault}") from None
            if op is isa.S_ENDPGM:
                return
            if op is isa.S_BARRIER:
                yield


def _scalar(wave: Wave, instr: Instr) -> None:
    op = instr.op
    assert op.function is not None
    args = list(map(wave.read, instr.args, op.types))
    if op.reads:
        args.append(wave.scc)
    result = op.function(*args)
    if op.writes:
        wave.scc = op.carry(*args) if op.carry else result.astype(bool)
    if op.result is not BOOL:
        wave.write(instr.defs[0], result)


def _vector(wave: Wave, instr: Instr) -> None:
    op, attrs = instr.op, instr.attrs
    assert op.function is not None
    if not attrs and not op.carry and op not in isa.ACCUMULATORS:
        wave.write(instr.defs[0], op.function(*map(wave.read, instr.args, op.types, repeat(wave.size))))
        return
    if "packed" in attrs:
        words = [wave.read(arg, I32) for arg in instr.args]
        wave.write(instr.defs[0], attrs["packed"].compute(op.function, words, op.result.dtype))
        return
    if "sdwa" in attrs:
        fields = zip(attrs["sdwa"].sources, instr.args, op.types, strict=False)
        args = [from_words(field.read(wave.words(arg)), type) for field, arg, type in fields]
    else:
        args = list(map(wave.read, instr.args, op.types, repeat(wave.size)))
    if op in isa.ACCUMULATORS:
        args[2] = wave.read(instr.defs[0], op.result)
    if attrs:
        absolute, negated = attrs.get("abs", 0), attrs.get("neg", 0)
        for index in range(len(args)):
            if absolute >> index & 1:
                args[index] = np.abs(args[index])
            if negated >> index & 1:
                args[index] = np.negative(args[index])
        if "dpp" in attrs:
            args[0] = _from_lanes(wave, args[0], np.array(attrs["dpp"].sources[: wave.size]))
    result = op.function(*args)
    if "omod" in attrs:
        result = ops.evaluate(ops.FMUL, op.result, [result, np.array([attrs["omod"]], result.dtype)])
    if "clamp" in attrs:
        result = ops.evaluate(ops.FSAT, op.result, [result])
    if "dpp" in attrs:
        result = np.where(_is_written(wave, attrs["dpp"]), result, wave.read(instr.defs[0], op.result))
    if "sdwa" in attrs:
        result = attrs["sdwa"].merge(result, wave.read(instr.args[-1], I32))
    carry = op.carry(*args) if op.carry else None  # before the result overwrites an argument
    wave.write(instr.defs[0], result)
    if carry is not None:
        wave.write(instr.defs[1], carry)


def _can_read(wave: Wave, sources: Lanes) -> Lanes:
    return np.asarray((sources != NOWHERE) & wave.active[sources])


def _from_lanes(wave: Wave, values: Lanes, sources: Lanes) -> Lanes:
    """Returns the value of each source lane, or zero where that is inactive."""
    return np.where(_can_read(wave, sources), values[sources], values.dtype.type(0))


def _is_written(wave: Wave, dpp: Dpp) -> Lanes:
    in_rows = dpp.row_mask >> np.arange(wave.size) // ROW & 1 == 1
    return np.asarray(in_rows & (_can_read(wave, np.array(dpp.sources[: wave.size])) | dpp.reads_zero))


def _save_exec(combine: Callable[[Lanes, Lanes], Lanes], wave: Wave, instr: Instr) -> None:
    active = wave.read(wave.exec, wave.mask_type)
    combined = combine(wave.read(instr.args[0], wave.mask_type), active)
    wave.write(instr.defs[0], active)
    wave.write(wave.exec, combined)
    wave.scc = combined.astype(bool)


def _swap(wave: Wave, instr: Instr) -> None:
    for reg, values in zip(instr.defs, [wave.read(arg, I32).copy() for arg in instr.args], strict=True):
        wave.write(reg, values)


def _read_lane(wave: Wave, instr: Instr) -> None:
    lane = wave.read(instr.args[1], I32)[0] % wave.size if instr.op is isa.V_READLANE else wave.active.argmax()
    wave.write(instr.defs[0], wave.read(instr.args[0], I32)[[lane]])


def _write_lane(wave: Wave, instr: Instr) -> None:
    value, lane = (wave.read(arg, I32)[0] for arg in instr.args)
    wave.vgprs[instr.defs[0].number, lane] = value


def _permute(wave: Wave, instr: Instr) -> None:
    addresses, values = (wave.read(arg, I32) for arg in instr.args)
    reach = wave.size if wave.chip.level is GfxLevel.GFX9 else HALF_WAVE
    wave.write(instr.defs[0], _from_lanes(wave, values, np.arange(wave.size) & -reach | addresses // 4 % reach))


def _swap_rows(wave: Wave, instr: Instr) -> None:
    wave.write(instr.defs[0], _from_lanes(wave, wave.read(instr.args[0], I32), np.arange(wave.size) ^ ROW))


def _permute_across_rows(wave: Wave, instr: Instr) -> None:
    """Gives each lane one from the other row of its pair. The selectors hold four bits for each lane of a row."""
    values, low, high = (wave.read(arg, I32) for arg in instr.args)
    lanes = np.arange(wave.size)
    chosen = np.where(lanes % ROW < ROW // 2, low, high) >> 4 * (lanes % 8) & ROW - 1
    sources = (lanes ^ ROW) & -ROW | chosen
    wave.write(instr.defs[0], np.where(wave.active[sources], values[sources], wave.read(instr.defs[0], I32)))


def _count_lanes_below(wave: Wave, instr: Instr) -> None:
    mask, base = (wave.read(arg, I32) for arg in instr.args)
    below = np.clip(np.arange(wave.size) - (32 if instr.op is isa.V_MBCNT_HI else 0), 0, 32)
    wave.write(instr.defs[0], count_bits(mask & (2**below - 1).astype(np.uint32)) + base)


_SPECIAL: dict[Opcode, Callable[[Wave, Instr], None]] = {
    **{
        ISA[f"s_{name}_saveexec_b{bits}"]: partial(_save_exec, combine)
        for name, combine in (("and", np.bitwise_and), ("andn1", lambda a, b: ~a & b), ("or", np.bitwise_or))
        for bits in (32, 64)
    },
    isa.S_GETPC: lambda wave, instr: wave.write(instr.defs[0], np.array([PROGRAM_COUNTER], np.uint64)),
    isa.V_SWAP: _swap,
    isa.V_READFIRSTLANE: _read_lane,
    isa.V_READLANE: _read_lane,
    isa.V_WRITELANE: _write_lane,
    isa.DS_BPERMUTE: _permute,
    isa.DS_SWAP_ROWS: _swap_rows,
    isa.V_PERMLANEX16: _permute_across_rows,
    isa.V_MBCNT_LO: _count_lanes_below,
    isa.V_MBCNT_HI: _count_lanes_below,
}
