"""Takes one shader through a front end, a pipeline and a target, for any number of configurations and targets.

Work is reused in two places, neither of which can change a result. A configuration that would have led to the same
decisions as an earlier one takes its optimised IR. Equal IR then takes the same machine code.
"""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from .errors import CompileError, UnsupportedError
from .frontends import read_shader
from .frontends.entry import EntryPoint
from .ir import Module, format_module
from .ir.clone import clone_module
from .knobs import Knobs
from .passes.inline import leave_one_body
from .pipeline import Configuration
from .runner import Record, Runner
from .targets import TARGETS, Code, Target
from .verify import Checker, MiscompileError, Verdict

T = TypeVar("T")


@dataclass(frozen=True)
class Program:
    """One result. docs/internals/protocol.md describes the fields."""

    configuration: int
    target: str
    entry: str | None = None
    stage: str | None = None
    status: str = "ok"
    error: str | None = None
    verified: str | None = None
    ir: str | None = None
    record: Record = field(default_factory=Record)
    code: Code | None = None
    translate: Callable[[], Module] | None = field(default=None, compare=False)
    """Gives its IR as the front end made it."""


def compile_shader(
    format: str, data: bytes, configurations: Sequence[Configuration], targets: Sequence[str], verify: bool = False
) -> list[Program]:
    """Never raises for a bad shader: every configuration and target gets at least one program, with a status."""
    candidates = [Program(index, target) for index in range(len(configurations)) for target in targets]
    entries = _attempt(lambda: read_shader(format, data))
    if isinstance(entries, CompileError):
        return [_failed(candidate, entries) for candidate in candidates]
    programs = []
    for entry in entries:
        compiler = _EntryCompiler(entry, verify)
        for candidate in candidates:
            named = replace(candidate, entry=entry.name, stage=entry.stage, translate=entry.translate)
            programs += compiler.compile(named, configurations[candidate.configuration])
    return programs


def _failed(program: Program, error: CompileError) -> Program:
    return replace(program, status=error.status, error=str(error))


def _attempt(work: Callable[[], T]) -> T | CompileError:
    """A crash in the compiler is a result too."""
    try:
        return work()
    except CompileError as error:
        return error
    except MemoryError:
        return CompileError("the compiler ran out of memory")
    except RecursionError:
        return UnsupportedError("the shader is nested too deeply")
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return CompileError(f"the compiler crashed in {frame.name} ({Path(frame.filename).name}): {error!r}")


class _Reuse(Generic[T]):
    """The outcomes of one stage, each with the knob values that it is good for."""

    def __init__(self) -> None:
        self._outcomes: dict[object, list[tuple[Knobs, T | CompileError]]] = {}

    def get(self, key: object, configuration: Configuration, work: Callable[[Knobs, bool], T]) -> T | CompileError:
        """`work` takes the knobs, and whether to check after every pass."""
        outcomes = self._outcomes.setdefault(key, [])
        for knobs, outcome in outcomes:
            if knobs.decides_alike(configuration.knobs):
                return outcome
        knobs = Knobs(configuration.knobs)
        outcome = _attempt(lambda: work(knobs, False))
        if isinstance(outcome, CompileError) and not isinstance(outcome, UnsupportedError):
            # Checking after every pass is too slow to do always, but only that names the guilty one.
            explained = _attempt(lambda: work(knobs, True))
            outcome = explained if isinstance(explained, CompileError) else outcome
        outcomes.append((knobs, outcome))
        return outcome


@dataclass(frozen=True)
class _Optimized:
    module: Module
    text: str
    record: Record
    checker: Checker | None


class _Variant(NamedTuple):
    code: Code
    outcome: Verdict | MiscompileError | None


class _EntryCompiler:
    def __init__(self, entry: EntryPoint, verify: bool) -> None:
        self._entry = entry
        self._verify = verify
        self._checker: Checker | None = None
        """As it was before the first pass. Choosing its worlds is done once."""
        self._optimized: _Reuse[_Optimized] = _Reuse()
        self._generated: _Reuse[list[_Variant]] = _Reuse()

    def compile(self, program: Program, configuration: Configuration) -> list[Program]:
        optimized = self._optimized.get(
            str(configuration.passes), configuration, partial(self._optimize, configuration)
        )
        if isinstance(optimized, CompileError):
            return self._report(program, configuration, optimized)
        program = replace(program, ir=optimized.text, record=optimized.record)
        generate = partial(self._generate, optimized, TARGETS[program.target])
        verdict = optimized.checker and optimized.checker.verdict
        variants = self._generated.get((program.target, optimized.text, verdict), configuration, generate)
        if isinstance(variants, CompileError):
            return self._report(program, configuration, variants)
        return [_with_outcome(replace(program, code=code), outcome) for code, outcome in variants]

    def _report(self, program: Program, configuration: Configuration, error: CompileError) -> list[Program]:
        """A check stops at the first difference, but the wrong code and its metrics are still worth seeing."""
        if not isinstance(error, MiscompileError):
            return [_failed(program, error)]
        unchecked = _EntryCompiler(self._entry, verify=False).compile(program, configuration)
        return [_failed(variant, error) for variant in unchecked]

    def _optimize(self, configuration: Configuration, knobs: Knobs, careful: bool) -> _Optimized:
        module = self._entry.translate()
        if self._verify and self._checker is None:
            self._checker = Checker(module)
        checker = self._checker and self._checker.fork(careful)
        runner = Runner(module, knobs, checker, careful=careful or self._verify)
        runner.run(configuration.steps)
        if checker:
            checker.check(module)
        return _Optimized(module, format_module(module), runner.record, checker)

    def _generate(self, optimized: _Optimized, target: Target, knobs: Knobs, careful: bool) -> list[_Variant]:
        module = clone_module(optimized.module)
        checker = optimized.checker and optimized.checker.fork(careful)
        Runner(module, knobs, checker, careful=careful).run([leave_one_body, *target.lowering])
        if checker is None:
            return [_Variant(code, None) for code in target.generate(module, knobs)]
        checker.check(module)
        return [_check_code(checker, module, code, target) for code in target.generate(module, knobs)]


def _check_code(checker: Checker, module: Module, code: Code, target: Target) -> _Variant:
    try:
        return _Variant(code, checker.check_code(module, code.simulate, f"the {target.name} back end"))
    except MiscompileError as error:
        return _Variant(code, error)


def _with_outcome(program: Program, outcome: Verdict | MiscompileError | None) -> Program:
    if outcome is None:
        return program
    if isinstance(outcome, MiscompileError):
        return _failed(program, outcome)
    warnings = [
        *program.record.warnings,
        *([f"the check was inconclusive: {outcome.reason}"] if outcome.reason else []),
    ]
    return replace(program, verified=outcome.name, record=replace(program.record, warnings=warnings))
