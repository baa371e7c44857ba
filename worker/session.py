"""Compiles a job's shard. All that it needs comes from the database, so workers share no files."""

import threading
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from ..corpus import Shader
from ..reports.measurements import FIELDS
from ..support.errors import InputError, UserError
from ..toolchains import (
    CompilerChangedError,
    Configuration,
    Measurement,
    MissingProgramError,
    NoSandboxError,
    Toolchain,
    ToolchainError,
)
from ..toolchains.builds.toolchain import BuiltToolchain
from ..tracker.queue.compilers import open_compiler
from ..tracker.queue.jobs import JobOutput
from ..tracker.queue.orders import WorkOrder
from ..tracker.queue.sources import without_source_paths
from ..tracker.queue.system_files import report_files
from ..tracker.run_metadata import RunMetadata
from ..tracker.shaders import Listing, load_shaders
from ..tracker.storage.database import Database
from ..tracker.storage.scopes import assembly_key
from .flips import find_flips
from .repeats import Row, nondeterministic_programs

# A program's row only has to tell the versions of one shader apart, and whole hashes would double its size.
_VERSION_DIGITS = 16

_cached_listing = lru_cache(maxsize=4)(Listing)


class UnsuitableError(UserError):
    """This worker does not have the compiler that a job was planned with. Another worker may."""


