"""Shrinks a shader for as long as the two compilers still differ on it, for the same cause."""

import hashlib
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from ..corpus import Shader
from ..reports.diffs.explanation import CompiledProgram, Explanation
from ..reports.reductions import Case, Cause, Reduction, Side, Symptom, error_signature
from ..support.errors import InputError
from ..toolchains.reducers import Candidate, disassemble, forms_of, shrink
from ..tracker.queue.sources import without_source_paths
from ..tracker.reductions import REDUCTION, explain_measurements, reduction_of, subject_of
from ..tracker.runs import side_name
from ..tracker.shaders import load_listing, load_shaders
from .paired import PairedJob

_MIN_SEVERITY = 0.5  # Of the original's. Otherwise a large regression would shrink into some other, trivial one.
_SHARE_FOR_A_COMPILE, _MIN_TIME_LIMIT = 1 / 3, 20
_SECONDS_BETWEEN_SAVES = 1
_DETAILS = ("trace", "asm")


class _BudgetSpent(Exception):
    pass


def reduce_shader(job: PairedJob) -> bytes:
    reduction = reduction_of(job.tracker, job.task)
    if reduction is None or not (reduction.is_minimal or reduction.seconds >= job.budget):
        reduction = _Reducer(job, reduction).run()
    return REDUCTION.dump_json(reduction)


class _Reducer:
    def __init__(self, job: PairedJob, saved: Reduction | None) -> None:
        self._job = job
        self._name, self._symptom = subject_of(job.task)
        # An attempt that hangs must not take the whole budget. But a LOST shader may be one that hangs.
        limit = None if self._symptom.kind == "lost" else max(job.budget * _SHARE_FOR_A_COMPILE, _MIN_TIME_LIMIT)
        self._compilers = job.start_compilers(limit)
        job.start_clock(saved.seconds if saved else 0)
        self._reduction = saved or self._begin()
        self._rejected: set[bytes] = set()
        self._saved_at = 0.0

    def run(self) -> Reduction:
        reduction = self._reduction
        start = Candidate(reduction.best.file_name, reduction.best.format, reduction.best.data)
        self._save()
        with suppress(_BudgetSpent):
            shrink(start, lambda data: self._attempt(replace(start, data=data)))
            reduction.is_minimal = True
        self._save()
        return reduction

    def _begin(self) -> Reduction:
        """Finds the cause in the original, and the first form of it that a reducer can take and that has that cause."""
        shader = self._original()
        programs = self._explained(shader, (*_DETAILS, "ir"))
        if not self._severity(original := max(programs, key=self._severity)):
            is_slow = any("timeout" in (each.before.status, each.after.status) for each in programs)
            advice = ". It ran out of time, so try a larger budget." * (is_slow and self._symptom.kind != "lost")
            raise InputError(f"{self._name} is not {self._symptom} when it is compiled again{advice}")

        cause = _cause_of(original, self._symptom)
        shared = takewhile(lambda row: not row.differs and row.changed_before and row.changed_after, original.passes)
        for form in forms_of(shader, [row.before.ir for row in shared if row.before.ir]):
            if case := self._case_of(form, cause):
                metrics = dict(original.before.metrics), dict(original.after.metrics)
                return Reduction(self._name, original.target, self._symptom, cause, metrics, case)
        raise InputError(
            f"{self._name} cannot be reduced: as one file of SPIR-V, IR or source, it is not {self._symptom} "
            "for the same cause. That may need the rest of its pipeline."
        )

    def _original(self) -> Shader:
        database = self._job.tracker.database
        old, new = ({s for s in load_listing(database, o.corpus) if s.name == self._name} for o in self._job.orders)
        if not (shared := list(old & new)):
            raise InputError(f"the two sides did not measure the same version of {self._name}")
        return load_shaders(database, shared)[0]

    def _attempt(self, candidate: Candidate) -> bool:
        """Returns whether a candidate has the same cause, and keeps it if so."""
        if self._job.spent >= self._job.budget:
            raise _BudgetSpent
        if (digest := hashlib.sha256(candidate.data).digest()) in self._rejected:
            return False
        self._reduction.attempts += 1
        if case := self._case_of(candidate, self._reduction.cause):
            self._reduction.best = case
        else:
            self._rejected.add(digest)
        if case or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._save()
        return case is not None

    def _case_of(self, candidate: Candidate, cause: Cause) -> Case | None:
        """Tests a candidate. Tracing passes costs several compiles, so it is done only for one that looks right."""
        shader = candidate.as_shader()
        for emit in ((), _DETAILS if cause.is_ir_same is None else (*_DETAILS, "ir")):
            alike = (each for each in self._explained(shader, emit, cause) if self._is_like(each, cause, bool(emit)))
            if not (found := next(alike, None)):
                return None
        assert found
        before, after = (self._side(index, program) for index, program in enumerate((found.before, found.after)))
        return Case(candidate.file_name, candidate.format, candidate.data, disassemble(candidate), before, after)

    def _explained(self, shader: Shader, emit: Collection[str], cause: Cause | None = None) -> list[Explanation]:
        """Compiles a shader on both sides, and returns its programs. It stops at a status that rules `cause` out."""
        verify = self._symptom.kind == "miscompiled"
        after = self._compilers[1].measure(shader, emit, verify)
        if cause and cause.statuses[1] and all(program.status != cause.statuses[1] for program in after):
            return []
        before = self._compilers[0].measure(shader, emit, verify)
        return explain_measurements(before, after)

    def _is_like(self, found: Explanation, cause: Cause, is_traced: bool) -> bool:
        own = _cause_of(found, self._symptom)
        return (
            (own.statuses, own.error) == (cause.statuses, cause.error)
            and own.severity >= _MIN_SEVERITY * cause.severity
            and (not is_traced or own.first_pass == cause.first_pass)
            and (not is_traced or cause.is_ir_same in (None, own.is_ir_same))
        )

    def _severity(self, found: Explanation) -> float:
        return self._symptom.severity(found.before, found.after)

    def _side(self, index: int, program: CompiledProgram) -> Side:
        run, error = self._job.task.runs[index], program.error and without_source_paths(program.error)
        return Side(side_name(run), program.status, error, dict(program.metrics), program.assembly)

    def _save(self) -> None:
        reduction = self._reduction
        reduction.seconds, self._saved_at = self._job.spent, time.monotonic()
        self._job.save(REDUCTION.dump_json(reduction), reduction.headline)


def _cause_of(found: Explanation, symptom: Symptom) -> Cause:
    """Returns a program's error if it has one, and else the first pass at which the sides differ."""
    statuses, severity = (found.before.status, found.after.status), symptom.severity(found.before, found.after)
    if error := error_signature(found.after, found.program.shader):
        return Cause("It has the same error as the original.", statuses, error, None, severity)
    if found.first_pass:
        same = f"As in the original, the two sides first differ at {found.first_pass}."
        return Cause(same, statuses, None, found.first_pass, severity)
    unknown = "The compiler does not say what each pass did"
    if (old := found.before.details.ir) and (new := found.after.details.ir):
        where = "only in the back end" if old == new else "before the back end"
        same = f"{unknown}. As in the original, the two sides differ {where}."
        return Cause(same, statuses, None, None, severity, is_ir_same=old == new)
    return Cause(f"{unknown}, so the cause may not be the original's.", statuses, None, None, severity)
