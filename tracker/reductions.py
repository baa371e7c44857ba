"""Requests reductions, and reads what they have found."""

from collections.abc import Sequence
from dataclasses import asdict

from pydantic import ConfigDict, TypeAdapter

from ..reports.diffs.explanation import CompiledProgram, Explanation, ProgramKey
from ..reports.reductions import Reduction, Symptom
from ..support.errors import InputError
from ..toolchains import Measurement
from .explanations import _program_at, explain_programs
from .project import Tracker
from .queue.orders import order_of
from .queue.paired import paired_request
from .queue.tasks import TaskRequest, result_of
from .runs import side_name
from .storage.schema import Run, Task, TaskKind
from .traces import details_of

REDUCTION = TypeAdapter(Reduction | None, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


def reduction_request(
    tracker: Tracker, before: Run, after: Run, shader: str, symptom: Symptom, budget: float
) -> TaskRequest:
    subject = {"shader": shader, "symptom": asdict(symptom)}
    return paired_request(tracker, TaskKind.REDUCTION, before, after, subject, budget)


def subject_of(task: Task) -> tuple[str, Symptom]:
    """Returns the shader that a task reduces, and what it must keep."""
    return task.request["subject"]["shader"], Symptom(**task.request["subject"]["symptom"])


def reduction_of(tracker: Tracker, task: Task) -> Reduction | None:
    """Returns the best so far, or None until the job has compiled the original."""
    return REDUCTION.validate_json(result_of(tracker, task) or b"null")


def _symptoms_of(tracker: Tracker, before: CompiledProgram, after: CompiledProgram) -> list[Symptom]:
    """Returns all that went wrong with a program."""
    metrics = (Symptom("metric", name, tracker.metric_table[name].higher_is_better) for name in after.metrics)
    return [each for each in (Symptom("miscompiled"), Symptom("lost"), *metrics) if each.severity(before, after)]


def symptoms_in(tracker: Tracker, before: Run, after: Run, shader: str) -> list[Symptom]:
    """Returns all that went wrong with any program of a shader between two finished runs."""
    programs = explain_programs(tracker, before, after, shader)
    return list(dict.fromkeys(each for one in programs for each in _symptoms_of(tracker, one.before, one.after)))


def check_symptom(tracker: Tracker, before: Run, after: Run, shader: str, symptom: Symptom) -> None:
    """Raises unless these finished runs show the symptom in the shader."""
    found = symptoms_in(tracker, before, after, shader)
    if symptom.kind == "miscompiled":  # Only the job can tell of code that has not been verified.
        if not ((order := order_of(tracker, after)) and order.verifies):
            raise InputError("this toolchain cannot verify its code, so it cannot tell a miscompile")
    elif symptom not in found:
        instead = f"It is {', '.join(map(str, found))}." if found else "Nothing about it got worse."
        sides = f"from {side_name(before)} to {side_name(after)} on {after.target}"
        raise InputError(f"{shader} is not {symptom} {sides}. {instead}")


def explain_measurements(before: Sequence[Measurement], after: Sequence[Measurement]) -> list[Explanation]:
    old, new = (
        {
            ProgramKey(p.shader, p.entry, p.stage, p.variant): CompiledProgram(
                p.status, p.error, p.metrics, p.code_hash, p.asm, details_of(p)
            )
            for p in side
        }
        for side in (before, after)
    )
    return [Explanation(key, after[0].target, _program_at(key, old), _program_at(key, new)) for key in {**old, **new}]
