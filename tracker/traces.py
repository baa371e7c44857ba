"""Gathers what is stored of some programs: their rows, their assembly, and the traces of their passes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from ..reports.comparison import Comparison
from ..reports.diffs.cycles import Block
from ..reports.diffs.explanation import CompiledProgram, Details, Explanation, ProgramKey
from ..reports.diffs.passes import PassRecord, Step
from ..reports.measurements import Measurements
from ..reports.styles.common import first_line
from ..toolchains import Measurement
from ..toolchains.traces import NO_DUMP
from .privacy.results import Traced, assembly_keys, visible_traces
from .project import Tracker
from .queue.orders import Recompile, WorkOrder, order_of, trace_basis
from .storage.memos import Memos
from .storage.schema import BatchKind, Run
from .storage.scopes import assemblies_of

Programs = dict[ProgramKey, CompiledProgram]

EVERYTHING = ("asm", "ir", "blocks", "passes", "trace")

_NO_PASSES = "this compiler does not report its passes"
_MAX_PROBLEMS = 3


class NoTraceError(Exception):
    """Says why a run's passes cannot be shown. That shortens a report, and never stops one."""


def stored_programs(tracker: Tracker, measurements: Measurements, shaders: Collection[str]) -> Programs:
    """Returns the programs of these shaders, without details."""
    rows = measurements.frame.filter(pl.col("shader").is_in(list(shaders))).to_dicts()
    keys = [assembly_keys(measurements.scope, row["shader"], row["shader_hash"], row["code_hash"]) for row in rows]
    with tracker.database.read() as session:
        stored = assemblies_of(session, measurements.scope, {key for own in keys for key in own})
    names = measurements.metrics
    return {
        ProgramKey(*(row[field] for field in ProgramKey._fields)): CompiledProgram(
            row["status"],
            row["error"],
            {name: row[name] for name in names if row[name] is not None},
            row["code_hash"],
            next((stored[key].decode(errors="replace") for key in own if key in stored), None),
            scheduler=row["scheduler"],
        )
        for row, own in zip(rows, keys, strict=True)
    }


class Traces:
    """What a run's compiler emitted for some shaders when it was asked for `emit`, as far as that is stored."""

    def __init__(self, tracker: Tracker, run: Run, shaders: Collection[str], emit: Collection[str]) -> None:
        self._run, self.shaders = run, shaders
        self._order = _tracing_order(tracker, run, emit)
        self.found = visible_traces(
            tracker, run, lambda each: _read(tracker, _tracing_order(tracker, each, emit), shaders)
        )

    def missing(self) -> Iterator[Recompile]:
        if self._order:
            yield Recompile(BatchKind.TRACE, self._order, set(self.shaders) - self.found.keys())

    @property
    def has_assembly(self) -> bool:
        return any(program.asm for programs in self.found.values() for program in programs)

    def added_to(self, shader: str, programs: Programs, why_missing: str | None) -> Programs:
        """Returns one shader's programs with their details. Raises NoTraceError."""
        if self._run.imported:
            raise NoTraceError("an imported run has only numbers")
        if programs and shader not in self.found:
            raise NoTraceError(why_missing or "they have not been traced")
        traced = self.found.get(shader, [])
        texts = {
            step.get("hash", ""): step["ir"] for program in traced for step in program.trace or () if step.get("ir")
        }
        detailed = dict(programs)
        for program in traced:
            if known := programs.get(key := _key(program)):
                if not _is_as_measured(program, known):
                    raise NoTraceError(f"the compiler no longer gives the code that was measured for {key.name}")
                detailed[key] = replace(
                    known,
                    code_hash=known.code_hash or program.code_hash,
                    # Blocks go by the labels of the text that came with them.
                    assembly=(program.blocks and program.asm) or known.assembly or program.asm,
                    details=details_of(program, texts),
                    scheduler=known.scheduler or program.scheduler,
                )
        return detailed

    def why_no_passes(self, shader: str) -> str | None:
        """Returns why a shader's stored trace has no passes. None means that it has."""
        traced = self.found.get(shader)
        if not traced or any(program.trace or program.opcodes for program in traced):
            return None
        failures = (program.error for program in traced if program.error)
        warnings = (text.removeprefix(NO_DUMP) for each in traced for text in each.warnings if text.startswith(NO_DUMP))
        return first_line(next(chain(failures, warnings), _NO_PASSES))


