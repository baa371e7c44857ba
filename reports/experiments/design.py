"""What an experiment varies, and what it is looking for. This module does not import Polars."""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, product
from typing import Any, Self

from ...support.errors import InputError
from ..wording import count_of

MAX_CANDIDATES = 256
MAX_SEED = 2**31 - 1

PIPELINE = "pipeline"
"""Stands among the knobs for a pipeline file that takes the place of the commit's."""

DEFAULT_OBJECTIVE = "cycles"
DEFAULT_CONSTRAINTS = ("lost", "spilling")

_INTEGER = re.compile(r"-?[0-9]{1,30}")
_RANGE = re.compile(r"([0-9]{1,9})\.\.([0-9]{1,9})")

Point = tuple[str, ...]
"""A candidate's value on each axis."""


@dataclass(frozen=True)
class Axis:
    """Knobs that are tied together, and the values that they take."""

    knobs: tuple[str, ...]
    values: tuple[str, ...]
    """A range that is too wide to list stays one word, such as `0..4000`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `KNOB[,KNOB]=V1,V2,...`, where a value may be a range such as `1..8`."""
        knobs, values = (
            [word.strip() for word in part.split(",") if word.strip()] for part in text.partition("=")[::2]
        )
        if not knobs or not values:
            raise InputError(f"expected KNOB=V1,V2,..., such as fold_phis.threshold=2,4,8, but got '{text}'")
        axis = cls(tuple(dict.fromkeys(knobs)), tuple(values))
        return axis if axis.span else replace(axis, values=tuple(dict.fromkeys(chain(*map(_expand, values)))))

    @property
    def span(self) -> range | None:
        """The values, if they are a range that is too wide to list."""
        values = _range(self.values[0]) if len(self.values) == 1 else None
        return values if values and len(values) > MAX_CANDIDATES else None

    @property
    def size(self) -> int:
        return len(self.span or self.values)

    @property
    def is_numeric(self) -> bool:
        return bool(self.span) or all(map(_INTEGER.fullmatch, self.values))

    @property
    def samples(self) -> tuple[str, ...]:
        """The values that a compiler must accept for it to accept them all."""
        return (str(span[0]), str(span[-1])) if (span := self.span) else self.values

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


def _range(word: str) -> range | None:
    return range(int(ends[1]), int(ends[2]) + 1) if (ends := _RANGE.fullmatch(word)) else None


def _expand(word: str) -> list[str]:
    if (values := _range(word)) is None:
        return [word]
    if not values:
        raise InputError(f"the range {word} is empty")
    if len(values) > MAX_CANDIDATES:
        raise InputError(f"the range {word} has more than {MAX_CANDIDATES} values, so it must stand alone")
    return list(map(str, values))


def _distance(value: str, other: str) -> float:
    if _INTEGER.fullmatch(value) and _INTEGER.fullmatch(other):
        return abs(math.asinh(int(value)) - math.asinh(int(other)))
    return value != other


def too_many(candidates: int) -> InputError:
    return InputError(
        f"an experiment may have at most {MAX_CANDIDATES} candidates, and this has {candidates:,}. "
        "Give fewer values, or search among them."
    )


@dataclass(frozen=True)
class Progress:
    """What a search or an exact curve has chosen to measure so far."""

    points: tuple[Point, ...] = ()
    ablated: int | None = None
    """The candidate that was also measured without each axis in turn. Those runs follow the candidates'."""
    unfollowed: tuple[str, ...] = ()
    """The shaders that crashed the compiler or timed out on the way along an exact curve."""


