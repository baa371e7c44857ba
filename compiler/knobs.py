"""Typed settings, and the one object through which a compile reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from .errors import ConfigurationError

KnobValue = bool | int | str
T = TypeVar("T", bool, int, str, covariant=True)

_TRUTH = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}


@dataclass(frozen=True)
class Knob(Generic[T]):
    """The default's type is the knob's type. A text knob lists its choices."""

    name: str
    default: T
    help: str
    choices: tuple[str, ...] = ()
    minimum: int = 0
    maximum: int = 1_000_000

    def parse(self, given: object) -> KnobValue:
        """Takes a value from TOML, or as typed on a command line."""
        text = str(given).strip().lower()
        if isinstance(self.default, bool):
            if text in _TRUTH:
                return _TRUTH[text]
            expected = "true or false"
        elif isinstance(self.default, int):
            if text.isdecimal() and len(text) < 20 and self.minimum <= int(text) <= self.maximum:
                return int(text)
            expected = f"a whole number from {self.minimum} to {self.maximum}"
        else:
            if (choice := text.replace("_", "-")) in self.choices:
                return choice
            expected = " or ".join(self.choices)
        raise ConfigurationError(f"{self.name} must be {expected}, not '{given}'")

    def describe(self) -> dict[str, Any]:
        is_number = type(self.default) is int
        return {
            "name": self.name,
            "type": "choice" if self.choices else type(self.default).__name__,
            "default": self.default,
            "choices": self.choices or None,
            "minimum": self.minimum if is_number else None,
            "maximum": self.maximum if is_number else None,
            "help": self.help,
        }


class Knobs:
    """Gives out knob values, and records which other values would have led to the same decisions."""

    def __init__(self, values: Mapping[str, KnobValue]) -> None:
        self._values = values
        self.ranges: dict[str, Sequence[Any]] = {}
        """For each knob that was read, the lowest and the highest value that give every answer given so far."""

    def __getitem__(self, knob: Knob[T]) -> T:
        """Pins the knob: any other value means another compile. For a budget, prefer `allows`."""
        value = self._values.get(knob.name, knob.default)
        self.ranges[knob.name] = (value, value)
        return cast(T, value)

    def allows(self, budget: Knob[int], cost: int) -> bool:
        fits = cost <= cast(int, self._values.get(budget.name, budget.default))
        low, high = self.ranges.get(budget.name, (budget.minimum, budget.maximum))
        self.ranges[budget.name] = (max(low, cost), high) if fits else (low, min(high, cost - 1))
        return fits
