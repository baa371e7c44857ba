"""Defines a review's results as plain data, which is stored, served and rendered. It holds no private shader code."""

from dataclasses import dataclass, field
from typing import Literal

from ..compile_time.analysis import CompileTime
from ..diffs.cycles import Stretch
from ..diffs.explanation import ProgramKey
from ..diffs.passes import PassChange

Direction = Literal["helped", "HURT", "unchanged"]
Changes = dict[str, tuple[float, float]]
"""Counts by name, before and after."""


@dataclass(frozen=True)
class Total:
    before: float
    after: float
    helped: int
    hurt: int
    direction: Direction


@dataclass(frozen=True)
class Remark:
    program: ProgramKey
    text: str


@dataclass(frozen=True)
class Verification:
    """The verification results of the programs whose code changed, or that are GAINED."""

    changed: int = 0
    matched: int = 0
    inconclusive: int = 0
    miscompiled: int = 0
    miscompiled_before: int = 0
    """The programs that are wrong with and without the change.

    It is not blamed for them, so `miscompiled` omits them.
    """

    @property
    def unchecked(self) -> int:
        return self.changed - self.matched - self.inconclusive - self.miscompiled - self.miscompiled_before


@dataclass(frozen=True)
class Pressure:
    setbacks: list[Remark]
    """The programs that start to spill, lose a SIMD width or lose a wave, in that order."""
    metric: str | None
    """The metric that counts registers on this target."""


@dataclass(frozen=True)
class Group:
    """Programs with the same change."""

    summary: str
    programs: list[ProgramKey]
    shaders: int
    families: int
    """The number of shaders when near-identical ones count as one."""


@dataclass(frozen=True)
class Grouping:
    sentence: str
    groups: list[Group]


@dataclass(frozen=True)
class ProgramChange:
    program: ProgramKey
    direction: Direction
    metrics: Changes
    summary: str
    added: dict[str, int]
    removed: dict[str, int]
    moved: int
    stretches: list[Stretch] | None
    """The blocks whose cycles changed most. None where the compiler was not asked, or cannot tell."""
    first_pass: str | None = None
    scheduler: tuple[str, str] | None = None
    """The scheduler's mode before and after, if it changed."""


@dataclass(frozen=True)
class FirstPass:
    """The programs whose two sides first differ at one pass, with the largest change first."""

    name: str
    programs: list[ProgramKey]
    helped: int
    hurt: int
    changes: dict[str, float]
    """How much each metric's total changed in them."""


@dataclass(frozen=True)
class FirstPasses:
    changed: int = 0
    passes: list[FirstPass] = field(default_factory=list)
    """The commonest first. A changed program that was not traced is in none."""
    notes: list[str] = field(default_factory=list)

    @property
    def traced(self) -> int:
        return sum(len(each.programs) for each in self.passes)


@dataclass(frozen=True)
class Ablation:
    """Changes in totals. The parts and the interaction add up to the whole."""

    programs: int
    parts: dict[str, dict[str, float]]
    interaction: dict[str, float]
    whole: dict[str, float]


@dataclass(frozen=True)
class TargetAnswers:
    target: str
    before: str
    after: str
    """The two sides, as the command line spells them."""
    runs: tuple[int, int]
    verdict: str
    notes: list[str]
    totals: dict[str, Total]
    failures: list[Remark]
    verification: Verification
    pressure: Pressure
    changed: int
    grouping: Grouping
    programs: list[ProgramChange]
    """The changed programs that have assembly, or a sample of them."""
    classes: Changes
    """The instructions of `programs`, by class."""
    ablation: Ablation | None
    first_passes: FirstPasses = field(default_factory=FirstPasses)


@dataclass(frozen=True)
class Outcome:
    """What happened to one shader on one target."""

    target: str
    direction: Direction
    metrics: Changes
    summary: str | None
    passes: list[PassChange]


@dataclass(frozen=True)
class Disagreement:
    program: ProgramKey
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Disagreements:
    metrics: list[str]
    """The metrics whose total is better on one target and worse on another."""
    opposed: int
    """Entry points that are helped on one target and HURT on another."""
    one_sided: int
    """Entry points that change on one target and not on another."""
    examples: list[Disagreement]


@dataclass(frozen=True)
class Mix:
    """What the passes did to the `examined` of the `changed` shaders."""

    examined: int
    changed: int
    opcodes: Changes
    passes: list[PassChange]


@dataclass(frozen=True)
class Example:
    target: str
    change: ProgramChange
    diff: list[str] | None
    """The lines of the diff, or None where the shader is not public."""


@dataclass(frozen=True)
class IrExample:
    """How a public program's IR differs after the first pass that differs."""

    target: str
    program: ProgramKey
    first_pass: str
    summary: str
    diff: list[str]


@dataclass(frozen=True)
class Answers:
    """The answers for one patch, or for a whole series."""

    targets: list[TargetAnswers]
    disagreements: Disagreements
    mix: Mix
    examples: list[Example]
    knobs: dict[str, tuple[str, str]]
    """The knobs that it changes, with their values as they would be typed."""
    notes: list[str]
    commit_message: str
    ir_examples: list[IrExample] = field(default_factory=list)


@dataclass(frozen=True)
class PatchReport:
    subject: str
    commit: str | None
    problem: str | None
    """The reason why the patch was not measured."""
    answers: Answers | None


@dataclass(frozen=True)
class ReviewReport:
    id: int
    title: str
    base: str
    command: str
    series: Answers | None
    """The answers for the series up to its first patch with a problem, or None if that is the first patch."""
    patches: list[PatchReport]
    notes: list[str] = field(default_factory=list)
    compile_time: list[CompileTime] = field(default_factory=list)
    """The whole series' latest verdict, on each target on which its compilers have been timed."""
    version: int = 1
    """The format's version, which rises only when a field changes its meaning or is removed."""

    @property
    def problem(self) -> str | None:
        for number, patch in enumerate(self.patches, 1):
            if patch.problem:
                return f"Patch {number} of {len(self.patches)} ({patch.subject}) {patch.problem}"
        return None
