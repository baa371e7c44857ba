"""Interprets valid IR at any stage, running a whole workgroup in lockstep under a mask. It is the reference."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..ir import Block, Const, Function, If, Instr, Loop, Module, Region, Type, Value, Variable, ops, undef
from ..ir.arithmetic import Lanes, any_lane
from ..ir.cfg import enclosing_loop
from ..ir.memory import root_of
from ..ir.types import CONSTANT, GLOBAL, PRIVATE
from .accesses import Accesses, is_private, spacecast
from .addresses import choose_element
from .cross_lane import across_lanes
from .decoding import DecodedModule
from .errors import EndlessLoopError, InconclusiveError
from .execution import TEXEL_STRIDE, Execution, OutputKey, data_positions
from .inputs import BOUND_SPACES, SeededInputs
from .noise import any_bits
from .shadow import Hazards
from .tracked import Tracked, choose, compute, either, some
from .undef_propagation import Scope, UndefRegion

DEFAULT_SUBGROUP_SIZE = 64

_MAX_RUNS = 5
_FIRST_PROGRESS_CHECK = 32
_EVERY_LANE = np.ones(1, bool)


def interpret(
    decoded: DecodedModule, inputs: SeededInputs, subgroup_size: int = DEFAULT_SUBGROUP_SIZE, layout_shift: int = 0
) -> "Interpretation":
    """Runs a module, repeating the run until it finds no new race.

    Raises InconclusiveError at a limit. `layout_shift` moves the private and shared variables.
    """
    hazards = Hazards()
    for _ in range(_MAX_RUNS):
        known = hazards.discoveries
        interpretation = Interpretation(decoded.module, inputs, subgroup_size, hazards, layout_shift)
        with np.errstate(all="ignore"):
            Interpreter(decoded, interpretation).run()
        if hazards.discoveries == known:
            return interpretation
    raise InconclusiveError("it has too many data races to track")


class Interpretation(Execution):
    """An execution that also knows what other valid executions could have done differently."""

    def __init__(
        self, module: Module, inputs: SeededInputs, subgroup_size: int, hazards: Hazards, layout_shift: int = 0
    ) -> None:
        super().__init__(inputs, subgroup_size)
        self.step_limit = inputs.step_limit
        self.accesses = Accesses(module, self, hazards, layout_shift)
        self.output_types: dict[OutputKey, Type] = {}
        self.undefined_outputs: dict[OutputKey, Lanes] = {}
        self.poisoned = np.zeros(inputs.lane_count, bool)
        """The lanes whose outputs, and whether they discard, are undefined."""


class _Values(dict[Value, Tracked]):
    """Makes literals and variables as they are asked for."""

    def __init__(self, run: Interpretation) -> None:
        self._inputs, self._accesses = run.inputs, run.accesses

    def __missing__(self, value: Value) -> Tracked:
        if isinstance(value, Variable):
            tracked = Tracked(self._accesses.address_of(value))
        elif isinstance(value, Const) and value.type.kind == "float":
            tracked = Tracked(value.lanes.repeat(self._inputs.lane_count))  # NumPy is slow to broadcast
        elif isinstance(value, Const):
            # A literal pointer into a buffer names no binding, so it points nowhere in particular.
            tracked = Tracked(value.lanes, _EVERY_LANE if value.type in BOUND_SPACES else None)
        else:
            tracked = Tracked(any_bits(self._inputs.hashes("undef", value.type.name), value.type), _EVERY_LANE)
        if value.type in BOUND_SPACES:
            tracked = Tracked(tracked.lanes.astype(np.uint64), tracked.undefined)
        self[value] = tracked
        return tracked


@dataclass(slots=True)
class _Arrival:
    """The lanes that wait at a join, and the values that they brought."""

    mask: Lanes
    values: dict[Value, Tracked]


class Interpreter:
    def __init__(self, decoded: DecodedModule, run: Interpretation) -> None:
        self._decoded, self._module = decoded, decoded.module
        self._run, self._inputs, self._accesses = run, run.inputs, run.accesses
        self._values = _Values(run)
        self._active: Lanes = np.ones(run.inputs.lane_count, bool)
        self._ended = self._demoted = self._poisoned = self._no_lanes = ~self._active
        self._arrivals: dict[Block | Function, _Arrival] = {}
        self._call_stack: list[tuple[Function, list[Value]]] = []
        self._undef_regions: dict[Scope, dict[UndefRegion, Lanes]] = {}

    def run(self) -> None:
        self._function(self._module.entry, [])
        self._accesses.shadow.end_phase()

    def results_of(self, instr: Instr, args: list[Tracked], active: Lanes) -> list[Tracked] | None:
        """Executes an instruction other than an ALU's. None means that it set its own results, and may end lanes."""
        self._active = active
        return _HANDLERS[instr.op](self, instr, args)

    # Control flow. `_active` holds the lanes that are running; the others wait in `_arrivals`.

    def _function(self, function: Function, results: list[Value]) -> None:
        self._call_stack.append((function, results))
        if function is not self._module.entry:
            self._accesses.private.enter(function.variables)
        self._region(function.body)
        self._call_stack.pop()
        self._join(function, function)

    def _region(self, region: Region) -> None:
        block = region.first
        while self._block(block):
            node = block.next
            if node is None:
                self._leave(block)
                return
            if isinstance(node, If):
                self._if(node)
            else:
                self._leave(block)
                self._loop(node)
            if not self._join(node.after, node):
                return
            block = node.after

    def _block(self, block: Block) -> bool:
        """Runs a block, and returns whether any lane is still running."""
        steps, values, private = self._decoded.steps(block), self._values, self._accesses.private
        self._count(block, len(steps) + len(block.phis) + 1)
        # Verification spends most of its time here, so the common cases are spelled out.
        for instr, function in steps:
            args = instr.args
            if function is not None:
                a = values[args[0]]
                if len(args) == 2:
                    b = values[args[1]]
                    if a.undefined is b.undefined is None:
                        values[instr.result] = Tracked(function(a.lanes, b.lanes))
                        continue
                elif len(args) == 3:
                    b, c = values[args[1]], values[args[2]]
                    if a.undefined is b.undefined is c.undefined is None:
                        values[instr.result] = Tracked(function(a.lanes, b.lanes, c.lanes))
                        continue
                elif len(args) == 1 and a.undefined is None:
                    values[instr.result] = Tracked(function(a.lanes))
                    continue
            elif instr.op is ops.LOAD and args[0].type is PRIVATE and len(instr.results) == 1:
                a, result = values[args[0]], instr.result
                if a.undefined is None and result.type not in BOUND_SPACES:
                    values[result] = private.load(a.lanes, instr.attrs["offset"], result.type, self._active)
                    continue
            elif instr.op is ops.STORE and args[0].type is PRIVATE and len(args) == 2:
                a = values[args[0]]
                if a.undefined is None and args[1].type not in BOUND_SPACES:
                    outside = private.store(a.lanes, instr.attrs["offset"], values[args[1]], self._active)
                    if outside is not None:
                        self._poison_lanes(instr, outside)
                    continue
            if not self._execute(instr):
                return False
        return True

    def _count(self, block: Block, steps: int) -> None:
        self._run.blocks_run.add(block)
        self._run.step(steps)

    def _execute(self, instr: Instr) -> bool:
        """Executes any instruction, and returns whether any lane is still running."""
        values = self._values
        args = [values[arg] for arg in instr.args]
        if instr.op.function is not None:
            values[instr.result] = compute(instr, args)
        elif (results := self.results_of(instr, args, self._active)) is None:
            return any_lane(self._active)
        else:
            values.update(zip(instr.results, results, strict=True))
        return True

    def _if(self, node: If) -> None:
        condition, active = self._values[node.condition], self._active
        if (unsure := self._not_yet_poisoned(self._undefined_here(condition))) is not None:
            self._enter_undef_region(self._decoded.undef_region(node), unsure)
        if len(condition.lanes) == 1:
            self._region(node.then if condition.lanes[0] else node.orelse)
            return
        taken = active & condition.lanes
        if not any_lane(taken):
            self._region(node.orelse)
            return
        self._active = taken
        self._region(node.then)
        self._active = active ^ taken
        if any_lane(self._active):
            self._region(node.orelse)

    def _loop(self, loop: Loop) -> None:
        """Runs a loop. Now and then it checks that the loop has an exit, and that a trip still changes something."""
        trips, check_at, state = 0, _FIRST_PROGRESS_CHECK, None
        while self._join(loop.header, None):
            trips += 1
            if trips == check_at:
                state = self._state_at(loop)
            elif trips > check_at:
                if state == self._state_at(loop) or not _has_exit(loop):
                    raise EndlessLoopError(self._run.steps)
                check_at *= 4
            self._region(loop.body)

    def _state_at(self, loop: Loop) -> list[bytes]:
        """Returns all that decides what the next trip of a loop does."""
        carried = [self._values[phi.result].lanes for phi in loop.header.phis]
        memories = [self._run.memory.data, *self._accesses.private.arrays()]
        return [array.tobytes() for array in (self._active, self._demoted, *carried, *memories)]

    def _leave(self, block: Block) -> None:
        """Sends the running lanes along the block's one edge."""
        target: Block | Function
        if block.succs:
            target, moves = block.succs[0], self._decoded.moves(block)
        else:
            target, results = self._call_stack[-1]
            returned = block.jump.args if block.jump else [undef(result.type) for result in results]
            moves = list(zip(results, returned, strict=True))
            if target is self._module.entry:
                self._ended = self._ended | self._active
        values, active = self._values, self._active
        if (arrival := self._arrivals.get(target)) is None:
            self._arrivals[target] = _Arrival(active, {result: values[value] for result, value in moves})
            return
        arrival.mask = arrival.mask | active
        for result, value in moves:
            if values[value] is not arrival.values[result]:
                arrival.values[result] = choose(active, values[value], arrival.values[result])

    def _join(self, target: Block | Function, scope: Scope | None) -> bool:
        """Resumes the lanes that wait at the end of a scope, and returns whether there are any."""
        arrival = self._arrivals.pop(target, None) or _Arrival(self._no_lanes, {})
        self._active = arrival.mask
        self._values.update(arrival.values)
        if scope in self._undef_regions:
            self._leave_undef_regions(scope, arrival.values)
        return any_lane(arrival.mask)

    def _call(self, instr: Instr, args: list[Tracked]) -> None:
        callee = self._module.callees[instr.attrs["function"]]
        self._values.update(zip(callee.params, args, strict=True))
        self._function(callee, instr.results)

    def _kill(self, instr: Instr, args: list[Tracked]) -> None:
        self._poison_lanes(instr, self._undefined_here(args[0]))
        killed = self._active & args[0].lanes
        self._run.discard(killed)
        if instr.op is ops.DEMOTE:
            self._demoted = self._demoted | killed
        else:
            self._ended, self._active = self._ended | killed, self._active & ~killed

    def _barrier(self, instr: Instr, args: list[Tracked]) -> None:
        # One that only some lanes reach orders nothing, so the accesses around it count as racing.
        if (self._active | self._ended).all() and not self._undef_regions:
            self._accesses.shadow.end_phase()

    # Undefined control flow.

    def _undefined_here(self, value: Tracked) -> Lanes | None:
        return None if value.undefined is None else some(value.undefined & self._active)

    def _enter_undef_region(self, region: UndefRegion, mask: Lanes) -> None:
        masks = self._undef_regions.setdefault(region.scope, {})
        masks[region] = masks.get(region, mask) | mask
        if region.scope is self._module.entry:
            self._poisoned = self._poisoned | mask

    def _not_yet_poisoned(self, mask: Lanes | None) -> Lanes | None:
        """Returns the masked lanes that are not poisoned. A poisoned lane is undefined to its end already."""
        return None if mask is None else some(mask & ~self._poisoned)

    def _poison_lanes(self, instr: Instr, mask: Lanes | None) -> None:
        if (mask := self._not_yet_poisoned(mask)) is not None:
            self._enter_undef_region(self._decoded.undef_region(instr.block), mask)

    def _leave_undef_regions(self, scope: Scope, results: Iterable[Value]) -> None:
        for region, mask in self._undef_regions.pop(scope).items():
            for write in region.writes:
                self._mark_undefined(write, mask, region.blocks)
            for result in results:
                value = self._values[result]
                self._values[result] = Tracked(value.lanes, either(value.undefined, mask))
            if scope is self._module.entry:
                self._run.poisoned |= mask

    def _mark_undefined(self, write: Instr, mask: Lanes, skipped_blocks: set[Block]) -> None:
        """Marks all that a write could reach as undefined.

        The root of its pointer narrows that down, where it is known.
        """
        root = root_of(write.args[0])
        if root.instr is not None:
            is_known = root in self._values and root.instr.block not in skipped_blocks
        else:
            is_known = isinstance(root, Variable) or (not skipped_blocks and not root.is_literal)
        pointer = None
        if is_known and ((undefined := self._values[root].undefined) is None or some(undefined & mask) is None):
            pointer = self._values[root].lanes
        if "roles" in write.attrs:
            self._accesses.mark_undefined(GLOBAL, None if pointer is None else self._inputs.image_start(pointer), mask)
        else:
            self._accesses.mark_undefined(write.args[0].type if pointer is None else root.type, pointer, mask)

    # Memory.

    def _load(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        space, offset, results = instr.args[0].type, instr.attrs["offset"], []
        for result in instr.results:
            results.append(self._accesses.load(space, args[0], offset, result.type, self._active))
            offset += result.type.size
        return results

    def _writers(self, instr: Instr, space: Type, pointer: Tracked) -> Lanes | None:
        """Returns the lanes that perform a write. A demoted lane writes only to its private memory."""
        if (wild := self._undefined_here(pointer)) is not None:
            self._mark_undefined(instr, wild, set())
            self._poison_lanes(
                instr, some(wild & is_private(space, pointer.lanes))
            )  # it may even hit a spilled register
        if not any_lane(self._demoted):
            return self._active
        return some(self._active & (~self._demoted | is_private(space, pointer.lanes)))

    def _store(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        space, offset = instr.args[0].type, instr.attrs["offset"]
        if (writers := self._writers(instr, space, args[0])) is not None:
            for stored, value in zip(instr.args[1:], args[1:], strict=True):
                self._poison_lanes(
                    instr, self._accesses.store(space, args[0].lanes, offset, stored.type, value, writers)
                )
                offset += stored.type.size
        return []

    def _atomic(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        return self._update(instr, instr.args[0].type, args[0], instr.attrs["offset"], args[1:])

    def _update(self, instr: Instr, space: Type, pointer: Tracked, offset: int, data: list[Tracked]) -> list[Tracked]:
        type, operation = instr.result.type, instr.attrs["operation"]
        nothing = self._values[undef(type)]
        if (writers := self._writers(instr, space, pointer)) is None:
            return [nothing]
        old = self._accesses.atomic(space, pointer, offset, operation, type, data, writers, instr.is_used)
        return [choose(self._active & ~writers, nothing, old)]

    def _storage_image(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        positions = data_positions(instr)
        undefined = either(*[arg.undefined for index, arg in enumerate(args) if index not in positions])
        texels = Tracked(self._inputs.texel_addresses(instr, [arg.lanes for arg in args]), undefined)
        if instr.op is ops.IMAGE_ATOMIC:
            return self._update(instr, GLOBAL, texels, 0, [args[position] for position in positions])
        if positions and (writers := self._writers(instr, GLOBAL, texels)) is not None:
            for index, position in enumerate(positions):
                type = instr.args[position].type
                self._accesses.store(GLOBAL, texels.lanes, index * TEXEL_STRIDE, type, args[position], writers)
        return [
            self._accesses.load(GLOBAL, texels, index * TEXEL_STRIDE, result.type, self._active)
            for index, result in enumerate(instr.results)
        ]

    # The shader's interface, and the rest.

    def _argument(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        start = Tracked(np.array([self._inputs.arguments], np.uint64))
        return [self._accesses.load(CONSTANT, start, instr.attrs["offset"], instr.result.type, self._active)]

    def _output(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        run, active, lanes, undefined = self._run, self._active, args[0].lanes, args[0].undefined
        key = instr.attrs["name"], instr.attrs["index"], instr.attrs["component"]
        run.output(*key, active.nonzero()[0], lanes[active] if len(lanes) > 1 else lanes)
        run.output_types[key] = instr.args[0].type
        earlier = run.undefined_outputs.get(key, True)
        run.undefined_outputs[key] = np.where(active, False if undefined is None else undefined, earlier)
        return []

    def _across_lanes(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        # GPUs differ in whether demoted lanes take part in subgroup operations.
        unsure = self._demoted if instr.op.effect is ops.Effect.SUBGROUP else self._no_lanes
        for masks in self._undef_regions.values():
            for mask in masks.values():
                unsure = unsure | mask
        return [across_lanes(instr, args, self._active, unsure, self._run.subgroup_size)]

    def _pure(self, instr: Instr, args: list[Tracked]) -> list[Tracked]:
        undefined = either(*[arg.undefined for arg in args])
        results = _evaluate_pure(self._run, instr, [arg.lanes for arg in args])
        return [Tracked(lanes, undefined) for lanes in results]


def _has_exit(loop: Loop) -> bool:
    """Returns whether a lane could leave a loop. It over-approximates: any call may discard."""
    for block in loop.body.blocks():
        if block.jump and block.jump.op is ops.BREAK and enclosing_loop(block) is loop:
            return True
        if any(instr.op in (ops.RETURN, ops.DISCARD, ops.CALL) for instr in block.all_instrs()):
            return True
    return False


def _evaluate_pure(run: Execution, instr: Instr, args: list[Lanes]) -> list[Lanes]:
    inputs, attrs = run.inputs, instr.attrs
    match instr.op:
        case ops.INPUT:
            return [inputs.input(type=instr.result.type, **attrs)]
        case ops.INPUT_AT:
            return [inputs.input_at(instr, inputs.lanes, args)]
        case ops.SYSTEM:
            return [run.system(**attrs)]
        case ops.SPACECAST:
            return [spacecast(args[0], instr.args[0].type, instr.result.type)]
        case ops.ELEMENT:
            return [choose_element(*args)]
        case ops.BUFFER_SIZE:
            return [inputs.buffer_size(args[0])]
        case ops.FENCE:
            return []
    return inputs.texture(instr, args)


_HANDLERS: dict[ops.Op, Callable[[Interpreter, Instr, list[Tracked]], list[Tracked] | None]] = {
    **{op: Interpreter._pure for op in ops.OPS.values() if op.effect in (ops.Effect.NONE, ops.Effect.TEXTURE)},
    **dict.fromkeys((ops.INPUT_AT, ops.FENCE), Interpreter._pure),
    **dict.fromkeys((ops.IMAGE_LOAD, ops.IMAGE_STORE, ops.IMAGE_ATOMIC), Interpreter._storage_image),
    **{op: Interpreter._across_lanes for op in ops.OPS.values() if op.effect is ops.Effect.SUBGROUP},
    **dict.fromkeys((ops.DDX, ops.DDY), Interpreter._across_lanes),
    **dict.fromkeys((ops.DISCARD, ops.DEMOTE), Interpreter._kill),
    ops.LOAD: Interpreter._load,
    ops.STORE: Interpreter._store,
    ops.ATOMIC: Interpreter._atomic,
    ops.ARGUMENT: Interpreter._argument,
    ops.OUTPUT: Interpreter._output,
    ops.BARRIER: Interpreter._barrier,
    ops.CALL: Interpreter._call,
}