def explain_traced(
    tracker: Tracker, comparison: Comparison, traces: Sequence[Traces], why_missing: str | None
) -> tuple[list[Explanation], list[str]]:
    """Explains each program of the traced shaders that both sides compiled. Also returns why some lack their passes."""
    shaders, target = traces[0].shaders, comparison.target or ""
    sides = [_by_shader(stored_programs(tracker, side, shaders)) for side in (comparison.before, comparison.after)]
    explanations: list[Explanation] = []
    problems: list[str] = []
    for shader in shaders:
        old, new = (side[shader] for side in sides)
        if not (shared := [key for key in old if key in new and old[key].status == new[key].status == "ok"]):
            continue
        try:
            old, new = (each.added_to(shader, own, why_missing) for each, own in zip(traces, (old, new), strict=True))
            problems += filter(None, (each.why_no_passes(shader) for each in traces))
        except NoTraceError as error:
            problems.append(str(error))
        explanations += (Explanation(key, target, old[key], new[key]) for key in shared)
    return explanations, list(dict.fromkeys(problems))[:_MAX_PROBLEMS]


def _by_shader(programs: Programs) -> dict[str, Programs]:
    by_shader: dict[str, Programs] = defaultdict(dict)
    for key, program in programs.items():
        by_shader[key.shader][key] = program
    return by_shader


def _tracing_order(tracker: Tracker, run: Run, emit: Collection[str]) -> WorkOrder | None:
    return (order := order_of(tracker, run)) and replace(order, emit=list(emit), verify=False)


def _read(tracker: Tracker, order: WorkOrder | None, shaders: Collection[str]) -> Traced:
    bases = {shader: trace_basis(order, shader) for shader in shaders} if order else {}
    memos = Memos(tracker.database, tracker.project_id, "trace", lambda rows: [Measurement(**row) for row in rows])
    memos.fetch(bases.values())
    return {shader: programs for shader, basis in bases.items() if (programs := memos.get(basis))}


def explanation_of(before: Measurement, after: Measurement) -> Explanation:
    """Explains one program from two measurements that were made with `emit`."""
    old, new = (
        CompiledProgram(
            each.status, each.error, each.metrics, each.code_hash, each.asm, details_of(each), each.scheduler
        )
        for each in (before, after)
    )
    return Explanation(_key(after), after.target, old, new)


def _key(program: Measurement) -> ProgramKey:
    return ProgramKey(program.shader, program.entry, program.stage, program.variant)


def _is_as_measured(traced: Measurement, measured: CompiledProgram) -> bool:
    """Compares the code's hash or, for a compiler that gives one only with a trace, the metrics."""
    if traced.code_hash and measured.code_hash:
        return traced.code_hash == measured.code_hash
    return all(measured.metrics.get(name, value) == value for name, value in traced.metrics.items())


def details_of(program: Measurement, texts: Mapping[str, str] | None = None) -> Details:
    """Returns a program's details. `texts` has the IR, by its hash, of steps that another program spelled out."""
    try:
        steps = [Step(*(step[field] for field in Step._fields)) for step in program.trace or ()]
        return Details(
            {name: PassRecord(each["fired"], each["refused"]) for name, each in (program.passes or {}).items()},
            program.opcodes or {},
            [Block(*(block[field] for field in Block._fields)) for block in program.blocks or ()],
            [step._replace(ir=step.ir or (texts or {}).get(step.hash)) for step in steps],
            program.ir,
            program.whole_file or {},
        )
    except (LookupError, TypeError) as error:
        raise NoTraceError(f"the compiler's account of its passes is malformed: {error!r}") from error
