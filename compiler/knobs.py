"""Typed settings, and the one object through which a compile reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Generic, TypeVar, cast

from . import knob_spec
from .knob_spec import KnobValue as KnobValue

T = TypeVar("T", bool, int, str, covariant=True)


class Knob(knob_spec.Knob, Generic[T]):
    """Declares a knob of this compiler. Its type is that of its default, and a text knob lists its choices."""

    default: T

    def __init__(
        self, name: str, default: T, help: str, choices: tuple[str, ...] = (), minimum: int = 0, maximum: int = 10**6
    ) -> None:
        kind = "choice" if choices else type(default).__name__
        limits = (minimum, maximum) if kind == "int" else (None, None)
        super().__init__(name, kind, default, help, choices or None, *limits)

    parse = knob_spec.parse_value

    def describe(self) -> dict[str, Any]:
        return asdict(self)


class Knobs:
    """Gives out knob values, and records which other values would have led to the same decisions."""

    def __init__(self, values: Mapping[str, KnobValue]) -> None:
        self._values = values
        self.ranges: dict[str, Sequence[Any]] = {}
        """For each knob that was read, the lowest and the highest value that give every answer given so far."""

    def __getitem__(self, knob: Knob[T]) -> T:
        """Pins the knob: any other value means another compile. For a budget, prefer `allows`."""
        value = self._value_of(knob)
        self.ranges[knob.name] = (value, value)
        return value

    def allows(self, budget: Knob[int], cost: int) -> bool:
        fits = cost <= self._value_of(budget)
        low, high = self.ranges.get(budget.name, (budget.minimum, budget.maximum))
        self.ranges[budget.name] = (max(low, cost), high) if fits else (low, min(high, cost - 1))
        return fits

    def _value_of(self, knob: Knob[T]) -> T:
        """Reads the default only if it must, since a default that nothing reads is no part of the fingerprint."""
        return cast(T, self._values[knob.name]) if knob.name in self._values else knob.default
