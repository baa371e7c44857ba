"""Sampling, fetching, querying, reading and writing images."""

from functools import partial
from typing import Any

from ...errors import CompileError, UnsupportedError
from ...ir import Type, Value, const, ops
from ...ir.interface import IMAGE_ROLES
from ...ir.types import F32, I32
from .. import mathlib
from .binary import Words
from .builtins import system
from .function_scope import Effect, FunctionScope, ImageAddress
from .scope import Handlers, Scalars
from .types import ImageShape, SpirvType
from .variables import pointee_of

# The IR's name, and how many coordinates there are. Whether they are normalised is the sampler's business.
_DIMS = {
    "1D": ("1d", 1),
    "2D": ("2d", 2),
    "3D": ("3d", 3),
    "Cube": ("cube", 3),
    "Rect": ("2d", 2),
    "Buffer": ("buffer", 1),
    "SubpassData": ("2d", 2),
}

# The roles of the ids that each bit of the image operands brings. The IR has no use for the memory scopes.
_OPERAND_ROLES = {
    0x1: ("bias",),
    0x2: ("lod",),
    0x4: ("ddx", "ddy"),
    0x8: ("offset",),
    0x10: ("offset",),
    0x20: ("offsets",),
    0x40: ("sample",),
    0x80: ("min_lod",),
    0x100: ("scope",),
    0x200: ("scope",),
    0x10000: ("offsets",),
}

HANDLERS = Handlers[FunctionScope]()


def _shape_of(type: SpirvType) -> ImageShape:
    if type.image is None:
        raise CompileError(f"an image is needed, not the {type.kind}")
    if type.image.dim not in _DIMS:
        raise UnsupportedError(f"images of the dimension {type.image.dim} are not supported")
    return type.image


def _address(scope: FunctionScope, id: int, image_operands: Words = ()) -> ImageAddress:
    dim = _DIMS[_shape_of(scope.type_of(id)).dim][0]
    image, *sampler = scope.value(id)
    args = {"image": [image], "sampler": [] if sampler == [image] else sampler}
    if image_operands:
        roles = [role for bit, roles in _OPERAND_ROLES.items() if image_operands[0] & bit for role in roles]
        args.update(zip(roles, map(scope.value, image_operands[1:]), strict=True))
    return ImageAddress(dim, args)


def _split_coordinates(shape: ImageShape, coordinates: Scalars, has_layer: bool) -> dict[str, Scalars]:
    count = _DIMS[shape.dim][1]
    if len(coordinates) < count + has_layer:
        raise CompileError("the coordinate has too few components")
    return {"coord": coordinates[:count], "layer": coordinates[count : count + has_layer]}


def _texel_coordinates(shape: ImageShape, coordinates: Scalars) -> dict[str, Scalars]:
    # The third coordinate of a cube array's texel counts both layers and faces.
    return _split_coordinates(shape, coordinates, shape.arrayed and shape.dim != "Cube")


def _widen(scope: FunctionScope, value: Value) -> Value:
    if value.type.bits != 16:
        return value
    if value.type.kind == "float":
        return scope.b.emit(ops.FCONVERT, value, type=F32)
    return mathlib.resize(scope.b, value, I32, signed=True)


def emit_image(scope: FunctionScope, op: ops.Op, address: ImageAddress, types: list[Type], **attrs: Any) -> Scalars:
    """Images take and give 32-bit values, so 16-bit ones are converted."""
    b = scope.b
    pairs = [(role, value) for role in IMAGE_ROLES for value in address.args.get(role, ())]
    attrs.update(dim=address.dim, roles=tuple(role for role, _ in pairs))
    wide = [type if type.bits != 16 else F32 if type.kind == "float" else I32 for type in types]
    results = b.add_checked(op, [_widen(scope, value) for _, value in pairs], wide, attrs).results
    return [
        result if result.type is type else b.emit(ops.FCONVERT if result.type is F32 else ops.TRUNC, result, type=type)
        for result, type in zip(results, types, strict=True)
    ]


