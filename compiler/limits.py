"""Defines the largest inputs that the compiler takes. Past one, a program is `unsupported`."""

from .errors import UnsupportedError

MAX_NESTING = 500
"""Levels of ifs and loops, of calls, or of types and constants."""

MAX_OPTIMIZED_NESTING = 2000
"""Levels of ifs and loops after inlining and unrolling. Each early return or unrolled exit adds one."""

MAX_INSTRUCTIONS = 500_000
"""Scalar instructions in a program, as read and after inlining."""

MAX_UNROLLED_INSTRUCTIONS = 50_000
MAX_UNROLLED_TRIPS = 1024
"""A loop that would exceed either stays a loop, whatever its hint.

Likewise an array stays in memory if indexing it through ifs would exceed the instruction limit.
"""

MAX_AGGREGATE_SCALARS = 65_536
"""Scalars in one value or private array."""

MAX_SCALARS = 2_000_000
"""Scalars in all of a program's values and variables. Copying them takes time and memory, but no instruction."""

MAX_PRIVATE_BYTES = 1 << 20
"""Bytes in one private variable."""

MAX_INITIALIZED_BYTES = 1 << 24
"""Bytes in the initial values of all of a program's variables."""

MAX_VARIABLE_BYTES = 2**32 - 1
"""Bytes in any other variable, as offsets into one have 32 bits."""

MAX_WORKGROUP_LANES = 1024


def enforce(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise UnsupportedError(f"{what}: {amount:,} is over the limit of {limit:,}")
