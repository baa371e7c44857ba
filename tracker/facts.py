"""What a run records beside its measurements: its compiler's version, its compile time, and whether it repeats.

These belong to the run and not to its programs. So the noise in a time is never helped or HURT, and costs no storage.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..reports.wording import count_of
from .storage.schema import Job, JobResult, Run

_EXAMPLES = 10


@dataclass(frozen=True)
class Facts:
    """What one job found, for one configuration and target."""

    version: str
    seconds: float | None  # None unless every program was compiled and timed.
    unsteady: list[str] = field(default_factory=list)  # A line for each program that differed between repeats.


def record_facts(session: Session, runs: Sequence[Run], repeats: int) -> None:
    """For runs with equal inputs, whose batch is complete."""
    first = runs[0]
    query = select(JobResult.facts).join(Job).where(Job.batch_id == first.batch_id, JobResult.inputs == first.inputs)
    shards = [Facts(**facts) for facts in session.scalars(query.order_by(Job.id)) if facts]
    times = [shard.seconds for shard in shards if shard.seconds is not None]
    unsteady = sorted(line for shard in shards for line in shard.unsteady)
    heading = f"{count_of(len(unsteady), 'program')} differed between {repeats} compiles"
    for run in runs:
        # Workers may build one commit with different tools.
        run.version = " and ".join(sorted({shard.version for shard in shards})) or None
        run.compile_seconds = sum(times) if shards and len(times) == len(shards) else None
        run.repeats = repeats
        run.unsteady = "\n".join([heading, *unsteady[:_EXAMPLES]]) if unsteady else None


def share_facts(run: Run, other: Run) -> None:
    """For a run that takes another's measurements. It compiled nothing, so it has no compile time."""
    run.version, run.compile_seconds, run.repeats, run.unsteady = other.version, None, other.repeats, other.unsteady


def notes_on(before: Run, after: Run) -> tuple[list[str], list[str]]:
    """What a comparison must say of each side."""
    old, new = (
        [f"the compiler is not deterministic: {run.unsteady.splitlines()[0]}."] if run.unsteady else []
        for run in (before, after)
    )
    if before.version and after.version and before.version != after.version:
        new.append(f"the compiler is {after.version}, and before it was {before.version}.")
    return old, new


def compile_time(before: Run | None, after: Run) -> str | None:
    """Such as `compile time (noisy): 4.1 s -> 4.3 s`."""
    if after.compile_seconds is None:
        return None
    times = [run.compile_seconds for run in (before, after) if run and run.compile_seconds is not None]
    return "compile time (noisy): " + " -> ".join(f"{seconds:.{2 if seconds < 10 else 0}f} s" for seconds in times)