@HANDLERS.register("SampledImage")
def _combine(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return [scope.scalar(operands[0]), scope.scalar(operands[1])]


@HANDLERS.register("Image")
def _separate(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return scope.value(operands[0])[:1]


def _sample(projects: bool, compares: bool, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, shape = scope.b, _shape_of(scope.type_of(operands[0]))
    address, coordinates = _address(scope, operands[0], operands[2 + compares :]), scope.value(operands[1])
    args = address.args
    args.update(_split_coordinates(shape, coordinates, shape.arrayed))
    args["compare"] = [scope.scalar(operands[2])] if compares else []
    if projects:
        factor = b.emit(ops.FRCP, coordinates[len(args["coord"])])
        for role in ("coord", "compare"):
            args[role] = [b.emit(ops.FMUL, value, factor) for value in args[role]]
    if scope.variables.stage != "fragment" and "lod" not in args and "ddx" not in args:
        args["lod"] = args.pop("bias", [const(F32, 0)])
    return emit_image(scope, ops.SAMPLE, address, type.scalars)


for _projection in ("", "Proj"):
    for _comparison in ("", "Dref"):
        _names = [f"ImageSample{_projection}{_comparison}{lod}Lod" for lod in ("Implicit", "Explicit")]
        HANDLERS.register(*_names)(partial(_sample, bool(_projection), bool(_comparison)))


def _gather(compares: bool, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    shape, address = _shape_of(scope.type_of(operands[0])), _address(scope, operands[0], operands[3:])
    args = address.args
    args.update(_split_coordinates(shape, scope.value(operands[1]), shape.arrayed))
    args["compare"] = [scope.scalar(operands[2])] if compares else []
    component = 0 if compares else scope.constant(operands[2])
    if "offsets" not in args:
        return emit_image(scope, ops.GATHER, address, type.scalars, component=component)
    # With an offset for each texel, each needs a gather of its own, whose last result lies at the offset itself.
    texels = []
    for start in range(0, len(args["offsets"]), 2):
        args["offset"] = args["offsets"][start : start + 2]
        texels.append(emit_image(scope, ops.GATHER, address, type.scalars, component=component)[-1])
    return texels


HANDLERS.update(ImageGather=partial(_gather, False), ImageDrefGather=partial(_gather, True))


def _texel_address(scope: FunctionScope, image: int, coordinates: int, image_operands: Words) -> ImageAddress:
    address = _address(scope, image, image_operands)
    address.args.update(_texel_coordinates(_shape_of(scope.type_of(image)), scope.value(coordinates)))
    return address


@HANDLERS.register("ImageFetch")
def _fetch(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return emit_image(scope, ops.FETCH, _texel_address(scope, operands[0], operands[1], operands[2:]), type.scalars)


@HANDLERS.register("ImageRead")
def _read(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, address = scope.b, _texel_address(scope, operands[0], operands[1], operands[2:])
    if _shape_of(scope.type_of(operands[0])).dim != "SubpassData":
        return emit_image(scope, ops.IMAGE_LOAD, address, type.scalars)
    # An input attachment is read relative to the fragment's own pixel.
    address.args["coord"] = [
        b.emit(ops.IADD, b.emit(ops.F2S, system(b, "frag_coord", axis), type=I32), offset)
        for axis, offset in enumerate(address.args["coord"])
    ]
    return emit_image(scope, ops.FETCH, address, type.scalars)


def _write(scope: FunctionScope, operands: Words) -> None:
    address = _texel_address(scope, operands[0], operands[1], operands[3:])
    address.args["data"] = scope.value(operands[2])[: _shape_of(scope.type_of(operands[0])).channels]
    emit_image(scope, ops.IMAGE_STORE, address, [])


def _texel_pointer(scope: FunctionScope, operands: Words) -> None:
    """It has a result, but not one that is a value: only an atomic can use it."""
    _, id, image, coordinates, sample = operands
    shape = _shape_of(pointee_of(scope.type_of(image)))
    args = {"image": scope.load(scope.pointer(image))[:1], **_texel_coordinates(shape, scope.value(coordinates))}
    if shape.multisampled:
        args["sample"] = [scope.scalar(sample)]
    scope.define_texel(id, ImageAddress(_DIMS[shape.dim][0], args))


EFFECTS: dict[str, Effect] = {"ImageWrite": _write, "ImageTexelPointer": _texel_pointer}


def _query(op: ops.Op, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    address = _address(scope, operands[0])
    address.args["lod"] = [scope.scalar(id) for id in operands[1:]]
    return emit_image(scope, op, address, type.scalars)


HANDLERS.register("ImageQuerySize", "ImageQuerySizeLod")(partial(_query, ops.IMAGE_SIZE))
HANDLERS.update(
    ImageQueryLevels=partial(_query, ops.IMAGE_LEVELS), ImageQuerySamples=partial(_query, ops.IMAGE_SAMPLES)
)


@HANDLERS.register("ImageQueryLod")
def _query_lod(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    address = _address(scope, operands[0])
    address.args.update(_split_coordinates(_shape_of(scope.type_of(operands[0])), scope.value(operands[1]), False))
    return emit_image(scope, ops.QUERY_LOD, address, type.scalars)