@dataclass(frozen=True)
class Design:
    axes: tuple[Axis, ...]
    """One makes an A/B test or a sweep, and more make a grid."""
    objective: str | None = None
    """A metric. None means cycles, or instructions where the toolchain gives no cycles."""
    constraints: tuple[str, ...] = DEFAULT_CONSTRAINTS
    """Rules as for `--fail-on`. A candidate that fires one is never recommended."""
    search: int | None = None
    """How many candidates to try, where not all are."""
    seed: int = 0
    progress: Progress = Progress()
    baseline: tuple[str | None, ...] = ()
    """The baseline's value on each axis, once started. None where that is not known, or where tied knobs differ."""

    def __post_init__(self) -> None:
        knobs = [normalise_knob(knob) for axis in self.axes for knob in axis.knobs]
        if not knobs:
            raise InputError("an experiment needs something to vary")
        if repeated := [knob for knob in knobs if knobs.count(knob) > 1]:
            raise InputError(f"{repeated[0]} is varied twice. List all its values in one place.")
        if self.search is not None and not 1 <= self.search <= MAX_CANDIDATES:
            raise InputError(f"a search may try 1 to {MAX_CANDIDATES} candidates, not {self.search:,}")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"the seed must be a whole number from 0 to {MAX_SEED}")
        if self.seed and not self.search:
            raise InputError("only a search takes a seed")
        if not self.grows and self.size > MAX_CANDIDATES:
            raise too_many(self.size)

    @property
    def size(self) -> int:
        """The number of combinations of values."""
        return math.prod(axis.size for axis in self.axes)

    @property
    def curve(self) -> range | None:
        """The range of an exact curve: a sweep that is measured only at the values where some code changes."""
        return self.axes[0].span if len(self.axes) == 1 and not self.search else None

    @property
    def grows(self) -> bool:
        """Whether its candidates are chosen as it goes."""
        return bool(self.search or self.curve)

    @property
    def max_candidates(self) -> int:
        return min(self.size, self.search or MAX_CANDIDATES)

    @property
    def points(self) -> list[Point]:
        return list(self.progress.points if self.grows else product(*(axis.values for axis in self.axes)))

    @property
    def as_asked(self) -> Self:
        return replace(self, progress=Progress(), baseline=())

    def with_goal(self, objective: str | None, constraints: tuple[str, ...] | None = None) -> Self:
        """Returns the same candidates with another objective or other constraints. None keeps its own."""
        rules = self.constraints if constraints is None else constraints
        return replace(self, objective=objective or self.objective, constraints=rules)

    def shown(self, point: Point) -> Point:
        """Returns a candidate's values. On an exact curve, that is the range up to the next candidate."""
        if not self.curve:
            return point
        later = (int(value) for (value,) in self.points if int(value) > int(point[0]))
        last = next(later, self.curve.stop) - 1
        return point if last == int(point[0]) else (f"{point[0]}..{last}",)

    def is_baseline(self, point: Point) -> bool:
        """Returns whether a candidate has the baseline's values, or on an exact curve covers its value."""
        if self.curve and (own := next(iter(self.baseline), None)) and int(own) in self.curve:
            return int(point[0]) == max(int(start) for (start,) in self.points if int(start) <= int(own))
        return point == self.baseline

    def distance(self, point: Point) -> float:
        """Measures how far a candidate is from the baseline. Numbers count by their ratio, and other values as 1."""
        return sum(_distance(value, own) for value, own in zip(point, self.baseline, strict=False) if own is not None)

    def knobs_at(self, point: Sequence[str]) -> dict[str, str]:
        return {knob: value for axis, value in zip(self.axes, point, strict=True) for knob in axis.knobs}

    @property
    def axis_names(self) -> list[str]:
        names = [axis.short_name for axis in self.axes]
        return names if len(set(names)) == len(names) else [axis.name for axis in self.axes]

    def label(self, point: Point) -> str:
        return " ".join(f"{name}={value}" for name, value in zip(self.axis_names, self.shown(point), strict=True))

    @property
    def extent(self) -> str:
        """Says how many candidates it has, such as `8 candidates`."""
        if self.search:
            return f"a search of {count_of(self.max_candidates, 'candidate')}"
        return f"the exact curve over {self.axes[0].values[0]}" if self.curve else count_of(self.size, "candidate")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        axes = tuple(Axis(tuple(axis["knobs"]), tuple(axis["values"])) for axis in fields["axes"])
        made = fields.get("progress") or asdict(Progress())
        progress = Progress(tuple(map(tuple, made["points"])), made["ablated"], tuple(made["unfollowed"]))
        search, seed = fields.get("search"), fields.get("seed", 0)
        return cls(
            axes,
            fields["objective"],
            tuple(fields["constraints"]),
            search,
            seed,
            progress,
            tuple(fields.get("baseline", ())),
        )


def normalise_knob(name: str) -> str:
    return name.lower().replace("-", "_")
