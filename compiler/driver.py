"""Takes one shader through a front end, a pipeline and a target, for any number of configurations and targets.

Work is reused in three places, none of which can change a result. A configuration that would have led to the same
decisions as an earlier one takes its optimised IR. Any other may resume from a checkpoint in the cache. Equal IR then
takes the same machine code, from this call or from the cache.
"""

import hashlib
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from . import back_end
from .back_end import Variant
from .cache import NO_CACHE, Cache, Ranges, cache_key, intersection, within
from .checkpoints import Checkpoints
from .dependencies import is_trusted, late_imports, watch_back_end_imports
from .errors import CompileError, UnsupportedError
from .fingerprints import own_fingerprints
from .frontends import read_shader
from .frontends.entry import EntryPoint
from .ir import Module, format_module
from .knobs import Knobs
from .pipeline import Configuration
from .runner import Record, Runner
from .targets import Listing
from .timers import timed
from .verify import Checker, MiscompileError

T = TypeVar("T")


@dataclass(frozen=True)
class Program:
    """The result for one entry point, configuration, target and variant.

    docs/internals/protocol.md describes the fields.
    """

    configuration: int
    target: str
    entry: str | None = None
    stage: str | None = None
    status: str = "ok"
    error: str | None = None
    verified: str | None = None
    ir: str | None = None
    record: Record = field(default_factory=Record)
    code: Listing | None = None
    holds_for: Ranges = field(default_factory=dict)
    cached: bool = field(default=False, compare=False)
    translate: Callable[[], Module] | None = field(default=None, compare=False)
    """Returns the program's IR as the front end made it."""


def compile_shader(
    format: str,
    data: bytes,
    configurations: Sequence[Configuration],
    targets: Sequence[str],
    verify: bool = False,
    cache: Cache = NO_CACHE,
) -> list[Program]:
    """Compiles a shader, and returns at least one program for each configuration and target.

    Every error but MemoryError becomes a program's status.
    """
    candidates = [Program(index, target) for index in range(len(configurations)) for target in targets]
    # A verdict depends on the shader as it was before the passes, and not only on the IR that they leave.
    cache = NO_CACHE if verify else cache
    shader_hash = hashlib.sha256(data).hexdigest()
    checkpoints = None if cache is NO_CACHE else Checkpoints(cache, format, data, shader_hash)
    with timed("front end"):
        entries = _attempt(checkpoints.entry_points if checkpoints else partial(read_shader, format, data))
    if isinstance(entries, CompileError):
        return [_failed(candidate, entries) for candidate in candidates]
    programs = []
    for index, entry in enumerate(entries):
        resume = partial(checkpoints.optimize, index) if checkpoints else None
        compiler = _EntryCompiler(entry, verify, cache, shader_hash, resume)
        for candidate in candidates:
            named = replace(candidate, entry=entry.name, stage=entry.stage, translate=entry.translate)
            programs += compiler.compile(named, configurations[candidate.configuration])
    return programs


def _failed(program: Program, error: CompileError) -> Program:
    return replace(program, status=error.status, error=str(error))


def _attempt(work: Callable[[], T]) -> T | CompileError:
    """Returns the result of some work or its error. A crash in the compiler becomes a CompileError."""
    try:
        return work()
    except CompileError as error:
        return error
    except MemoryError:
        raise  # It depends on what else the process holds, so it must not be kept as this shader's result.
    except RecursionError:
        return UnsupportedError("the shader is nested too deeply")
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return CompileError(f"the compiler crashed in {frame.name} ({Path(frame.filename).name}): {error!r}")


class _Stage(Generic[T]):
    """The outcomes of one stage, each with the knob values that it holds for."""

    def __init__(self) -> None:
        self._outcomes: dict[object, list[tuple[Ranges, T | CompileError]]] = {}

    def get(
        self, key: object, configuration: Configuration, work: Callable[[Knobs, bool], T]
    ) -> tuple[Ranges, T | CompileError]:
        """Returns an earlier outcome that holds for the configuration, or else does the work.

        `work` takes the knobs, and whether to validate and verify after every pass.
        """
        outcomes = self._outcomes.setdefault(key, [])
        for ranges, outcome in outcomes:
            if within(ranges, configuration.knobs):
                return ranges, outcome
        knobs = Knobs(configuration.knobs)
        outcome = _attempt(lambda: work(knobs, False))
        if isinstance(outcome, CompileError) and not isinstance(outcome, UnsupportedError):
            # Checking after every pass is too slow to do always, but only that names the pass at fault.
            explained = _attempt(lambda: work(knobs, True))
            outcome = explained if isinstance(explained, CompileError) else outcome
        outcomes.append((knobs.ranges, outcome))
        return outcomes[-1]


