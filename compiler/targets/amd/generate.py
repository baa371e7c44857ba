"""Runs the back end's stages in order, and counts the metrics from the final code."""

import math
from functools import partial
from typing import NamedTuple

from ...ir import Module
from ...ir.types import PRIVATE, SHARED
from ...knobs import Knob, Knobs
from ...limits import enforce
from ..machine import Liveness, RegisterFile, Timing, remove_dead_code, schedule
from ..target import BlockCycles, BlockListing, Code, Line
from . import isa, occupancy
from .chip import MAX_VGPRS, Chip
from .clauses import form_clauses
from .combine import combine
from .control_flow import select
from .cycles import Estimate, completion_of, estimate
from .emitter import Emitter
from .encoding import size_of, text_of
from .hazards import insert_nops, wait_states_of
from .occupancy import Workgroup, allocated_sgprs, allocated_vgprs, round_up
from .opcode import Format, GfxLevel, Instr, Program
from .operands import SGPRS, VGPRS
from .peephole import finish_instructions
from .registers import Registers, allocate_registers
from .simulator import simulate
from .waits import insert_waits

METRICS = (
    *("instructions", "cycles", "registers", "code_size", "spills", "fills", "loops", "branches", "copies"),
    *("sgprs", "vgprs", "spilled_sgprs", "spilled_vgprs", "scratch", "max_waves", "wait_states", "inverse_throughput"),
    *("private_memory_vgprs", "lds", "pre_sched_sgprs", "pre_sched_vgprs"),
)

_KERNEL_LANES = 256
"""For a kernel that takes its size from the launch: the most that OpenCL allows by default on this GPU."""
_PACKING_SLACK = 2
"""Registers that the scheduler leaves to the allocator, since tuples never pack perfectly."""

_ByFile = dict[RegisterFile, int]


class Options(NamedTuple):
    """The knobs that every AMD target has."""

    max_vgprs: Knob[int]
    max_sgprs: Knob[int]
    schedule: Knob[bool]
    spare_waves: Knob[int]
    min_waves: Knob[int]

    @classmethod
    def of(cls, chip: Chip, spare_waves: int, min_waves: int) -> "Options":
        def number(name: str, default: int, help: str, minimum: int, maximum: int) -> Knob[int]:
            return Knob(f"{chip.name}.{name}", default, help, minimum=minimum, maximum=maximum)

        sgprs, waves = chip.addressable_sgprs, chip.max_waves
        return cls(
            number("max_vgprs", MAX_VGPRS, "The VGPRs that a program may use before it spills.", 16, MAX_VGPRS),
            number("max_sgprs", sgprs, "The SGPRs that a program may use before it spills.", 24, sgprs),
            Knob(f"{chip.name}.schedule", True, "Move loads up, and other work into the time that they take."),
            number(
                "spare_waves",
                spare_waves,
                "Waves of occupancy that the scheduler may give up to hide latency.",
                0,
                waves - 1,
            ),
            number("min_waves", min_waves, "The scheduler gives up no occupancy below this many waves.", 1, waves),
        )


def generate(chip: Chip, options: Options, module: Module, knobs: Knobs) -> list[Code]:
    emitter = Emitter(module, chip)
    program = select(emitter)
    remove_dead_code(program)
    combine(program)

    workgroup = _workgroup(emitter)
    fitting_vgprs = occupancy.vgprs_for(chip, occupancy.min_waves(chip, workgroup))
    limits = {SGPRS: knobs[options.max_sgprs], VGPRS: min(knobs[options.max_vgprs], fitting_vgprs)}
    liveness = Liveness(program, limits)
    demand = {file: max(liveness.pressure(file)) for file in limits}
    if knobs[options.schedule]:
        schedule(program, _timing(chip), _scheduling_limits(chip, options, limits, demand, workgroup, knobs), liveness)

    private_bytes = emitter.layout.sizes[PRIVATE]
    registers = allocate_registers(program, chip, limits[SGPRS], limits[VGPRS], private_bytes)
    finish_instructions(program, chip)
    insert_waits(program, chip)
    if chip.level is GfxLevel.GFX9:  # the hardware of GFX10.3 checks for hazards itself
        insert_nops(program)
    if chip.has(isa.S_CLAUSE):
        form_clauses(program)

    timing = estimate(program, chip, workgroup.lanes)
    metrics = _metrics(program, chip, registers, timing, workgroup) | {
        "private_memory_vgprs": private_bytes // 4,
        "lds": round_up(emitter.layout.sizes[SHARED], chip.lds_granule),
        "pre_sched_sgprs": demand[SGPRS],
        "pre_sched_vgprs": demand[VGPRS],
    }
    return [Code(None, metrics, _listing(program, chip, timing), partial(simulate, program, chip, emitter.abi))]


