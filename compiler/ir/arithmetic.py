"""What the less obvious opcodes compute, over NumPy arrays with one element a lane.

These definitions are the reference: constant folding, the interpreter and the simulators all use them. Integers are
held unsigned, and the caller silences NumPy's floating-point warnings.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Lanes = NDArray[Any]
LaneFunction = Callable[..., Lanes]

_SIGNED = {size: np.dtype(f"int{8 * size}") for size in (1, 2, 4, 8)}
_UNSIGNED = {size: np.dtype(f"uint{8 * size}") for size in (1, 2, 4, 8)}


def any_lane(mask: Lanes) -> bool:
    """Returns `mask.any()`, in a twentieth of the time."""
    return 1 in mask.tobytes()


def signed(lanes: Lanes) -> Lanes:
    return lanes.view(_SIGNED[lanes.itemsize])


def raw_bits(lanes: Lanes) -> Lanes:
    return lanes.view(_UNSIGNED[lanes.itemsize])


def on_signed(function: LaneFunction) -> LaneFunction:
    def apply(*args: Lanes) -> Lanes:
        result = function(*map(signed, args))
        return result if result.dtype == bool else raw_bits(result)

    return apply


def in_double(function: LaneFunction) -> LaneFunction:
    """Rounds once from double precision, which hides the differences between processors' maths libraries."""
    return lambda *args: function(*[arg.astype(np.float64) for arg in args]).astype(args[0].dtype)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """Ignores a NaN and puts -0 below +0, so that the order of the arguments never matters."""
    if not any_lane(a == b) and not any_lane(np.isnan(least := np.minimum(a, b))):
        return np.asarray(least)
    return np.where((a < b) | np.isnan(b) | ((a == b) & np.signbit(a)), a, b)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    if not any_lane(a == b) and not any_lane(np.isnan(greatest := np.maximum(a, b))):
        return np.asarray(greatest)
    return np.where((a > b) | np.isnan(b) | ((a == b) & np.signbit(b)), a, b)


def saturate(x: Lanes) -> Lanes:
    """Clamps to the range from +0 to 1. NaN gives +0."""
    return np.where(x > 0, np.minimum(x, 1), 0)


def sign(x: Lanes) -> Lanes:
    """Returns the sign. Zero and NaN give +0."""
    return np.where(x > 0, 1, np.where(x < 0, -1, 0)).astype(x.dtype)


def ldexp(x: Lanes, exponent: Lanes) -> Lanes:
    return np.asarray(np.ldexp(x.astype(np.float64), signed(exponent)), x.dtype)


def exponent_of(x: Lanes) -> Lanes:
    return np.where(np.isfinite(x), np.frexp(x)[1], 0).astype(np.uint32)


def shift(function: LaneFunction) -> LaneFunction:
    """Returns a shift. The count wraps at the width, as on the hardware."""
    return lambda x, count: function(x, (count & (8 * x.itemsize - 1)).astype(x.dtype))


def divide_towards_zero(a: Lanes, b: Lanes) -> Lanes:
    return np.asarray((a - np.fmod(a, b)) // b)


def multiply_high(a: Lanes, b: Lanes) -> Lanes:
    wide = object if a.itemsize == 8 else np.dtype(f"{a.dtype.kind}8")
    return np.asarray((a.astype(wide) * b.astype(wide)) >> (8 * a.itemsize), a.dtype)


def extract_field(x: Lanes, offset: Lanes, count: Lanes) -> Lanes:
    """Extracts a bit field, sign-extended if `x` is signed. Offset and count wrap, so a count of 32 gives zero."""
    count = count & 31
    spare = ((32 - count) & 31).astype(x.dtype)
    return np.where(count == 0, 0, ((x >> (offset & 31).astype(x.dtype)) << spare) >> spare).astype(x.dtype)


def reverse_bits(x: Lanes) -> Lanes:
    bits = np.unpackbits(np.ascontiguousarray(x.byteswap()).view(np.uint8))
    return np.packbits(bits, bitorder="little").view(x.dtype).reshape(x.shape)


def count_bits(x: Lanes) -> Lanes:
    return np.asarray(np.bitwise_count(x), np.uint32)


def lowest_set_bit(x: Lanes) -> Lanes:
    """Returns the lowest set bit's index. Zero gives -1."""
    return np.where(x == 0, 0, count_bits(x ^ (x - 1))) - 1


def highest_set_bit(x: Lanes) -> Lanes:
    """Returns the highest set bit's index. Zero gives -1."""
    for step in range((8 * x.itemsize).bit_length() - 1):
        x = x | (x >> (1 << step))
    return count_bits(x) - 1


def float_to_int(x: Lanes, dtype: np.dtype[Any]) -> Lanes:
    """Rounds towards zero and saturates. NaN gives zero."""
    limits = np.iinfo(dtype)
    wide = np.nan_to_num(x.astype(np.float64))
    too_high = wide >= float(limits.max)  # as a double, the 64-bit maximum rounds up and out of range
    in_range = np.where(too_high, 0, np.maximum(wide, limits.min)).astype(dtype)
    return raw_bits(np.where(too_high, dtype.type(limits.max), in_range))


def float_to_signed(x: Lanes, dtype: np.dtype[Any]) -> Lanes:
    return float_to_int(x, _SIGNED[dtype.itemsize])