class _Optimized(NamedTuple):
    module: Module
    text: str
    record: Record
    checker: Checker | None
    resumed: bool = False


class _Generated(NamedTuple):
    variants: list[Variant]
    cached: bool


_Resume = Callable[[Configuration, Knobs], tuple[Module, Record, bool]]


class _EntryCompiler:
    def __init__(
        self, entry: EntryPoint, verify: bool, cache: Cache, shader_hash: str, resume: _Resume | None = None
    ) -> None:
        self._resume = resume
        self._entry = entry
        self._verify = verify
        self._cache = cache
        self._shader_hash = shader_hash
        self._checker: Checker | None = None
        """The checker as it was before the first pass, so that its inputs are selected only once."""
        self._optimized: _Stage[_Optimized] = _Stage()
        self._generated: _Stage[_Generated] = _Stage()

    def compile(self, program: Program, configuration: Configuration) -> list[Program]:
        optimize = partial(self._optimize, configuration)
        ranges, optimized = self._optimized.get(str(configuration.passes), configuration, optimize)
        program = replace(program, holds_for=ranges)
        if isinstance(optimized, CompileError):
            return self._report(program, configuration, optimized)

        generate = partial(self._generate, optimized, program.target, configuration)
        verdict = optimized.checker and optimized.checker.verdict
        ranges, generated = self._generated.get((program.target, optimized.text, verdict), configuration, generate)
        holds_for = intersection([program.holds_for, ranges])
        program = replace(
            program, ir=optimized.text, record=optimized.record, holds_for=holds_for, cached=optimized.resumed
        )
        if isinstance(generated, CompileError):
            return self._report(program, configuration, generated)
        program = replace(program, cached=program.cached or generated.cached)
        return [_with_code(program, variant) for variant in generated.variants]

    def _report(self, program: Program, configuration: Configuration, error: CompileError) -> list[Program]:
        """Returns the programs for an error.

        A miscompiled one is compiled again without checks, since its code and metrics are still worth seeing.
        """
        if not isinstance(error, MiscompileError):
            return [_failed(program, error)]
        unchecked = _EntryCompiler(self._entry, False, self._cache, self._shader_hash).compile(program, configuration)
        return [
            replace(_failed(variant, error), holds_for=intersection([program.holds_for, variant.holds_for]))
            for variant in unchecked
        ]

    def _optimize(self, configuration: Configuration, knobs: Knobs, validate_each_pass: bool) -> _Optimized:
        if self._resume and not validate_each_pass:
            module, record, resumed = self._resume(configuration, knobs)
            return _Optimized(module, format_module(module), record, None, resumed)
        with timed("front end"):
            module = self._entry.translate()
        if self._verify and self._checker is None:
            self._checker = Checker(module)
        checker = self._checker and self._checker.fork(validate_each_pass)
        runner = Runner(module, knobs, checker, validate_each_pass=validate_each_pass or self._verify)
        runner.run(configuration.steps)
        if checker:
            checker.check(module)
        return _Optimized(module, format_module(module), runner.record, checker)

    def _generate(
        self, optimized: _Optimized, target: str, configuration: Configuration, knobs: Knobs, validate_each_pass: bool
    ) -> _Generated:
        generate = partial(back_end.generate, optimized.module, target, knobs, optimized.checker, validate_each_pass)
        if self._cache is NO_CACHE or late_imports:
            return _Generated(generate(), cached=False)
        # The shader is in the key so that similar shaders share nothing, and a cold run's compile times are real.
        key = cache_key(own_fingerprints().back_end, self._shader_hash, self._entry.name, target, optimized.text)
        if found := self._cache.get_for(key, configuration.knobs):
            ranges, stored = found
            knobs.ranges.update(ranges)
            return _Generated(back_end.from_json(stored), cached=True)
        with watch_back_end_imports():
            variants = generate()
        if is_trusted():
            self._cache.put_for(key, knobs.ranges, back_end.to_json(variants))
        return _Generated(variants, cached=False)


def _with_code(program: Program, variant: Variant) -> Program:
    program, outcome = replace(program, code=variant.code), variant.outcome
    if outcome is None:
        return program
    if isinstance(outcome, MiscompileError):
        return _failed(program, outcome)
    warnings = [
        *program.record.warnings,
        *([f"the check was inconclusive: {outcome.reason}"] if outcome.reason else []),
    ]
    return replace(program, verified=outcome.name, record=replace(program.record, warnings=warnings))
