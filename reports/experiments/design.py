"""What an experiment varies, and what it is looking for. This module does not import Polars."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from ...support.errors import InputError

MAX_CANDIDATES = 256

PIPELINE = "pipeline"
"""Stands among the knobs for a pipeline file that takes the place of the commit's."""

DEFAULT_OBJECTIVE = "cycles"
DEFAULT_CONSTRAINTS = ("lost", "spilling")

_RANGE = re.compile(r"([0-9]{1,9})\.\.([0-9]{1,9})")


@dataclass(frozen=True)
class Axis:
    """Knobs that are tied together, and the values that they take."""

    knobs: tuple[str, ...]
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `KNOB[,KNOB]=V1,V2,...`, where a value may be a range such as `1..8`."""
        knobs, values = (
            [word.strip() for word in part.split(",") if word.strip()] for part in text.partition("=")[::2]
        )
        if not knobs or not values:
            raise InputError(f"expected KNOB=V1,V2,..., such as fold_phis.threshold=2,4,8, but got '{text}'")
        expanded = (value for word in values for value in _expand(word))
        return cls(tuple(dict.fromkeys(knobs)), tuple(dict.fromkeys(expanded)))

    @property
    def name(self) -> str:
        return ",".join(self.knobs)

    @property
    def short_name(self) -> str:
        """Tied knobs get one name: `each threshold` for a.threshold and b.threshold, and otherwise `tied knobs`."""
        if len(self.knobs) == 1:
            return self.name
        ending, *others = {knob.rpartition(".")[2] for knob in self.knobs}
        return "tied knobs" if others else f"each {ending}"


def _expand(word: str) -> list[str]:
    if not (ends := _RANGE.fullmatch(word)):
        return [word]
    values = range(int(ends[1]), int(ends[2]) + 1)
    if not values:
        raise InputError(f"the range {word} is empty")
    _check_count(len(values))
    return list(map(str, values))


def _check_count(candidates: int) -> None:
    if candidates > MAX_CANDIDATES:
        raise InputError(f"an experiment may have at most {MAX_CANDIDATES} candidates, and this has {candidates:,}")


@dataclass(frozen=True)
class Design:
    axes: tuple[Axis, ...]
    """One makes an A/B test or a sweep, and more make a grid."""
    objective: str | None = None
    """A metric. None means cycles, or instructions where the toolchain gives no cycles."""
    constraints: tuple[str, ...] = DEFAULT_CONSTRAINTS
    """Rules as for `--fail-on`. A candidate that fires one is never recommended."""

    def __post_init__(self) -> None:
        knobs = [knob.lower().replace("-", "_") for axis in self.axes for knob in axis.knobs]
        if not knobs:
            raise InputError("an experiment needs something to vary")
        if repeated := [knob for knob in knobs if knobs.count(knob) > 1]:
            raise InputError(f"{repeated[0]} is varied twice. List all its values in one place.")
        _check_count(math.prod(len(axis.values) for axis in self.axes))

    @property
    def points(self) -> list[tuple[str, ...]]:
        """Each candidate's value on each axis."""
        return list(itertools.product(*(axis.values for axis in self.axes)))

    def knobs_at(self, point: Sequence[str]) -> dict[str, str]:
        return {knob: value for axis, value in zip(self.axes, point, strict=True) for knob in axis.knobs}

    def label(self, point: Sequence[str]) -> str:
        names = [axis.short_name for axis in self.axes]
        if len(set(names)) < len(names):
            names = [axis.name for axis in self.axes]
        return " ".join(f"{name}={value}" for name, value in zip(names, point, strict=True))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        axes = tuple(Axis(tuple(axis["knobs"]), tuple(axis["values"])) for axis in fields["axes"])
        return cls(axes, fields["objective"], tuple(fields["constraints"]))