class CompilerSession:
    """One thread's compiler, kept running from job to job."""

    def __init__(self, database: Database, *, cached: bool = True) -> None:
        self._database, self._cached = database, cached
        self._uncached: list[CompilerSession] = []
        self._resources = ExitStack()
        self._toolchain: Toolchain | None = None
        self._opened_for: object = None
        self._reported: Toolchain | None = None
        self._interrupted = threading.Event()

    def compile(self, order: WorkOrder, shard: slice, *, afresh: bool) -> JobOutput:
        """Compiles a shard. With `afresh`, it uses no cached result."""
        shaders = load_shaders(self._database, _cached_listing(self._database, order.part or order.corpus)[shard])
        try:
            if order.repeats == 1 and not afresh:
                return self._compile_once(order, shaders)
            return self._compile_repeatedly(order, shaders)
        except (MissingProgramError, CompilerChangedError) as error:
            raise UnsuitableError(str(error)) from error

    def hold(self, order: WorkOrder, *, spare: bool = False) -> tuple[Toolchain, Configuration]:
        """Returns the order's compiler and its first configuration. It keeps running, with its build, until `close`.

        A thread that holds one compiler already must ask for the second with `spare`, or it would wait for itself.
        """
        if isinstance(toolchain := self._toolchain_for(order), BuiltToolchain):
            toolchain.hold(spare=spare)
        return toolchain, order.configurations[0]

    def report_system_files(self, project_id: int) -> None:
        """Tells the project, once for each build, which of the system's files its builds use."""
        if isinstance(toolchain := self._toolchain, BuiltToolchain) and toolchain is not self._reported:
            report_files(self._database, project_id, toolchain.system_files())
            self._reported = toolchain
        for session in self._uncached:
            session.report_system_files(project_id)

    def interrupt(self) -> None:
        """Makes this and every later `compile` raise. It may be called from any thread."""
        self._interrupted.set()
        if toolchain := self._toolchain:
            toolchain.close()
        for session in self._uncached:
            session.interrupt()

    def close(self) -> None:
        self._toolchain = self._opened_for = None
        self._resources.close()
        for session in self._uncached:
            session.close()

    def _compile_repeatedly(self, order: WorkOrder, shaders: list[Shader]) -> JobOutput:
        """Compiles each repeat in processes of its own, with other addresses and hash seeds, and no cache."""
        while len(self._uncached) < order.repeats:
            self._uncached.append(CompilerSession(self._database, cached=False))
        self._check_running()
        repeats = [session._compile_once(order, shaders) for session in self._uncached[: order.repeats]]
        metadata = {
            inputs: replace(found, nondeterministic=nondeterministic_programs([each.rows[inputs] for each in repeats]))
            for inputs, found in repeats[0].metadata.items()
        }
        return replace(repeats[0], metadata=metadata)

    def _compile_once(self, order: WorkOrder, shaders: list[Shader]) -> JobOutput:
        toolchain = self._toolchain_for(order)
        if order.sweep:
            return find_flips(toolchain, order, shaders)
        if order.emit:
            offered = toolchain.describe().emits
            emit = [name for name in order.emit if name in offered]
        else:
            emit = ["asm"] * toolchain.assembly_is_free

        def measure(some: list[Shader]) -> list[list[Measurement]]:
            return list(toolchain.measure(some, order.configurations, order.targets, verify=order.verify, emit=emit))

        by_candidate = defaultdict(list)
        for shader, programs in zip(shaders, measure(shaders), strict=True):
            # A crash or a timeout may have been the machine's doing. An uncached job is itself such a second try.
            if self._cached and any(program.transient for program in programs):
                (programs,) = measure([shader])
            for program in programs:
                by_candidate[program.configuration, program.target].append((program, shader))

        reusable = toolchain.describe().reusable  # Compiling may have shown that it is not.
        rows, metadata = {}, {}
        assemblies: dict[str, bytes] = {}
        for (configuration, target), own in by_candidate.items():
            inputs, programs = order.inputs(configuration, target), [program for program, _ in own]
            rows[inputs] = [vars(program) if order.emit else _row(program, shader) for program, shader in own]
            assemblies |= {
                assembly_key(program.code_hash, order.compiler.keeps_apart(shader)): program.asm.encode(
                    errors="replace"
                )
                for program, shader in own
                if program.code_hash and program.asm
            }
            version = toolchain.version(order.configurations[configuration])
            metadata[inputs] = RunMetadata(version, _compile_time(programs), [], _warnings(programs), reusable)
        return JobOutput(rows, assemblies, metadata)

    def _toolchain_for(self, order: WorkOrder) -> Toolchain:
        wanted = (order.compiler, order.fingerprint, order.front_ends)
        if self._toolchain and self._opened_for == wanted:
            return self._toolchain
        self.close()
        try:
            opening = open_compiler(self._database, order.compiler, cached=self._cached)
            self._toolchain = self._resources.enter_context(opening)
            self._check_running()
            here = {"compiler": self._toolchain.describe().fingerprint, **self._toolchain.front_ends(order.front_ends)}
        except (ToolchainError, InputError) as error:
            # One from a commit or a patch started when it was planned, and every worker has the same source.
            if not isinstance(error, NoSandboxError) and (order.compiler.source or order.compiler.sandbox):
                raise
            raise UnsuitableError(f"the compiler does not start here: {error}") from error
        if here["compiler"] != order.fingerprint:
            raise UnsuitableError("the installed compiler has changed since the run was planned")
        for kind, version in order.front_ends.items():
            if here.get(kind) != version:
                raise UnsuitableError(
                    f"the tool for {kind} has changed: the run was planned with {version}, not {here.get(kind)}"
                )
        self._opened_for = wanted
        return self._toolchain

    def _check_running(self) -> None:
        if self._interrupted.is_set():
            raise ToolchainError("the worker is stopping")


def _compile_time(programs: list[Measurement]) -> float | None:
    """Adds up the time, or returns None where a cache spared some of the work or the toolchain did not time it."""
    if any(program.cached or (program.status == "ok" and program.seconds is None) for program in programs):
        return None
    return sum(program.seconds or 0 for program in programs)


def _warnings(programs: list[Measurement]) -> dict[str, list[str]]:
    """Returns the shaders that have each warning. A verified program's warnings are about its verdict."""
    pairs = {(text, program.shader) for program in programs if not program.verified for text in program.warnings}
    return {text: [shader for _, shader in own] for text, own in groupby(sorted(pairs), key=lambda pair: pair[0])}


def _row(program: Measurement, shader: Shader) -> Row:
    error = program.error and without_source_paths(program.error)
    values: dict[str, Any] = vars(program) | {"shader_hash": shader.content_hash[:_VERSION_DIGITS], "error": error}
    # A damaged shader can put half of a surrogate pair in a name or a message, which no database stores.
    texts = {field: values[field] and values[field].encode(errors="replace").decode() for field in FIELDS}
    return texts | {"metrics": program.metrics}
