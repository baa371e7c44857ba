"""What a run records beside its measurements: its compiler's version, its compile time, and whether it repeats.

These belong to the run and not to its programs. So the noise in a time is never helped or HURT, and costs no storage.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..reports.wording import count_of, some_of
from ..support.text import printable
from .storage.schema import Run

_MAX_EXAMPLES = 10
_MAX_WARNINGS = 3


@dataclass(frozen=True)
class RunMetadata:
    """What one job found, for one configuration and target."""

    version: str
    seconds: float | None  # None unless every program was compiled and timed.
    nondeterministic: list[str] = field(default_factory=list)  # A line for each program that differed between repeats.
    warnings: dict[str, list[str]] = field(default_factory=dict)  # The shaders that had each.
    reusable: bool = True  # False where the compiler turned out to read files that its fingerprint does not cover.


def record_metadata(run: Run, shards: Sequence[RunMetadata], repeats: int) -> None:
    times = [shard.seconds for shard in shards if shard.seconds is not None]
    differing = sorted(line for shard in shards for line in shard.nondeterministic)
    heading = f"{count_of(len(differing), 'program')} differed between {repeats} compiles"
    # Workers may build one commit with different tools.
    run.version = " and ".join(sorted({shard.version for shard in shards})) or None
    run.compile_seconds = sum(times) if shards and len(times) == len(shards) else None
    run.repeats = repeats
    run.nondeterministic = "\n".join([heading, *differing[:_MAX_EXAMPLES]]) if differing else None
    warned: dict[str, list[str]] = defaultdict(list)
    for text, shaders in (item for shard in shards for item in shard.warnings.items()):
        warned[text] += shaders
    commonest = sorted(warned, key=lambda text: (-len(warned[text]), text))[:_MAX_WARNINGS]
    run.warnings = (
        "\n".join(printable(f"{some_of(sorted(warned[text]), shown=1)}: {text}.") for text in commonest) or None
    )


def recall_repeats(session: Session, run: Run) -> None:
    """Gives a run what the latest `--repeat` found of its compiler, for a compiler whose runs are never reused."""
    alike = select(Run.nondeterministic).filter_by(project_id=run.project_id, target=run.target, version=run.version)
    run.nondeterministic = session.scalar(alike.where(Run.repeats > 1).order_by(Run.id.desc()).limit(1))


def copy_metadata(run: Run, donor: Run) -> None:
    """Fills in a run that takes another's measurements. It did not compile them, so it has no compile time."""
    run.version, run.compile_seconds = donor.version, None
    run.warnings = donor.warnings
    run.repeats, run.nondeterministic = donor.repeats, donor.nondeterministic


def notes_on(before: Run, after: Run) -> tuple[list[str], list[str]]:
    """Returns what a comparison must say of each side."""
    old, new = (
        [f"the compiler is not deterministic: {run.nondeterministic.splitlines()[0]}."] if run.nondeterministic else []
        for run in (before, after)
    )
    new += (after.warnings or "").splitlines()
    if before.environment != after.environment:
        new.append("not measured with the same installed tools or project settings as before.")
    if before.version and after.version and before.version != after.version:
        new.append(f"the compiler is {after.version}, and before it was {before.version}.")
    return old, new


def compile_time(before: Run | None, after: Run) -> str | None:
    """Returns a line such as `compile time (noisy): 4.1 s -> 4.3 s`."""
    if after.compile_seconds is None:
        return None
    times = [run.compile_seconds for run in (before, after) if run and run.compile_seconds is not None]
    return "compile time (noisy): " + " -> ".join(f"{seconds:.{2 if seconds < 10 else 0}f} s" for seconds in times)
