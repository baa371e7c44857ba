"""Runs the back end's stages in order, and counts the metrics from the final code."""

import math
from functools import partial

from ...errors import UnsupportedError
from ...ir import Module
from ...ir.types import PRIVATE, SHARED
from ...knobs import Knob, Knobs
from ...limits import enforce
from ..machine import Liveness, Timing, remove_dead_code, schedule
from ..target import BlockCycles, BlockListing, Code, Line
from . import isa, occupancy
from .control_flow import select
from .cycles import Estimate, estimate, latency_of
from .emitter import Emitter
from .encoding import size_of, text_of
from .hazards import insert_nops, wait_states_of
from .isa import Format, Program
from .occupancy import Workgroup, allocated_sgprs, allocated_vgprs, round_up
from .operands import SGPRS, VGPRS, WAVE_SIZE
from .peephole import finish_instructions
from .registers import allocate_registers
from .simulator import simulate
from .waits import insert_waits

MAX_VGPRS = Knob("vega.max_vgprs", 256, "The VGPRs that a program may use before it spills.", minimum=16, maximum=256)
MAX_SGPRS = Knob("vega.max_sgprs", 102, "The SGPRs that a program may use before it spills.", minimum=24, maximum=102)
SCHEDULE = Knob("vega.schedule", True, "Move loads up, and other work into the time that they take.")
SPARE_WAVES = Knob(
    "vega.spare_waves", 3, "Waves of occupancy that the scheduler may give up to hide latency.", maximum=9
)
MIN_WAVES = Knob(
    "vega.min_waves", 5, "The scheduler gives up no occupancy below this many waves.", minimum=1, maximum=10
)
KNOBS = (MAX_VGPRS, MAX_SGPRS, SCHEDULE, SPARE_WAVES, MIN_WAVES)

# An export's latency holds up nothing but the end of the program.
_TIMING = Timing(lambda instr: instr.op.cycles, lambda instr: latency_of(instr) if instr.op.access == "load" else 0)
_PACKING_SLACK = 2
"""Registers that the scheduler leaves to the allocator, since tuples never pack perfectly."""


def generate(module: Module, knobs: Knobs) -> list[Code]:
    emitter = Emitter(module)
    program = select(emitter)
    remove_dead_code(program)

    private_bytes, lds = emitter.layout.sizes[PRIVATE], emitter.layout.sizes[SHARED]
    enforce(lds, occupancy.LDS_PER_UNIT, "bytes of shared memory")
    input_lds = occupancy.LDS_PER_FRAGMENT_INPUT * len(emitter.abi.inputs) if module.stage == "fragment" else 0
    workgroup = Workgroup(math.prod(module.workgroup_size or (WAVE_SIZE,)), lds + input_lds)
    enforce(workgroup.lanes, occupancy.MAX_WORKGROUP_LANES, "lanes in a workgroup")
    sgprs, vgprs = knobs[MAX_SGPRS], min(knobs[MAX_VGPRS], occupancy.vgprs_for(workgroup.least_waves))
    if any(reg.units.stop > (vgprs if reg.file is VGPRS else sgprs - 1) for reg in emitter.abi.preloads.values()):
        raise UnsupportedError("the program's inputs alone need more registers than it may use")

    liveness = Liveness(program, (SGPRS, VGPRS))
    needed_sgprs, needed_vgprs = (max(liveness.pressure(file)) for file in (SGPRS, VGPRS))
    if knobs[SCHEDULE]:
        fitting = occupancy.max_waves(
            allocated_vgprs(min(needed_vgprs, vgprs)), allocated_sgprs(min(needed_sgprs, sgprs)), workgroup
        )
        waves = min(fitting, max(fitting - knobs[SPARE_WAVES], knobs[MIN_WAVES]))
        limits = {SGPRS: min(sgprs, occupancy.sgprs_for(waves)), VGPRS: min(vgprs, occupancy.vgprs_for(waves))}
        schedule(program, _TIMING, {file: limit - _PACKING_SLACK for file, limit in limits.items()}, liveness)

    registers = allocate_registers(program, sgprs, vgprs, private_bytes)
    finish_instructions(program)
    insert_waits(program)
    insert_nops(program)

    instrs = list(program.instrs())
    timing = estimate(program)
    sgprs, vgprs = (
        allocated_sgprs(registers.scalar.used, bool(registers.scratch)),
        allocated_vgprs(registers.vector.used),
    )
    waves = occupancy.max_waves(vgprs, sgprs, workgroup)
    filled = workgroup.lanes / (workgroup.waves * WAVE_SIZE)
    metrics = {
        "instructions": len(instrs),
        "cycles": round(timing.latency),
        "registers": registers.vector.used,
        "code_size": sum(map(size_of, instrs)),
        "spills": registers.scalar.spills + registers.vector.spills,
        "fills": registers.scalar.fills + registers.vector.fills,
        "loops": _count_loops(program),
        "branches": sum(instr.op.format is Format.BRANCH for instr in instrs),
        "copies": registers.copies,
        "sgprs": sgprs,
        "vgprs": vgprs,
        "spilled_sgprs": registers.scalar.spilled,
        "spilled_vgprs": registers.vector.spilled,
        "private_memory_vgprs": private_bytes // 4,
        "scratch": round_up(registers.scratch * WAVE_SIZE, occupancy.SCRATCH_GRANULE),
        "lds": round_up(lds, occupancy.LDS_GRANULE),
        "max_waves": waves,
        "wait_states": sum(wait_states_of(instr) for instr in instrs if instr.op is isa.S_NOP),
        "inverse_throughput": round(max(timing.latency / waves, timing.busiest) / filled),
        "pre_sched_sgprs": needed_sgprs,
        "pre_sched_vgprs": needed_vgprs,
    }
    return [Code(None, metrics, _listing(program, timing), partial(simulate, program, emitter.abi))]


def _count_loops(program: Program) -> int:
    position = {block: index for index, block in enumerate(program.blocks)}
    return sum(any(position[pred] >= position[block] for pred in block.wave_preds) for block in program.blocks)


def _listing(program: Program, timing: Estimate) -> list[BlockListing]:
    labels = {block: f"BB{index}" for index, block in enumerate(program.blocks)}
    listing = []
    for block, label in labels.items():
        stalls = timing.stalls[block]
        cycles = BlockCycles(label, sum(instr.op.cycles for instr in block.instrs), sum(stalls), block.weight)
        lines = [Line(text_of(instr, labels), stall) for instr, stall in zip(block.instrs, stalls, strict=True)]
        listing.append(BlockListing(cycles, lines))
    return listing
