"""Random statements in one function. Most are the shapes that some pass looks for, or nearly so."""

from dataclasses import dataclass, field

from shaderdelta.compiler.ir import TRUE, Builder, Phi, Variable, const, ops, undef
from shaderdelta.compiler.ir.types import BOOL, F32, GENERIC, I32, PRIVATE

from .expressions import Expressions

SLOT_SIZE, SLOTS = 8, 16
"""Each lane owns this many slots of the output buffer."""

MAX_DEPTH = 4
ATOMICS = ("add", "and", "or", "xor", "smin", "smax", "umin", "umax")


@dataclass
class OpenLoop:
    """The phi inputs of each edge so far. The phis get them last, when the edges are final."""

    next_count: object
    carried: list
    tests_first: bool
    """Otherwise a continue would skip the test."""
    repeats: dict = field(default_factory=dict)
    exits: dict = field(default_factory=dict)


class Statements(Expressions):
    def __init__(self, program, function):
        super().__init__(program.random, Builder(function.body.first), program.types, program.forms)
        self.program = program
        self.function = function
        self.loops = []
        self.depth = 0
        self.conditions = []
        self.has_returned = False
        self.known += [param for param in function.params if param.type is not PRIVATE]
        self.lane = self._lane_number()
        self.own = self.emit(ops.PTRADD, program.out, self.emit(ops.IMUL, self.lane, const(I32, SLOT_SIZE * SLOTS)))
        self.keep(self.emit(ops.AND, self.lane, const(I32, 7)))
        self.read_input(F32)
        self.scalars = [*program.globals, *((param, F32) for param in function.params if param.type is PRIVATE)]
        for type in (F32, self.any_type()):
            self.scalars.append((self._declare(type, 1), type))
        self.array = None

    def _lane_number(self):
        if self.program.stage != "fragment":
            name = "local_id" if self.program.stage == "compute" else "vertex_index"
            return self.emit(ops.SYSTEM, type=I32, name=name)
        position = [self.emit(ops.SYSTEM, type=F32, name="frag_coord", component=axis) for axis in (0, 1)]
        x, y = (self.emit(ops.F2U, coordinate, type=I32) for coordinate in position)
        return self.emit(ops.IADD, self.emit(ops.SHL, x, const(I32, 1)), self.emit(ops.AND, y, const(I32, 1)))

    def _declare(self, type, count):
        variable = Variable("local", PRIVATE, type.size * count)
        self.function.variables.append(variable)
        start = Builder(self.function.body.first, self.function.body.first.first)
        for index in range(count):
            start.store(variable, self.constant(type), index * type.size)
        return variable

    def write(self, count):
        table = [(write, weight) for write, weight, is_allowed in self._choices() if is_allowed]
        for _ in range(count):
            if self.program.budget > 0:
                self.program.budget -= 1
                self.random.choices(*zip(*table, strict=True))[0]()

    def _choices(self):
        stage, can_nest = self.program.stage, self.depth < MAX_DEPTH
        all_lanes_meet = self.function is self.program.entry and self.depth == 0
        return [
            (self.assign, 8, True),
            (self.load, 4, True),
            (self.store, 4, True),
            (self.index_array, 4, True),
            (self.union, 1, True),
            (self.look_up, 1, True),
            (self.choose_pointer, 1, True),
            (self.branch, 8, can_nest),
            (self.jump_if, 10 if self.loops else 2, can_nest),
            (self.flagged_jump, 6, can_nest and bool(self.loops)),
            (self.consecutive_ifs, 5, can_nest),
            (self.diamond, 4, True),
            (self.conditional_stores, 3, True),
            (self.guarded_division, 1, True),
            (self.loop, 7, can_nest and len(self.loops) < 2),
            (self.filter_loop, 1, not self.loops),
            (self.phi_web, 2, len(self.loops) < 2),
            (self.call, 4, bool(self.program.callees)),
            (self.atomic, 1, True),
            (self.sample, 1, True),
            (self.subgroup, 1, stage == "compute"),
            (self.exchange, 2, stage == "compute" and all_lanes_meet),
            (self.derivative, 1, stage == "fragment"),
            (self.kill, 1, stage == "fragment"),
        ]

    # Values and memory.

    def read_input(self, type):
        if self.program.stage == "compute":
            pointer = self.emit(ops.PTRADD, self.program.source, self.emit(ops.SHL, self.lane, const(I32, 5)))
            return self.keep(self.builder.load(type, pointer, 4 * self.random.randrange(4) + 16 * (type is I32)))
        smoothing = None if self.program.stage == "vertex" else "flat" if type is I32 else "smooth"
        place = {"location": int(type is I32), "component": self.random.randrange(4), "interpolation": smoothing}
        return self.keep(self.emit(ops.INPUT, type=type, **place))

    def read_uniform(self, type):
        offset = 4 * self.random.randrange(8) + 32 * (type is I32)
        return self.keep(self.builder.load(type, self.program.uniforms, offset))

    def condition(self):
        """Uniform, divergent or used before, and true in some lanes but not in others more often than not."""
        in_scope = [value for value in self.conditions if value in self.known]
        if in_scope and self.chance(0.2):
            return self.random.choice(in_scope)
        if self.chance(0.2):
            value = self.value(BOOL, 2)
        elif self.chance(0.4):
            tested = self.read_uniform(F32) if self.chance(0.5) else self.existing(F32)
            value = self.emit(ops.FLT, tested, const(F32, 0.5))
        else:
            tested = self.read_uniform(I32) if self.chance(0.25) else self.existing(I32)
            bit = self.emit(ops.AND, tested, const(I32, self.random.choice((1, 2, 3, 4))))
            value = self.emit(self.random.choice((ops.INE, ops.IEQ)), bit, const(I32, 0))
        self.conditions.append(value)
        return self.keep(value)

    def slot(self):
        """The first slots are few, so that accesses often meet. `Program` has the others."""
        return SLOT_SIZE * self.random.randrange(4)

    def assign(self, value=None):
        """Mixes a value into a variable, so that it reaches the end."""
        variable, type = self.random.choice(self.scalars)
        if self.chance(0.05):
            variable = self.emit(ops.SPACECAST, variable, type=GENERIC)
        old = self.keep(self.builder.load(type, variable))
        new = self.value(type, 2) if value is None else self.convert(value, type)
        if value is not None or self.chance(0.6):
            new = self.emit(ops.FADD if type.kind == "float" else ops.XOR, old, new)
        self.builder.store(variable, new)

    def load(self):
        if self.chance(0.5):
            self.assign(self.keep(self.builder.load(self.any_type(), self.own, self.slot())))
        else:
            self.assign(self.random.choice((self.read_input, self.read_uniform))(self.random.choice((I32, F32))))

    def store(self):
        self.builder.store(self.own, self.value(self.any_type()), self.slot())

    def index_array(self):
        if self.array is None:
            type, count = self.any_type(), self.random.choice((2, 3, 4, 6, 9))
            self.array = self._declare(type, count), type, count
        array, type, count = self.array
        for is_store in (True, False):
            index = self.below(count) if self.chance(0.6) else const(I32, self.random.randrange(count))
            pointer = self.emit(ops.PTRADD, array, self.emit(ops.IMUL, index, const(I32, type.size)))
            if is_store:
                self.builder.store(pointer, self.value(type))
            else:
                self.assign(self.keep(self.builder.load(type, pointer)))

    def union(self):
        """One variable, written and read in pieces of several sizes."""
        variable = self._declare(I32, 2)
        for is_store in (True, True, False):
            type = self.random.choice([type for type in self.types if type is not BOOL])
            offset = self.random.randrange(0, variable.size, type.size)
            if is_store:
                self.builder.store(variable, self.existing(type), offset)
            else:
                self.assign(self.keep(self.builder.load(type, variable, offset)))

    def look_up(self):
        table = self.program.table
        offset = self.emit(ops.SHL, self.below(table.size // 4), const(I32, 2)) if self.chance(0.7) else const(I32, 4)
        self.assign(self.keep(self.builder.load(I32, self.emit(ops.PTRADD, table, offset))))

    def choose_pointer(self):
        """A phi of pointers into two buffers, or into two private variables."""
        is_private = self.chance(0.5)
        pointers = [self._declare(I32, 1), self._declare(I32, 1)] if is_private else [self.own, self.program.source]
        (pointer,) = self.if_else(self.condition(), lambda number: [pointers[number]], [pointers[0].type])
        self.known.remove(pointer)
        if is_private:
            self.builder.store(pointer, self.existing(I32))
        self.assign(self.keep(self.builder.load(I32, pointers[0] if is_private else pointer)))

    def atomic(self):
        data, operation = self.existing(I32), self.random.choice(ATOMICS)
        if self.chance(0.5):  # all lanes meet here, but always with the same operation, and none looks
            self.emit(ops.ATOMIC, self.program.totals, data, offset=4 * ATOMICS.index(operation), operation=operation)
            return
        operation = self.random.choice((operation, "exchange", "compare_exchange"))
        expected = [self.operand(I32)] if operation == "compare_exchange" else []
        self.assign(self.emit(ops.ATOMIC, self.own, data, *expected, offset=self.slot(), operation=operation))

    def sample(self):
        args = [self.program.texture, self.existing(F32), self.operand(F32), self.operand(F32)]
        texel = self.builder.add(ops.SAMPLE, args, [F32] * 4, dim="2d", roles=("image", "coord", "coord", "lod"))
        self.assign(self.keep(self.random.choice(texel.results)))

    # Across lanes.

    def subgroup(self):
        if self.chance(0.5):
            self.assign(self.keep(self.emit(ops.READ_FIRST, self.existing(self.any_type()))))
        else:
            count = self.emit(ops.BIT_COUNT, self.emit(ops.BALLOT, self.condition()))
            below = self.builder.emit(ops.REDUCE, self.lane, combine="iadd", scan="exclusive")
            self.assign(self.keep(self.emit(ops.IADD, count, below)))

    def exchange(self):
        """Through shared memory, with a lane that may be in another subgroup."""
        if self.has_returned:
            return
        partner = self.emit(ops.XOR, self.lane, const(I32, self.random.randrange(1, self.program.lane_count)))
        mine, theirs = (
            self.emit(ops.PTRADD, self.program.shared, self.emit(ops.SHL, lane, const(I32, 2)))
            for lane in (self.lane, partner)
        )
        self.builder.store(mine, self.existing(F32))
        self.builder.add(ops.BARRIER)
        self.assign(self.keep(self.builder.load(F32, theirs)))
        self.builder.add(ops.BARRIER)

    def derivative(self):
        """It goes straight to memory, being undefined where the quad has parted."""
        slope = self.emit(self.random.choice((ops.DDX, ops.DDY)), self.existing(F32), fine=self.chance(0.5))
        self.builder.store(self.own, slope, SLOT_SIZE * (SLOTS - 1))

    def kill(self):
        op, other = self.random.choice((ops.DISCARD, ops.DISCARD, ops.DEMOTE)), self.condition()
        rarely = self.emit(ops.AND, self.condition(), self.emit(ops.ULT, self.lane, const(I32, 20)))
        node = self.builder.begin_if(rarely)
        self.builder.add(op, [TRUE if self.chance(0.7) else other])
        self.builder.end(node)

    # Control flow.

    def if_else(self, condition, fill, types=()):
        """`fill` writes an arm, given its number, and may return its phi inputs. An arm may end in a jump."""
        node, inputs = self.builder.begin_if(condition, self.random.choice((None,) * 8 + ("flatten", "branch"))), {}
        self.depth += 1
        for number, arm in enumerate(node.arms):
            self.builder.move_to_end(arm.last)
            with self.scope():
                values = fill(number)
                if arm.last.jump is None:
                    inputs[arm.last] = values or [self.operand(type) for type in types]
        self.depth -= 1
        self.builder.end(node)
        return [self.keep(self._phi(node.after, Phi(type), inputs, index)) for index, type in enumerate(types)]

    def _phi(self, block, phi, inputs, index):
        block.add_phi(phi)
        for source in block.preds:
            phi.add_input(source, inputs[source][index])
        return phi.result

    def some_types(self, most):
        return [self.any_type() for _ in range(self.random.randint(0, most))]

    def arm(self, number):
        self.write(self.random.randint(1 - number, 2))
        if self.chance(0.15):
            self.jump()

    def branch(self):
        for phi in self.if_else(self.condition(), self.arm, self.some_types(2)):
            self.assign(phi)

    def jump(self):
        if self.loops and self.chance(0.8):
            self.leave_trip(ops.CONTINUE if self.loops[-1].tests_first and self.chance(0.5) else ops.BREAK)
        elif self.function is not self.program.entry or self.program.stage == "compute":  # outputs come last
            self.has_returned = True
            self.store()
            self.builder.jump(ops.RETURN, [self.operand(type) for type in self.function.result_types])

    def jump_if(self):
        self.jump_on(self.condition(), side=self.chance(0.3))

    def jump_on(self, condition, side):
        self.if_else(condition, lambda number: self.jump() if number == side else None)

    def flagged_jump(self):
        """As lowered returns and structurised gotos have it."""
        side = self.chance(0.3)

        def set_flag(number):
            self.write(self.random.randint(0, 1))
            return [const(BOOL, number == side), self.operand(F32)]

        flag, value = self.if_else(self.condition(), set_flag, [BOOL, F32])
        self.jump_on(flag, side=self.chance(0.3))
        self.assign(value)

    def consecutive_ifs(self):

        def fill(number):
            self.store()  # this keeps the if, and needs no phi after it
            if self.chance(0.4):
                self.arm(number)

        condition, phis = self.condition(), []
        for _ in range(self.random.randint(2, 3)):
            phis += self.if_else(condition, fill, self.some_types(1))
        for phi in phis:
            self.assign(phi)

    def diamond(self):
        types = [self.any_type(), *self.some_types(self.random.choice((0, 1, 3)))]

        def compute(number):
            values = [self.value(type, self.random.randint(0, 2 - number)) for type in types]
            return [undef(value.type) if number and is_guarded else value for value in values]

        condition, is_guarded = self.condition(), self.chance(0.1)
        for phi in self.if_else(condition, compute, types):
            if is_guarded:  # the undefined side must not leak
                self.known.remove(phi)
                phi = self.emit(ops.SELECT, condition, phi, self.constant(phi.type))
            self.assign(phi)

    def guarded_division(self):
        dividend, divisor = self.existing(I32), self.existing(I32)

        def divide(number):
            return [dividend if number else self.emit(self.random.choice(ops.DIVISIONS), dividend, divisor)]

        self.assign(*self.if_else(self.emit(ops.INE, divisor, const(I32, 0)), divide, [I32]))

    def conditional_stores(self):
        type, offset = self.any_type(), self.slot()

        def store_on(side):
            return lambda number: number == side and self.builder.store(self.own, self.value(type), offset)

        conditions = [self.condition() for _ in range(self.random.randint(1, 3))]
        if self.chance(0.3):
            self.builder.store(self.own, self.operand(type), offset)
        for condition in conditions:
            self.if_else(condition, store_on(self.chance(0.3)))
            if self.chance(0.1):
                self.load()

    def leave_trip(self, op, values=None):
        loop = self.loops[-1]
        values = values or [self.operand(phi.result.type) for phi in loop.carried]
        (loop.exits if op is ops.BREAK else loop.repeats)[self.builder.block] = [loop.next_count, *values]
        if op is not None:
            self.builder.jump(op)

    def counted_loop(self, initial, fill, limit=None):
        """`fill` takes the carried values and may return the next ones. Returns their values after the loop."""
        start, step = self.random.choice(((0, 1), (0, 1), (1, 2), (2, 1)))
        if limit is None and self.chance(0.5):
            limit = const(I32, self.random.randint(0, 5))
        elif limit is None:
            source = self.read_uniform(I32) if self.chance(0.5) else self.existing(I32)
            limit = self.emit(ops.AND, source, const(I32, 3))
        hint = self.random.choice((None, None, None, "unroll", "rolled"))
        node = self.builder.begin_loop(hint, self.random.choice((1, 1, 2, 3)) if hint == "unroll" else 1)
        phis = [Phi(I32), *(Phi(value.type) for value in initial)]
        count, *carried = [self.keep(phi.result) for phi in phis]
        loop = OpenLoop(self.emit(ops.IADD, count, const(I32, step)), phis[1:], tests_first=self.chance(0.7))
        loop.repeats[node.before] = [const(I32, start), *initial]
        self.loops.append(loop)
        self.depth += 1

        def exit_test(values):
            is_done = self.emit(ops.SGE, count, limit)
            self.if_else(is_done, lambda number: None if number else self.leave_trip(ops.BREAK, values))

        if loop.tests_first:
            exit_test(carried)
        with self.scope():
            values = fill(carried) or [self.value(value.type) for value in carried]
            if not loop.tests_first:
                exit_test(values)
            self.leave_trip(None, values)
        self.depth -= 1
        self.loops.pop()
        self.builder.end(node)
        for index, phi in enumerate(phis):
            self._phi(node.header, phi, loop.repeats, index)
        return [self._phi(node.after, Phi(value.type), loop.exits, index) for index, value in enumerate(carried, 1)]

    def loop(self):
        initial = [self.operand(type) for type in self.some_types(2)]
        for result in self.counted_loop(initial, lambda carried: self.write(self.random.randint(1, 3))):
            self.assign(self.keep(result))

    def filter_loop(self):
        """A straight sum of loads, with about as many trips as may be unrolled."""

        def add_tap(carried):
            offset = self.emit(ops.SHL, self.emit(ops.IADD, self.loops[-1].next_count, self.lane), const(I32, 2))
            tap = self.builder.load(F32, self.emit(ops.PTRADD, self.program.source, offset), 8192)
            return [self.emit(ops.FADD, carried[0], tap)]

        (total,) = self.counted_loop([self.operand(F32)], add_tap, const(I32, self.random.choice((9, 40, 70, 70))))
        self.assign(self.keep(total))

    def phi_web(self):
        """Floats that travel as integers. Sometimes an integer user spoils the web."""

        def as_float(bits):
            return self.emit(ops.BITCAST, bits, type=F32)

        def add_to(bits):
            return self.emit(ops.BITCAST, self.emit(ops.FADD, as_float(bits), addend), type=I32)

        def trip(carried):
            (bits,) = carried
            self.known.remove(bits)
            for _ in range(self.random.randint(1, 2)):
                (bits,) = self.if_else(
                    self.condition(), lambda number, old=bits: [old if number else add_to(old)], [I32]
                )
                self.known.remove(bits)
            if self.chance(0.3):
                self.builder.store(self.own, bits, self.slot())
            if self.chance(0.15):
                self.assign(bits)
            return [bits]

        addend = self.read_input(F32)
        seeds = (const(I32, 0x7FC0_1234 if self.chance(0.1) else 0x8000_0000), self.emit(ops.BITCAST, addend, type=I32))
        initial = self.builder.load(I32, self.own, self.slot()) if self.chance(0.3) else self.random.choice(seeds)
        (result,) = self.counted_loop([initial], trip)
        self.assign(self.keep(as_float(result)))

    def call(self):
        callee = self.random.choice(list(self.program.callees.values()))
        floats = [variable for variable, type in self.scalars if type is F32]
        args = [
            self.random.choice(floats) if param.type is PRIVATE else self.operand(param.type) for param in callee.params
        ]
        for result in self.builder.add(ops.CALL, args, callee.result_types, function=callee.name).results:
            self.assign(self.keep(result))
