"""Takes one shader through a front end, a pipeline and a target, for any number of configurations and targets.

Work is reused in two places, neither of which can change a result. A configuration that would have led to the same
decisions as an earlier one takes its optimised IR. Equal IR then takes the same machine code.
"""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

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

T = TypeVar("T")


@dataclass(frozen=True)
class Program:
    """One result. docs/protocol.md describes the fields."""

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
            named = replace(candidate, entry=entry.name, stage=entry.stage)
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


class _EntryCompiler:
    def __init__(self, entry: EntryPoint, verify: bool) -> None:
        self._entry = entry
        self._verify = verify
        self._optimized: _Reuse[_Optimized] = _Reuse()
        self._generated: _Reuse[list[Code]] = _Reuse()

    def compile(self, program: Program, configuration: Configuration) -> list[Program]:
        optimized = self._optimized.get(
            str(configuration.passes), configuration, partial(self._optimize, configuration)
        )
        if isinstance(optimized, CompileError):
            return [_failed(program, optimized)]
        program = replace(program, ir=optimized.text, record=optimized.record)
        generate = partial(self._generate, optimized, TARGETS[program.target])
        variants = self._generated.get((program.target, optimized.text), configuration, generate)
        if isinstance(variants, CompileError):
            return [_failed(program, variants)]
        return [replace(program, code=code) for code in variants]

    def _optimize(self, configuration: Configuration, knobs: Knobs, careful: bool) -> _Optimized:
        module = self._entry.translate()
        runner = Runner(module, knobs, careful=careful or self._verify)
        runner.run(configuration.steps)
        return _Optimized(module, format_module(module), runner.record)

    def _generate(self, optimized: _Optimized, target: Target, knobs: Knobs, careful: bool) -> list[Code]:
        module = clone_module(optimized.module)
        Runner(module, knobs, careful=careful).run([leave_one_body, *target.lowering])
        return target.generate(module, knobs)
