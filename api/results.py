"""What the API returns: plain Python values, in front of the frames that the reports work on."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from ..reports import comparison, measurements
    from ..reports.metrics import MetricTable


@dataclass(frozen=True)
class Program:
    """What gets counted: a shader's entry point, stage and variant on one target. What a log does not say is None."""

    shader: str
    entry: str | None
    stage: str | None
    variant: str | None
    target: str | None


@dataclass(frozen=True)
class Measurement:
    """What came of one program, as `compile --json` gives it. `status` is `ok` where it compiled."""

    program: Program
    status: str
    metrics: Mapping[str, float]
    code_hash: str | None
    verified: str | None
    error: str | None


@dataclass(frozen=True)
class Total:
    """One metric's sum over the programs that both sides compiled, and how many of those it helped and HURT."""

    before: float
    after: float
    helped: int
    hurt: int


@dataclass(frozen=True)
class CompileTime:
    """`verdict` is `slower`, `faster`, `no measurable change` or `unknown`. A `change` of 0.05 is 5% slower."""

    verdict: str
    change: float | None
    interval: tuple[float, float] | None
    report: Mapping[str, Any]


class Measurements:
    """One side of a comparison. It has a length, and iterating over it gives each `Measurement`."""

    def __init__(self, side: "measurements.Measurements", table: "MetricTable") -> None:
        self._side, self._table = side, table

    def __len__(self) -> int:
        return self._side.frame.height

    def __iter__(self) -> Iterator[Measurement]:
        frame, names = self._side.frame, self._side.metrics
        for program, row in zip(_programs(frame), frame.iter_rows(named=True), strict=True):
            metrics = {name: row[name] for name in names if row[name] is not None}
            yield Measurement(program, row["status"], metrics, row["code_hash"], row["verified"], row["error"])

    def __repr__(self) -> str:
        return f"<Measurements of {self._side.name}: {len(self)}>"

    @property
    def notes(self) -> list[str]:
        """What was left out of a log, or is in doubt."""
        return [*self._side.warnings, *self._side.notes]


class Comparison:
    """Two sides on one target. `render(..., "json")` has more, such as confidence intervals."""

    def __init__(self, compared: "comparison.Comparison") -> None:
        self._compared = compared

    def __repr__(self) -> str:
        return f"<Comparison{f' on {self.target}' if self.target else ''}: {self.verdict}>"

    @property
    def target(self) -> str | None:
        """None where the logs name none."""
        return self._compared.target

    @property
    def verdict(self) -> str:
        """The outcome in one sentence, for people."""
        return self._compared.verdict

    @property
    def notes(self) -> list[str]:
        """What a reader must know to trust the numbers."""
        return list(self._compared.notes)

    @property
    def shared(self) -> int:
        """How many programs both sides compiled. At 0, nothing was compared."""
        return self._compared.shared_count

    @property
    def compile_time(self) -> "CompileTime | None":
        """The change in compile time, if that was asked for."""
        if (result := self._compared.compile_time) is None:
            return None
        change, interval = (total.relative, (total.low, total.high)) if (total := result.total) else (None, None)
        return CompileTime(result.verdict, change, interval, asdict(result))

    @cached_property
    def totals(self) -> dict[str, Total]:
        """For each metric that both sides have."""
        return {
            name: Total(change.before, change.after, change.helped.count, change.hurt.count)
            for name, change in self._compared.metrics.items()
        }

    @cached_property
    def affected(self) -> dict[Program, dict[str, tuple[float, float]]]:
        """The programs in which metrics changed, with those metrics before and after."""
        affected: dict[Program, dict[str, tuple[float, float]]] = {}
        for name in self._compared.metrics:
            changes = self._compared.changes(name)
            for program, before, after in zip(_programs(changes), changes["before"], changes["after"], strict=True):
                affected.setdefault(program, {})[name] = before, after
        return affected

    @cached_property
    def lost(self) -> list[Program]:
        """What only the before side compiled. A miscompiled program is LOST."""
        return list(_programs(self._compared.lost))

    @cached_property
    def gained(self) -> list[Program]:
        """What only the after side compiled."""
        return list(_programs(self._compared.gained))


@dataclass(frozen=True)
class Run:
    """One commit measured on one target. `state` is `done`, or else `error` says why it is not."""

    id: int
    commit: str
    target: str
    state: str
    error: str | None


@dataclass(frozen=True)
class Experiment:
    """A finished experiment. `recommended` has the knobs' values, or is None, and `report` is `--style json`."""

    name: str
    recommended: Mapping[str, str] | None
    report: Mapping[str, Any]


@dataclass(frozen=True)
class Review:
    """A finished review. `problem` says why some patches have no results, and `report` is `--style json`."""

    id: int
    problem: str | None
    comparisons: list[Comparison]
    markdown: str
    report: Mapping[str, Any]


@dataclass(frozen=True)
class Reduction:
    """A reduced shader. `instructions` is the original's count and its own. Unless `is_minimal`, the budget ran out."""

    id: int
    file: Path
    instructions: tuple[float, float] | None
    attempts: int
    is_minimal: bool
    is_public: bool


@dataclass(frozen=True)
class Regression:
    """A commit that broke the project's rules on one target. `causes` has each rule that fired, and why."""

    id: int
    commit: str
    target: str
    state: str
    causes: Mapping[str, str]
    note: str | None


def _programs(frame: "pl.DataFrame") -> Iterator[Program]:
    return (Program(*row) for row in frame.select("shader", "entry", "stage", "variant", "target").iter_rows())
