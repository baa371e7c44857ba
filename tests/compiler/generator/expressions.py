"""Random values, over every ALU opcode and scalar type."""

import math
from contextlib import contextmanager
from itertools import product

from shaderdelta.compiler.ir import Instr, const, ops, undef
from shaderdelta.compiler.ir.typecheck import type_problem
from shaderdelta.compiler.ir.types import BOOL, F16, F32, F64, I8, I16, I32, I64, TYPES

ALL_TYPES = (BOOL, I8, I16, I32, I64, F16, F32, F64)
USUAL_TYPES = (BOOL, I32, F32)

INTS = (0, 1, 2, 3, 4, 5, 7, 8, 16, 31, 32, 100, 255, -1, -2, 0x7FFF_FFFF, 0x8000_0000, 0x1234_5678_9ABC)
FLOATS = (0.0, 1.0, 0.5, 2.0, 0.25, -1.0, 0.3, 3.0, -0.0, -2.5, 4.0, 100.0)
RARE_FLOATS = (math.inf, -math.inf, math.nan, 1e-40, 1e30)
COMMON_OPS = (ops.FADD, ops.FMUL, ops.FSUB, ops.IADD, ops.IMUL, ops.XOR, ops.FLT, ops.SLT, ops.SELECT)


def typed_forms(op):
    """Each way to give an opcode scalar types, as (arguments, result)."""
    words = [*op.signature.args, *op.signature.results]
    variables = sorted(set(words) - set(TYPES))
    for choice in product(ALL_TYPES, repeat=len(variables)):
        *args, result = [TYPES.get(word) or choice[variables.index(word)] for word in words]
        if type_problem(Instr(op, map(undef, args), [result])) is None:
            yield args, result


FORMS = [(op, *form) for op in ops.OPS.values() if op.function for form in typed_forms(op)]


class Expressions:
    """Knows which values dominate the cursor, and makes more from them."""

    def __init__(self, random, builder, types, forms):
        self.random = random
        self.builder = builder
        self.types = types
        self.forms = forms
        self.known = []

    @staticmethod
    def forms_for(types):
        forms = {type: [] for type in types}
        for op, args, result in FORMS:
            if result in forms and all(arg in forms for arg in args):
                forms[result] += [(op, args)] * (5 if op in COMMON_OPS else 1)
        return forms

    def chance(self, probability):
        return self.random.random() < probability

    def any_type(self):
        return self.random.choice(self.types if self.chance(0.5) else (I32, F32))

    def keep(self, value):
        self.known.append(value)
        return value

    def emit(self, op, *args, **attrs):
        return self.builder.emit(op, *args, **attrs)

    @contextmanager
    def scope(self):
        outer = list(self.known)
        yield
        self.known = outer

    def constant(self, type):
        if type.kind == "float":
            return const(type, self.random.choice(RARE_FLOATS if self.chance(0.03) else FLOATS))
        return const(type, self.random.choice(INTS))

    def existing(self, type):
        """Prefers recent values, which makes chains."""
        candidates = [value for value in self.known if value.type is type]
        if not candidates:
            return self.keep(self.convert(self.random.choice(self.known), type))
        return self.random.choice(candidates[-3:] if self.chance(0.5) else candidates)

    def convert(self, value, type):
        if value.type is type:
            return value
        if value.type is BOOL:
            return self.emit(ops.SELECT, value, const(type, 1), const(type, 0))
        if type is BOOL:
            return self.emit(ops.FLT if value.type.kind == "float" else ops.SLT, value, const(value.type, 1))
        if value.type.kind != type.kind:
            return self.emit(ops.S2F if type.kind == "float" else ops.F2S, value, type=type)
        resize = ops.TRUNC if type.bits < value.type.bits else ops.SEXT
        return self.emit(ops.FCONVERT if type.kind == "float" else resize, value, type=type)

    def operand(self, type):
        return self.constant(type) if self.chance(0.25) else self.existing(type)

    def value(self, type, depth=1):
        """Up to `depth` levels of new instructions."""
        if depth == 0:
            return self.operand(type)
        op, arg_types = self.random.choice(self.forms[type])
        args = [self.value(arg, depth - 1 if self.chance(0.6) else 0) for arg in arg_types]
        if all(arg.is_literal for arg in args):
            args[0] = self.existing(args[0].type)
        if op in ops.DIVISIONS:
            args[1] = self.emit(ops.OR, args[1], const(type, self.random.choice((1, 2))))
        return self.keep(self.emit(op, *args, type=type))

    def below(self, limit):
        """An i32 that is safe as an index."""
        return self.emit(ops.UREM, self.existing(I32), const(I32, limit))
