"""What a target tells the lowering passes about its hardware."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...ir import Type
from ...ir.ops import Op


@dataclass(frozen=True)
class Features:
    lacks: Mapping[Type, Collection[Op]] = field(default_factory=dict)
    """For each type of first argument, the opcodes to expand into others."""
    half: Collection[Op] = ()
    """The opcodes that exist on f16. The others are computed in f32."""
    int64: Collection[Op] = ()
    """The opcodes that exist on i64. The others are computed on pairs of words."""
    fuses: Collection[Type] = ()
    """The types on which a multiply and an add become `ffma`."""
    access_words: Mapping[Type, Sequence[int]] = field(default_factory=dict)
    """For each address space, the numbers of 32-bit words above 1 that one load or store can move."""
    merges_small_into: Sequence[int] = (4, 2)
    """The sizes of the accesses that neighbouring bytes and halves become, the widest first."""
    aligns_accesses: bool = True
    """Such an access must be known to be aligned to its size."""
    wide_reductions: bool = False
    """Selection takes subgroup reductions of 64-bit values."""
    sinks: Collection[Op] = ()
    """The opcodes to move down to their first use. Of the loads, only those of read-only memory move."""

    def has(self, op: Op, type: Type) -> bool:
        return op not in self.lacks.get(type, ())
