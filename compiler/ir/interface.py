"""The names that attributes may hold: what a shader can be given, give back and ask of an image."""

import math
from collections.abc import Callable
from typing import NamedTuple

from . import ops
from .types import BOOL, F32, I32, Type

STAGES = ("vertex", "fragment", "compute")

# LLVM's fast-math flags: what an optimiser may do to an instruction, or assume of it. An unmarked one has them all.
FAST = frozenset(("afn", "arcp", "contract", "ninf", "nnan", "nsz", "reassoc"))
PRECISE: frozenset[str] = frozenset()


class SystemValue(NamedTuple):
    type: Type
    components: int = 1
    uniform: bool = False
    """The same in every lane of a subgroup."""


SYSTEM_VALUES = {
    "vertex_index": SystemValue(I32),
    "instance_index": SystemValue(I32),
    "base_vertex": SystemValue(I32, uniform=True),
    "base_instance": SystemValue(I32, uniform=True),
    "draw_index": SystemValue(I32, uniform=True),
    "view_index": SystemValue(I32, uniform=True),
    "frag_coord": SystemValue(F32, 4),
    "point_coord": SystemValue(F32, 2),
    "front_facing": SystemValue(BOOL),
    "helper_invocation": SystemValue(BOOL),  # as at the start of the shader
    "sample_id": SystemValue(I32),
    "sample_position": SystemValue(F32, 2),
    "sample_mask": SystemValue(I32),
    "primitive_id": SystemValue(I32),
    "layer": SystemValue(I32),
    "viewport": SystemValue(I32),
    # Front ends derive the global id and the local index from these.
    "local_id": SystemValue(I32, 3),
    "workgroup_id": SystemValue(I32, 3, uniform=True),
    "workgroup_count": SystemValue(I32, 3, uniform=True),
    "workgroup_size": SystemValue(I32, 3, uniform=True),  # only where the shader does not fix it
    "lane_id": SystemValue(I32),
    "subgroup_size": SystemValue(I32, uniform=True),
}

OUTPUT_NAMES = (
    "location",  # a varying, a colour or a function's result; `index` is the location
    "second_source",  # dual-source blending
    "position",
    "point_size",
    "clip_distance",  # four to an `index`
    "cull_distance",
    "layer",
    "viewport",
    "depth",
    "stencil",
    "sample_mask",
)

# None is for the inputs of the other stages: vertex attributes, and the parameters of a plain LLVM function.
INTERPOLATIONS = (None, "smooth", "noperspective", "flat")
SAMPLINGS = ("center", "centroid", "sample")

# How an atomic combines the old value with its data. `compare_exchange` takes the data, then the expected value.
ATOMIC_OPERATIONS: dict[str, ops.Op | None] = {
    "add": ops.IADD,
    "and": ops.AND,
    "or": ops.OR,
    "xor": ops.XOR,
    "smin": ops.SMIN,
    "smax": ops.SMAX,
    "umin": ops.UMIN,
    "umax": ops.UMAX,
    "fadd": ops.FADD,
    "fmin": ops.FMIN,
    "fmax": ops.FMAX,
    "exchange": None,
    "compare_exchange": None,
}

# What a fence orders: only shared memory, all memory as the workgroup sees it, or all memory as anyone does.
FENCE_SCOPES = ("shared", "workgroup", "device")


class Reduction(NamedTuple):
    op: ops.Op
    identity: Callable[[int], float]
    """Given the width. It stands in for the inactive lanes."""


# `reduce` scans runs of 2, 4, 8 and so on lanes: the upper half of each takes in the last lane of the lower. Within a
# `row`, each lane instead takes in the lane 1, 2, 4 and so on below it. Only floats can tell. An exclusive scan first
# moves every value up a lane. Without `scan`, every lane gets the result of the last one in its cluster.
REDUCTIONS = {
    reduction.op.name: reduction
    for reduction in (
        *(Reduction(op, lambda _: 0) for op in (ops.IADD, ops.FADD, ops.UMAX, ops.OR, ops.XOR)),
        *(Reduction(op, lambda _: 1) for op in (ops.IMUL, ops.FMUL)),
        *(Reduction(op, lambda _: -1) for op in (ops.UMIN, ops.AND)),
        Reduction(ops.SMIN, lambda bits: (1 << bits - 1) - 1),
        Reduction(ops.SMAX, lambda bits: 1 << bits - 1),
        Reduction(ops.FMIN, lambda _: math.inf),
        Reduction(ops.FMAX, lambda _: -math.inf),
    )
}
SCANS = (None, "inclusive", "exclusive")
MAX_SUBGROUP_SIZE = 64
CLUSTERS = (1, 2, 4, 8, 16, 32, MAX_SUBGROUP_SIZE)

IMAGE_DIMS = ("1d", "2d", "3d", "cube", "buffer")

# Arguments come in this order. A vector repeats its role, and front ends divide projective coordinates out.
IMAGE_ROLES = (
    "image",
    "sampler",  # absent where the image has its own
    "coord",
    "layer",
    "sample",
    "compare",
    "bias",
    "lod",
    "min_lod",
    "ddx",
    "ddy",
    "offset",
    "data",
    "expected",
)
