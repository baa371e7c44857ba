"""Runs the back end's stages in order, and counts the metrics from the final code."""

import math
from functools import partial

from ...ir import Module
from ...ir.types import PRIVATE, SHARED
from ...knobs import Knob, Knobs
from ...limits import enforce
from ..machine import Liveness, RegisterFile, Timing, remove_dead_code, schedule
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
from .registers import Registers, allocate_registers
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
_KERNEL_LANES = 256
"""For a kernel that takes its size from the launch: the most that OpenCL allows by default on this GPU."""
_PACKING_SLACK = 2
"""Registers that the scheduler leaves to the allocator, since tuples never pack perfectly."""

_ByFile = dict[RegisterFile, int]


def generate(module: Module, knobs: Knobs) -> list[Code]:
    emitter = Emitter(module)
    program = select(emitter)
    remove_dead_code(program)

    workgroup = _workgroup(emitter)
    limits = {SGPRS: knobs[MAX_SGPRS], VGPRS: min(knobs[MAX_VGPRS], occupancy.vgprs_for(workgroup.least_waves))}
    liveness = Liveness(program, limits)
    demand = {file: max(liveness.pressure(file)) for file in limits}
    if knobs[SCHEDULE]:
        schedule(program, _TIMING, _scheduling_limits(limits, demand, workgroup, knobs), liveness)

    private_bytes = emitter.layout.sizes[PRIVATE]
    registers = allocate_registers(program, limits[SGPRS], limits[VGPRS], private_bytes)
    finish_instructions(program)
    insert_waits(program)
    insert_nops(program)

    timing = estimate(program)
    metrics = _metrics(program, registers, timing, workgroup) | {
        "private_memory_vgprs": private_bytes // 4,
        "lds": round_up(emitter.layout.sizes[SHARED], occupancy.LDS_GRANULE),
        "pre_sched_sgprs": demand[SGPRS],
        "pre_sched_vgprs": demand[VGPRS],
    }
    return [Code(None, metrics, _listing(program, timing), partial(simulate, program, emitter.abi))]


def _workgroup(emitter: Emitter) -> Workgroup:
    """Outside compute shaders, each wave is on its own. A fragment shader's inputs wait in the LDS."""
    module, lds = emitter.module, emitter.layout.sizes[SHARED]
    usual_lanes = _KERNEL_LANES if module.stage == "compute" else WAVE_SIZE
    lanes = math.prod(module.workgroup_size or (usual_lanes,))
    enforce(lds, occupancy.LDS_PER_UNIT, "bytes of shared memory")
    inputs = len(emitter.abi.inputs) if module.stage == "fragment" else 0
    return Workgroup(lanes, lds + occupancy.LDS_PER_FRAGMENT_INPUT * inputs)


def _scheduling_limits(limits: _ByFile, demand: _ByFile, workgroup: Workgroup, knobs: Knobs) -> _ByFile:
    sgprs, vgprs = (min(demand[file], limits[file]) for file in (SGPRS, VGPRS))
    fitting = occupancy.max_waves(allocated_vgprs(vgprs), allocated_sgprs(sgprs), workgroup)
    waves = max(1, min(fitting, max(fitting - knobs[SPARE_WAVES], knobs[MIN_WAVES])))
    affordable = {SGPRS: occupancy.sgprs_for(waves), VGPRS: occupancy.vgprs_for(waves)}
    return {file: min(limit, affordable[file]) - _PACKING_SLACK for file, limit in limits.items()}


def _metrics(program: Program, registers: Registers, timing: Estimate, workgroup: Workgroup) -> dict[str, int]:
    instrs = list(program.instrs())
    scalar, vector = registers.scalar, registers.vector
    sgprs, vgprs = allocated_sgprs(scalar.used, bool(registers.scratch)), allocated_vgprs(vector.used)
    waves = occupancy.max_waves(vgprs, sgprs, workgroup)
    filled = workgroup.lanes / (workgroup.waves * WAVE_SIZE)
    return {
        "instructions": len(instrs),
        "cycles": round(timing.latency),
        "registers": vector.used,
        "code_size": sum(map(size_of, instrs)),
        "spills": scalar.spills + vector.spills,
        "fills": scalar.fills + vector.fills,
        "loops": _count_loops(program),
        "branches": sum(block.instrs[-1].op.format is Format.BRANCH for block in program.blocks if block.instrs),
        "copies": registers.copies,
        "sgprs": sgprs,
        "vgprs": vgprs,
        "spilled_sgprs": scalar.spilled,
        "spilled_vgprs": vector.spilled,
        "scratch": round_up(registers.scratch * WAVE_SIZE, occupancy.SCRATCH_GRANULE),
        "max_waves": waves,
        "wait_states": sum(wait_states_of(instr) for instr in instrs if instr.op is isa.S_NOP),
        "inverse_throughput": round(max(timing.latency / max(waves, 1), timing.busiest) / filled),
    }


def _count_loops(program: Program) -> int:
    position = {block: index for index, block in enumerate(program.blocks)}
    return sum(any(position[pred] >= position[block] for pred in block.wave_preds) for block in program.blocks)


def _listing(program: Program, timing: Estimate) -> list[BlockListing]:
    labels = {block: f"BB{index}" for index, block in enumerate(program.blocks)}
    listing = []
    for block, label in labels.items():
        stalls = timing.stalls[block]
        cycles = BlockCycles(label, sum(instr.op.cycles for instr in block.instrs), sum(stalls), block.weight)
        lines = list(map(Line, [text_of(instr, labels) for instr in block.instrs], stalls))
        listing.append(BlockListing(cycles, lines))
    return listing
