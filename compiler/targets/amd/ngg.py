"""Wraps a lowered vertex shader in the code of a primitive shader (NGG), as RADV does from GFX10 on.

Each lane of a workgroup may have a vertex and a triangle. The shader must reserve room for both, and export the
triangles itself. Where it is likely to pay, it also culls:

    if the lane has a vertex:       compute only its position
    if the driver enables culling:  drop the triangles that cannot be seen, and pack the vertices that are left
    if the lane has a triangle:     export it
    if the lane has a vertex now:   compute its other outputs, and export them all

What the position and the other outputs both need is thus computed twice.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce

from ...ir import FALSE, TRUE, Const, Function, Instr, Module, Undef, Value, Variable, const, ops, undef
from ...ir.cfg import IfHint
from ...ir.clone import clone_module, clone_region
from ...ir.types import F32, I8, I32, PRIVATE, SHARED
from ...knobs import Knob, Knobs
from ...passes.dead_code import remove_dead_code
from ...passes.dead_control_flow import remove_dead_control_flow
from ...runner import Context
from ..lowering.code import Code
from ..machine import words_of
from . import ngg_abi as abi
from .abi import Preload
from .ngg_abi import Field
from .operands import VGPRS

CULLING = Knob("rdna2.ngg_culling", True, "Cull triangles in the vertex shaders in which RADV would.")

_MAX_CULLED_VARYINGS = 6
"""With more, the fragment shader is taken to be the bottleneck."""
_CHANNELS = 4

# The bytes of LDS that each vertex has. After them comes a byte for each wave, which counts its surviving vertices.
_XY, _Z, _W, _SURVIVES, _NEW_PLACE, _IDS, _VERTEX_BYTES = 0, 8, 12, 16, 17, 20, 28
_WAVE_COUNTS = abi.GROUP_LANES * _VERTEX_BYTES


def as_primitive_shader(module: Module, wave_size: int, knobs: Knobs) -> Module:
    """Returns a new module, which only instruction selection can read."""
    wrapper = _Wrapper(module, wave_size, knobs)
    if _can_cull(module) and knobs[CULLING]:
        wrapper.build_culling()
    else:
        wrapper.build_passthrough()
    _remove_dead_code(wrapper.module, knobs)
    return wrapper.module


def _can_cull(module: Module) -> bool:
    """Says whether RADV would cull, and the shader can run twice and in another lane with the same results."""
    instrs = module.entry.body.instrs()
    outputs = [instr for instr in instrs if instr.op is ops.OUTPUT and not isinstance(instr.args[0], Undef)]
    position = {instr.attrs["component"] for instr in outputs if _is_position(instr) and instr.args[0].type is F32}
    # The linker drops constant and repeated varyings, and packs the others.
    varyings = {instr.args[0] for instr in outputs if instr.attrs["name"] == "location"}
    words = sum(words_of(value.type) for value in varyings if not isinstance(value, Const))
    return (
        position == set(range(_CHANNELS))
        and words <= _MAX_CULLED_VARYINGS * _CHANNELS
        and all(instr.attrs["name"] != "viewport" for instr in outputs)
        and all(loop.after.preds for loop in module.entry.body.loops())
        and all(map(_is_repeatable, instrs))
    )


def _is_position(instr: Instr) -> bool:
    return instr.op is ops.OUTPUT and instr.attrs["name"] == "position"


def _is_repeatable(instr: Instr) -> bool:
    op = instr.op
    if op is ops.SYSTEM:
        return bool(instr.attrs["name"] != "lane_id")
    if op.effect is ops.Effect.WRITE:
        return op is ops.OUTPUT or (op is ops.STORE and instr.args[0].type is PRIVATE)
    return op.effect not in (ops.Effect.SUBGROUP, ops.Effect.DERIVATIVE) and not instr.attrs.get("volatile")


def _remove_dead_code(module: Module, knobs: Knobs) -> None:
    while True:
        context = Context(module, knobs)
        remove_dead_code.run(context)
        remove_dead_control_flow.run(context)
        if not context.changes:
            return


def _variables(module: Module) -> list[Variable]:
    return [variable for scope in module.scopes for variable in scope]


class _Wrapper:
    def __init__(self, source: Module, wave_size: int, knobs: Knobs) -> None:
        self._source, self._wave_size, self._knobs = source, wave_size, knobs
        self.module = Module(source.stage, Function(source.entry.name))
        self.module.variables = [variable.copy() for variable in _variables(source)]
        self._variables = list(self.module.variables)
        self._lds = Variable("vertices", SHARED, _WAVE_COUNTS + 4)
        self.module.variables.append(self._lds)
        self._code = code = Code(self.module.entry.body.first)
        self._lane = code.emit(ops.SYSTEM, type=I32, name="lane_id")
        self._has_vertex = code(ops.ULT, self._lane, self._read(abi.WAVE_VERTICES))
        self._has_primitive = code(ops.ULT, self._lane, self._read(abi.WAVE_PRIMITIVES))

    def build_passthrough(self) -> None:
        self._allocate_all()
        primitive = self._read(abi.PACKED_PRIMITIVE)
        self._export(self._has_primitive, primitive, self._has_vertex, lambda: self._insert_shader(lambda _: True))

    def build_culling(self) -> None:
        code = self._code
        self.module.workgroup_size = (abi.GROUP_LANES, 1, 1)
        position = self._if(self._has_vertex, self._compute_position)
        vertex = [*position, *(self._read(Field(Preload(name))) for name in ("vertex_id", "instance_id"))]

        node = code.begin_if(self._is_set(abi.CULLS_ANY))
        culled = self._cull(vertex)
        code.begin_else(node)
        self._allocate_all()
        whole = [self._has_primitive, self._pack(list(map(self._read, abi.CORNERS))), self._has_vertex, *vertex]
        code.end(node)
        has_primitive, primitive, has_vertex, *vertex = (
            code.join(node, *pair) for pair in zip(culled, whole, strict=True)
        )

        def finish_vertex() -> None:
            code.add(abi.SET_VERTEX, vertex[_CHANNELS:])
            self._insert_shader(lambda output: not _is_position(output))
            for component, value in enumerate(vertex[:_CHANNELS]):
                code.add(ops.OUTPUT, [value], name="position", component=component)

        self._export(has_primitive, primitive, has_vertex, finish_vertex)

    # The pieces of both forms.

    def _read(self, field: Field) -> Value:
        lane = [self._lane] if field.preload.cls.file is VGPRS else []
        word = self._code.emit(abi.PRELOAD, *lane, type=I32, preload=field.preload)
        return word if field.bits == 32 else self._code(ops.UBFE, word, field.offset, field.bits)

    def _is_set(self, field: Field) -> Value:
        bits = self._code(ops.AND, self._read(Field(field.preload)), 2**field.bits - 1 << field.offset)
        return self._code(ops.INE, bits, 0)

    def _if(
        self,
        condition: Value,
        body: Callable[[], Sequence[Value] | None],
        otherwise: Sequence[Value] = (),
        hint: IfHint | None = None,
    ) -> list[Value]:
        """Runs `body` in an if, and returns its values. Where it is skipped they are `otherwise`, or undefined."""
        node = self._code.begin_if(condition, hint)
        values = body() or []
        self._code.end(node)
        others = otherwise or [undef(value.type) for value in values]
        return [self._code.join(node, *pair) for pair in zip(values, others, strict=True)]

    def _do(self, condition: Value, op: ops.Op, arg: Callable[[], Value]) -> None:
        node = self._code.begin_if(condition)
        self._code.add(op, [arg()])
        self._code.end(node)

    def _insert_shader(self, is_wanted: Callable[[Instr], bool]) -> None:
        """Copies in what the shader needs for some of its outputs."""
        part = clone_module(self._source)
        values: dict[Value, Value] = dict(zip(_variables(part), self._variables, strict=True))
        for instr in part.entry.body.instrs():
            if instr.op is ops.OUTPUT and not is_wanted(instr):
                instr.remove()
        _remove_dead_code(part, self._knobs)
        clone_region(part.entry.body, self._code, values)

    def _allocate(self, vertices: Callable[[], Value], primitives: Callable[[], Value]) -> None:
        """Has the first wave reserve room for the workgroup's exports."""
        code = self._code
        is_first = code(ops.IEQ, self._read(abi.WAVE_ID), 0)
        self._do(
            is_first,
            abi.ALLOCATE,
            lambda: code(ops.OR, code(ops.SHL, primitives(), abi.PRIMITIVE_COUNT_SHIFT), vertices()),
        )

    def _allocate_all(self) -> None:
        self._allocate(lambda: self._read(abi.GROUP_VERTICES), lambda: self._read(abi.GROUP_PRIMITIVES))

    def _export(self, has_primitive: Value, primitive: Value, has_vertex: Value, shader: Callable[[], None]) -> None:
        """Exports the triangle early if the shader has no control flow, and otherwise last."""
        is_early = self._source.entry.body.first.next is None
        if is_early:
            self._do(has_primitive, abi.EXPORT_PRIMITIVE, lambda: primitive)
        node = self._code.begin_if(has_vertex)
        shader()
        self._code.add(abi.EXPORT_VERTEX)
        self._code.end(node)
        if not is_early:
            self._do(has_primitive, abi.EXPORT_PRIMITIVE, lambda: primitive)

    # Culling.

    def _compute_position(self) -> list[Value]:
        self._insert_shader(_is_position)
        position = {}
        for instr in self._code.block.region.instrs():
            if instr.op is ops.OUTPUT:
                position[instr.attrs["component"]] = instr.args[0]
                instr.remove()
        return [position[component] for component in range(_CHANNELS)]

    def _slot(self, place: Value) -> Value:
        return self._code.emit(ops.PTRADD, self._lds, self._code(ops.IMUL, place, _VERTEX_BYTES))

    def _load_byte(self, pointer: Value, offset: int) -> Value:
        return self._code.resize(self._code.load(I8, pointer, offset), I32)

    def _pack(self, corners: list[Value]) -> Value:
        code = self._code
        shifted = [code(ops.SHL, corners[corner], corner * abi.CORNER_SPACING) for corner in (1, 2)]
        return reduce(lambda word, part: code(ops.OR, part, word), shifted, corners[0])

    def _cull(self, vertex: list[Value]) -> list[Value]:
        """Returns whether the lane exports a triangle, that triangle, whether it has a vertex, and that vertex."""
        code, wave = self._code, self._read(abi.WAVE_ID)
        place = code(ops.IADD, code(ops.SHL, wave, self._wave_size.bit_length() - 1), self._lane)
        own = self._slot(place)

        def publish() -> None:
            x, y, _, w = vertex[:_CHANNELS]
            scale = code(ops.FRCP, w)
            code.add(ops.STORE, [own, code(ops.FMUL, x, scale), code(ops.FMUL, y, scale)], offset=_XY)
            code.store(own, w, _W)
            code.store(own, const(I8, 0), _SURVIVES)

        self._if(self._has_vertex, publish, hint="flatten")
        code.add(ops.BARRIER, orders="shared")
        is_kept, *offsets = self._if(self._has_primitive, self._test_triangle, [FALSE, *[undef(I32)] * 3])
        code.add(ops.BARRIER, orders="shared")
        (survives,) = self._if(
            self._has_vertex, lambda: [code(ops.INE, self._load_byte(own, _SURVIVES), 0)], [FALSE], "flatten"
        )
        new_place, total = self._count_survivors(survives, wave)
        is_any_left = code(ops.INE, total, 0)
        primitives = code(ops.SELECT, is_any_left, self._read(abi.GROUP_PRIMITIVES), 0)
        self._allocate(lambda: total, lambda: primitives)

        pairs = ((_XY, vertex[:2]), (_Z, vertex[2:_CHANNELS]), (_IDS, vertex[_CHANNELS:]))
        if not any(instr.attrs.get("name") == "instance_index" for instr in self._source.entry.body.instrs()):
            pairs[-1][1].pop()

        def send() -> None:
            slot = self._slot(new_place)
            code.store(own, code.resize(new_place, I8), _NEW_PLACE)
            for offset, values in pairs:
                code.add(ops.STORE, [slot, *values], offset=offset)

        def receive() -> list[Value]:
            loads = [code.add(ops.LOAD, [own], [v.type for v in values], offset=offset) for offset, values in pairs]
            return [result for load in loads for result in load.results]

        def renumber() -> list[Value]:
            slots = [code.emit(ops.PTRADD, self._lds, offset) for offset in offsets]
            return [self._pack([self._load_byte(slot, _NEW_PLACE) for slot in slots])]

        self._if(survives, send)
        code.add(ops.BARRIER, orders="shared")
        has_vertex = code(ops.ULT, place, total)
        moved = self._if(has_vertex, receive)
        (primitive,) = self._if(is_kept, renumber, [const(I32, abi.NULL_PRIMITIVE)])
        return [code(ops.AND, self._has_primitive, is_any_left), primitive, has_vertex, *moved, *vertex[len(moved) :]]

    def _test_triangle(self) -> list[Value]:
        """Marks the vertices of the lane's triangle if it may be seen. Returns whether so, and their LDS offsets."""
        code = self._code
        offsets = [code(ops.IMUL, self._read(corner), _VERTEX_BYTES) for corner in abi.CORNERS]
        slots = [code.emit(ops.PTRADD, self._lds, offset) for offset in offsets]
        ws = [code.load(F32, slot, _W) for slot in slots]
        xs, ys = zip(*(code.add(ops.LOAD, [slot], [F32, F32], offset=_XY).results for slot in slots), strict=True)
        is_behind = [code(ops.FLT, w, 0) for w in ws]
        all_behind, any_behind, is_mirrored = (self._fold(op, is_behind) for op in (ops.AND, ops.OR, ops.XOR))

        (x1, x2), (y1, y2) = ([code(ops.FSUB, end, axis[0]) for end in axis[1:]] for axis in (xs, ys))
        area = code(ops.FFMA, x1, y2, code(ops.FNEG, code(ops.FMUL, x2, y1)))
        area = code(ops.SELECT, is_mirrored, code(ops.FNEG, area), area)
        is_front = code(ops.SELECT, self._is_set(abi.FRONT_IS_CCW), code(ops.FLT, 0, area), code(ops.FLT, area, 0))
        faces_away = code(ops.SELECT, is_front, self._is_set(abi.CULLS_FRONT), self._is_set(abi.CULLS_BACK))
        # An area that is not finite is left to the rasteriser.
        faces_away = code(ops.AND, faces_away, code(ops.FLT, code(ops.FABS, area), math.inf))

        def mark() -> list[Value]:
            for slot in slots:
                code.store(slot, const(I8, 1), _SURVIVES)
            return [TRUE]

        def test_bounds() -> list[Value]:
            # With a vertex behind the eye, the projected corners do not bound the triangle.
            return self._if(
                code(ops.OR, any_behind, code(ops.NOT, self._misses_pixels(xs, ys))), mark, [FALSE], "flatten"
            )

        return [*self._if(code(ops.NOT, code(ops.OR, all_behind, faces_away)), test_bounds, [FALSE]), *offsets]

    def _fold(self, op: ops.Op, values: Sequence[Value]) -> Value:
        return reduce(lambda a, b: self._code(op, a, b), values)

    def _misses_pixels(self, *axes: Sequence[Value]) -> Value:
        """Returns whether the triangle's bounding box lies outside the viewport, or between the centres of pixels."""
        code = self._code
        lows, highs = ([self._fold(op, axis) for axis in axes] for op in (ops.FMIN, ops.FMAX))
        is_outside = code(
            ops.OR, code(ops.FLT, 1, self._fold(ops.FMAX, lows)), code(ops.FLT, self._fold(ops.FMIN, highs), -1)
        )

        def test_size() -> list[Value]:
            exponent = code(ops.ASHR, self._read(Field(abi.PRECISION.preload)), abi.PRECISION.offset)
            margin, missed = code(ops.FLDEXP, const(F32, 1), exponent), is_outside
            for low, high, *viewport in zip(lows, highs, abi.VIEWPORT_SCALE, abi.VIEWPORT_OFFSET, strict=True):
                scale, offset = (code.cast(self._read(field), F32) for field in viewport)
                first, last = (
                    code(ops.FROUND, code(widen, code(ops.FFMA, end, scale, offset), margin))
                    for widen, end in ((ops.FSUB, low), (ops.FADD, high))
                )
                missed = code(ops.OR, missed, code(ops.FEQ, first, last))
            return [missed]

        return self._if(self._is_set(abi.CULLS_SMALL), test_size, [is_outside])[0]

    def _count_survivors(self, survives: Value, wave: Value) -> tuple[Value, Value]:
        """Returns how many vertices survive in the workgroup's lower lanes, and in all."""
        code = self._code
        ballot = code.emit(ops.BALLOT, survives)
        halves = (ops.LOW, ops.HIGH)[: self._wave_size // 32]
        count = self._fold(ops.IADD, [code(ops.BIT_COUNT, code(half, ballot)) for half in halves])
        own = code.emit(ops.PTRADD, self._lds, wave)
        self._if(
            code(ops.IEQ, self._lane, 0), lambda: code.store(own, code.resize(count, I8), _WAVE_COUNTS), hint="flatten"
        )
        code.add(ops.BARRIER, orders="shared")
        # Each byte of the product adds up the counts so far. No sum of the waves that exist overflows a byte.
        sums = code(ops.IMUL, code.emit(ops.READ_FIRST, code.load(I32, self._lds, _WAVE_COUNTS)), 0x0101_0101)

        def sum_through(wave: Value) -> Value:
            return code(ops.AND, code(ops.LSHR, sums, code(ops.SHL, wave, 3)), 0xFF)

        before = code(ops.ISUB, sum_through(wave), count)
        total = sum_through(code(ops.IADD, self._read(abi.WAVE_COUNT), -1))
        return code.emit(abi.COUNT_BELOW, survives, before), total
