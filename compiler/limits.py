"""The largest inputs that the compiler takes. Past one, a program is `unsupported`."""

from .errors import UnsupportedError

NESTING = 500
"""Levels of ifs and loops, or of types and constants."""

INSTRUCTIONS = 500_000
"""Scalar instructions in a program, as read and after inlining."""

UNROLLED_INSTRUCTIONS = 50_000
UNROLLED_TRIPS = 1024
"""A loop that would pass either stays a loop, whatever its hint."""

AGGREGATE_SCALARS = 65_536
"""Scalars in one value or private array."""


def enforce(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise UnsupportedError(f"{what}: {amount:,} is over the limit of {limit:,}")
