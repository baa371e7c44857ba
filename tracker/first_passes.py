"""Traces every changed program of two runs, and stores how many first differ at each pass."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from ..reports.diffs.explanation import Explanation, ProgramKey
from ..reports.reviews.answers import FirstPasses
from ..reports.reviews.first_passes import count_first_passes
from ..reports.reviews.sampling import changed_programs
from ..toolchains.threads import in_batches
from .comparisons import compare_runs, directions_of
from .privacy.audience import outsiders
from .project import Tracker
from .queue.tasks import Result, Steps, TaskRequest, result_of
from .runs import contents_of
from .shaders import Selection
from .storage.blobs import value_hash
from .storage.schema import Run, Task, TaskKind
from .traces import Traces, explain_traced

_RESULT = TypeAdapter(FirstPasses)
_HASHES_ONLY = ("trace",)
_SHADERS_AT_ONCE = 250


def first_passes_request(tracker: Tracker, before: Run, after: Run, selection: Selection) -> TaskRequest:
    runs, affected = [before, after], None if selection.affected is None else sorted(selection.affected)
    chosen = {"globs": list(selection.globs), "affected": affected}
    key = value_hash(before.key, after.key, chosen)
    return TaskRequest(TaskKind.FIRST_PASSES, key, runs, _basis(tracker, runs), {"selection": chosen})


def _basis(tracker: Tracker, runs: Sequence[Run]) -> str:
    return value_hash([contents_of(run) for run in runs], directions_of(tracker))


def first_passes_steps(tracker: Tracker, task: Task) -> Steps:
    before, after = task.runs
    comparison = compare_runs(tracker, before, after, Selection(**task.request["selection"]))
    changed, problems = changed_programs(comparison), list[str]()
    yield (wanted for traces in _traces(tracker, task.runs, changed) for each in traces for wanted in each.missing())

    def explanations() -> Iterator[Explanation]:
        wanted = set(changed)
        for traces in _traces(tracker, task.runs, changed):
            explained, why_not = explain_traced(tracker, comparison, traces, task.error)
            problems.extend(why_not)
            yield from (each for each in explained if each.program in wanted)

    found = count_first_passes(explanations(), len(changed), comparison.table)
    notes = [f"passes are missing: {problem}." for problem in dict.fromkeys(problems)]
    return Result(_basis(tracker, task.runs), _RESULT.dump_json(replace(found, notes=notes)))


def read_first_passes(tracker: Tracker, task: Task) -> FirstPasses:
    """Returns the result. Its notes may quote errors, and a patched compiler's names could spell a private shader."""
    found = _RESULT.validate_json(result_of(tracker, task))
    if not outsiders():
        return found
    if any(run.patch for run in task.runs):
        return FirstPasses(found.changed, notes=["a patched compiler's passes are shown only to those who sign in."])
    return replace(found, notes=[])


def _traces(tracker: Tracker, runs: Sequence[Run], programs: Sequence[ProgramKey]) -> Iterator[list[Traces]]:
    """Yields both runs' traces a few hundred shaders at a time, since all of them may not fit in memory."""
    for shaders in in_batches(sorted({program.shader for program in programs}), _SHADERS_AT_ONCE):
        yield [Traces(tracker, run, shaders, _HASHES_ONLY) for run in runs]