def _workgroup(emitter: Emitter) -> Workgroup:
    """Returns the lanes that run together and their LDS, in which a fragment shader's inputs wait too."""
    module, lds = emitter.module, emitter.layout.sizes[SHARED]
    usual_lanes = _KERNEL_LANES if module.stage == "compute" else emitter.chip.wave_size
    lanes = math.prod(module.workgroup_size or (usual_lanes,))
    enforce(lds, occupancy.LDS_PER_CU, "bytes of shared memory")
    inputs = len(emitter.abi.inputs) if module.stage == "fragment" else 0
    cus = emitter.chip.cus_per_workgroup if module.stage == "compute" else 1
    return Workgroup(lanes, lds + occupancy.LDS_PER_FRAGMENT_INPUT * inputs, cus)


def _timing(chip: Chip) -> Timing:
    """Returns the scheduler's view of time. Like ACO's, it hides the latency of results from any memory but the LDS."""
    cycles = {cls: max(cost.latency, 1) for cls, cost in chip.costs.items()}

    def latency(instr: Instr) -> int:
        return completion_of(instr, chip) if instr.op.access and instr.defs and instr.op.format is not Format.DS else 0

    return Timing(lambda instr: cycles[instr.op.cls] * instr.op.length, latency)


def _scheduling_limits(
    chip: Chip, options: Options, limits: _ByFile, demand: _ByFile, workgroup: Workgroup, knobs: Knobs
) -> _ByFile:
    sgprs, vgprs = (min(demand[file], limits[file]) for file in (SGPRS, VGPRS))
    fitting = occupancy.max_waves(chip, allocated_vgprs(chip, vgprs), allocated_sgprs(chip, sgprs), workgroup)
    waves = max(1, min(fitting, max(fitting - knobs[options.spare_waves], knobs[options.min_waves])))
    affordable = {SGPRS: occupancy.sgprs_for(chip, waves), VGPRS: occupancy.vgprs_for(chip, waves)}
    return {file: min(limit, affordable[file]) - _PACKING_SLACK for file, limit in limits.items()}


def _metrics(
    program: Program, chip: Chip, registers: Registers, timing: Estimate, workgroup: Workgroup
) -> dict[str, int]:
    instrs = list(program.instrs())
    scalar, vector = registers.scalar, registers.vector
    sgprs, vgprs = allocated_sgprs(chip, scalar.used, bool(registers.scratch)), allocated_vgprs(chip, vector.used)
    waves = occupancy.max_waves(chip, vgprs, sgprs, workgroup)
    filled = workgroup.lanes / round_up(workgroup.lanes, chip.wave_size)
    return {
        "instructions": len(instrs),
        "cycles": round(timing.latency),
        "registers": vector.used,
        "code_size": sum(size_of(instr, chip) for instr in instrs),
        "spills": scalar.spills + vector.spills,
        "fills": scalar.fills + vector.fills,
        "loops": _count_loops(program),
        "branches": sum(block.instrs[-1].op.format is Format.BRANCH for block in program.blocks if block.instrs),
        "copies": registers.copies,
        "sgprs": sgprs,
        "vgprs": vgprs,
        "spilled_sgprs": scalar.spilled,
        "spilled_vgprs": vector.spilled,
        "scratch": round_up(registers.scratch * chip.wave_size, occupancy.SCRATCH_GRANULE),
        "max_waves": waves,
        "wait_states": sum(wait_states_of(instr) for instr in instrs if instr.op is isa.S_NOP),
        "inverse_throughput": round(max(timing.latency / max(waves, 1), timing.busiest) / filled),
    }


def _count_loops(program: Program) -> int:
    position = {block: index for index, block in enumerate(program.blocks)}
    return sum(any(position[pred] >= position[block] for pred in block.wave_preds) for block in program.blocks)


def _listing(program: Program, chip: Chip, timing: Estimate) -> list[BlockListing]:
    labels = {block: f"BB{index}" for index, block in enumerate(program.blocks)}
    listing = []
    for block, label in labels.items():
        stalls = timing.stalls[block]
        cycles = BlockCycles(label, timing.issue[block], sum(stalls), block.weight)
        lines = list(map(Line, [text_of(instr, labels, chip) for instr in block.instrs], stalls))
        listing.append(BlockListing(cycles, lines))
    return listing
