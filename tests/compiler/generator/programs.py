"""Puts random statements together into a module whose every result can be seen."""

import random
from functools import cache

from shaderdelta.compiler.ir import Function, Module, Variable, const, ops
from shaderdelta.compiler.ir.interface import STAGES
from shaderdelta.compiler.ir.types import BUFFER, F32, I32, PRIVATE, RESOURCE, SHARED, UNIFORM

from .expressions import ALL_TYPES, USUAL_TYPES, Expressions
from .statements import SLOT_SIZE, Statements

FIRST_RESULT_SLOT = 4

forms_for = cache(Expressions.forms_for)


def generate(seed, size=12, pressure=0):
    """A module of about `size` statements. `pressure` values stay live from its start to its end."""
    return Program(seed, size).build(pressure)


class Program:
    def __init__(self, seed, size):
        self.random = random.Random(seed)
        self.size = size
        self.budget = 0
        """Statements left for the function that is being written."""
        self.stage = self.random.choice(STAGES)
        self.types = self.random.choice((USUAL_TYPES, ALL_TYPES))
        self.forms = forms_for(self.types)
        self.lane_count = self.random.choice((32, 64, 64, 128))
        self.out, self.source, self.totals = (
            Variable(name, BUFFER, binding=(0, index)) for index, name in enumerate(("out", "source", "totals"))
        )
        self.uniforms = Variable("uniforms", UNIFORM, 64, binding=(1, 0))
        self.texture = Variable("texture", RESOURCE, binding=(1, 1))
        self.shared = Variable("shared", SHARED, 4 * self.lane_count)
        self.globals = [(Variable("global", PRIVATE, 4, initializer=bytes([3, 0, 0, 0])), I32)]
        self.table = Variable("table", PRIVATE, 20, initializer=self.random.randbytes(20))
        self.entry = Function("main")
        self.callees = {}

    def build(self, pressure):
        for number in range(self.random.choice((0, 0, 1, 2)) if self.size > 3 else 0):
            self._callee(f"helper{number}")
        self._entry(pressure)
        is_compute = self.stage == "compute"
        variables = [self.out, self.source, self.totals, self.uniforms, self.texture, self.table, self.globals[0][0]]
        variables += [self.shared] * is_compute
        return Module(self.stage, self.entry, self.callees, variables, (self.lane_count, 1, 1) if is_compute else None)

    def _callee(self, name):
        params = self.random.choices((*self.types, PRIVATE), k=self.random.randint(0, 3))
        function = Function(name, params, [F32, *self.random.choices(self.types, k=self.random.randint(0, 1))])
        code, self.budget = Statements(self, function), self.size // 3
        code.write(self.budget)
        own = [code.builder.load(type, variable) for variable, type in code.scalars[-2:]]
        code.builder.jump(ops.RETURN, list(map(code.convert, own, function.result_types)))
        self.callees[name] = function

    def _entry(self, pressure):
        code, self.budget = Statements(self, self.entry), self.size - len(self.callees) * (self.size // 3)
        held = [self._hold(code, index) for index in range(pressure)]
        if held:  # the two buffers may be one, so no load can move below this
            code.store()
        if self.callees:
            code.call()
        code.write(self.budget)
        results = [code.builder.load(type, variable) for variable, type in code.scalars]
        for value in held:
            results[1] = code.emit(ops.FADD, code.emit(ops.FMUL, results[1], const(F32, 0.75)), value)
        for slot, value in enumerate(results, FIRST_RESULT_SLOT):
            code.builder.store(code.own, value, slot * SLOT_SIZE)
        if self.stage != "compute":
            name = "position" if self.stage == "vertex" else "location"
            for component, value in enumerate((results[1], code.existing(F32))):
                code.builder.add(ops.OUTPUT, [value], name=name, component=component)

    def _hold(self, code, index):
        """Every fourth is the same in all lanes."""
        pointer = self.source
        if index % 4:
            pointer = code.emit(ops.PTRADD, pointer, code.emit(ops.SHL, code.lane, const(I32, 2)))
        return code.builder.load(F32, pointer, 4096 + 8 * index)
