"""Decides at which SIMD widths a shader is compiled, and counts what comes out.

A wider variant takes over the narrower one's registers and order if they fit, since those are the same at any width.
"""

import math
from functools import partial
from itertools import chain

from ...ir import Module
from ...ir.types import PRIVATE, SHARED
from ...knobs import Knob, Knobs
from ...limits import enforce
from ..lowering import lay_out
from ..target import BlockCycles, BlockListing, Code, Line
from . import cycles, isa
from .encoding import Geometry, Printer, label, natives, size_of
from .flow import final_flow
from .isa import Action, Instruction
from .registers import Allocator, Usage
from .select import select
from .simulator import simulate

METRICS = (
    *("instructions", "cycles", "registers", "code_size", "spills", "fills", "loops", "branches", "copies"),
    *("sends", "scratch", "lds"),
)

ESTIMATOR = Knob(
    "gen9.estimator",
    "whole-program",
    "How cycles are estimated: over the whole program, or for each block alone as in 2018.",
    choices=("whole-program", "per-block"),
)
REGISTERS = Knob(
    "gen9.registers",
    isa.GRF_COUNT,
    "The GRFs that a thread may use. Fewer drop the wide variants and force spills.",
    minimum=16,
    maximum=isa.GRF_COUNT,
)

WIDTHS = (8, 16, 32)
_MAX_WORKGROUP_THREADS = 56
_MIN_SCRATCH = 1024
_MAX_SHARED_BYTES = 65536


def generate(module: Module, knobs: Knobs) -> list[Code]:
    grfs, is_per_block = knobs[REGISTERS], knobs[ESTIMATOR] == "per-block"
    enforce(lay_out(module).sizes[SHARED], _MAX_SHARED_BYTES, "bytes of shared memory")
    allocator = Allocator(select(module, push_limit=grfs // 2))
    usage = None
    variants: list[_Variant] = []
    for width in _widths(module):
        if variants and not allocator.might_fit(width, grfs):
            break
        if usage is None or usage.grfs(width) > grfs:
            if variants:
                allocator = Allocator(select(module, push_limit=grfs // 2))
            usage = allocator.fit(width, grfs, may_spill=not variants)
        if usage is None or (variants and usage.scratch_bytes(width)):
            break
        variant = _Variant(allocator, usage, width)
        if module.stage == "fragment" and width == WIDTHS[-1] and variant.throughput <= variants[-1].throughput:
            break
        variants.append(variant)
        if usage.scratch_bytes(width):
            break
    return [variant.code(module, is_per_block) for variant in variants]


def _widths(module: Module) -> list[int]:
    """Returns the widths worth trying. Each is tried only if the one before it did not spill."""
    if module.stage == "vertex":
        return [WIDTHS[0]]
    if module.stage == "fragment" or module.workgroup_size is None:
        return list(WIDTHS)
    lanes = math.prod(module.workgroup_size)
    narrowest = next((width for width in WIDTHS if lanes <= width * _MAX_WORKGROUP_THREADS), WIDTHS[-1])
    # SIMD32 is only for a workgroup that needs it, and one that fits a single thread gains nothing from more lanes.
    return [8, 16] if narrowest == 8 < lanes else [narrowest]


class _Variant:
    def __init__(self, allocator: Allocator, usage: Usage, width: int) -> None:
        self._payload = allocator.payload
        self._usage = usage
        self._width = width
        self._flow = final_flow(allocator.program)
        self._natives = [
            [native for instr in block.instrs for native in natives(instr, width)] for block in self._flow.blocks
        ]
        self._weighted = [(block.weight, found) for block, found in zip(self._flow.blocks, self._natives, strict=True)]
        self._estimate = cycles.whole_program(self._weighted)

    @property
    def throughput(self) -> float:
        """Lanes a cycle. Always by the whole-program estimate, so that the choice of estimator changes no code."""
        return self._width / max(self._cycles(self._estimate), self._estimate.busiest)

    def _cycles(self, estimate: cycles.Estimate) -> int:
        blocks = zip(self._flow.blocks, estimate.steps, strict=True)
        return sum(block.weight * sum(chain.from_iterable(steps)) for block, steps in blocks)

    def code(self, module: Module, is_per_block: bool) -> Code:
        geometry = Geometry(self._usage, self._width)
        estimate = cycles.per_block(self._weighted) if is_per_block else self._estimate
        printer = Printer(geometry, self._flow)
        listings = []
        for number, ((weight, block), steps) in enumerate(zip(self._weighted, estimate.steps, strict=True)):
            issues, stalls = [issue for issue, _ in steps], [stall for _, stall in steps]
            total = BlockCycles(label(number), sum(issues), sum(stalls), weight)
            lines = list(map(Line, map(printer.text, block), stalls))
            listings.append(BlockListing(total, lines))
        metrics = self._metrics(module, self._cycles(estimate))
        return Code(
            f"SIMD{self._width}",
            metrics,
            listings,
            partial(simulate, self._natives, self._flow, geometry, self._payload),
        )

    def _metrics(self, module: Module, cycle_count: int) -> dict[str, int]:
        instrs = [native.instr for block in self._natives for native in block]
        actions = [instr.message.action for instr in instrs if instr.message]
        spills, fills = actions.count(Action.SPILL), actions.count(Action.FILL)
        sizes = lay_out(module).sizes
        scratch = sizes[PRIVATE] * self._width + self._usage.scratch_bytes(self._width)
        return {
            "instructions": len(instrs),
            "cycles": cycle_count,
            "registers": self._usage.grfs(self._width),
            "code_size": sum(map(size_of, instrs)),
            "spills": spills,
            "fills": fills,
            "loops": sum(jump.op is isa.WHILE for jump in self._flow.targets),
            "branches": len(self._flow.targets),
            "copies": sum(_is_copy(instr) for instr in instrs if instr.op is isa.MOV),
            "sends": len(actions) - spills - fills,
            "scratch": scratch and max(_MIN_SCRATCH, 1 << (scratch - 1).bit_length()),
            "lds": sizes[SHARED],
        }


def _is_copy(move: Instruction) -> bool:
    """Returns whether it changes nothing on the way."""
    return move.sources[0] == isa.Source(move.kind) and not (move.saturate or move.condition)
