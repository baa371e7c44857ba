"""Measures a job's shard. All that it needs comes from the database, so workers share no files."""

import threading
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from ..corpus import Shader
from ..reports.measurements import FIELDS
from ..support.errors import UnreachableError, UserError
from ..toolchains import Measurement, MissingProgramError, Toolchain, ToolchainError
from ..tracker.facts import Facts
from ..tracker.queue.batches import WorkOrder
from ..tracker.queue.compilers import Compiler, open_compiler
from ..tracker.queue.sources import without_source_paths
from ..tracker.shaders import Listing, load_shaders
from ..tracker.storage.database import Database
from .repeats import Row, unsteady_programs

# A program's row only has to tell the versions of one shader apart, and whole hashes would double its size.
_VERSION_DIGITS = 16

_cached_listing = lru_cache(maxsize=2)(Listing)


class UnsuitableError(UserError):
    """This worker does not have the compiler that a job was planned with. Another worker may."""


class Measured(NamedTuple):
    """The rows and the facts for each `Run.inputs`, and the assembly for each code hash."""

    rows: dict[str, list[Row]]
    assemblies: dict[str, bytes]
    facts: dict[str, Facts]


class Bench:
    """One thread's compiler, kept running from job to job."""

    def __init__(self, database: Database, *, cached: bool = True) -> None:
        self._database = database
        self._cached = cached
        self._repeaters: list[Bench] = []
        self._resources = ExitStack()
        self._toolchain: Toolchain | None = None
        self._opened_for: tuple[Compiler, str, dict[str, str]] | None = None
        self._interrupted = threading.Event()

    def measure(self, order: WorkOrder, shard: slice) -> Measured:
        shaders = load_shaders(self._database, _cached_listing(self._database, order.corpus)[shard])
        try:
            return self._repeat(order, shaders) if order.repeats > 1 else self._measure_once(order, shaders)
        except MissingProgramError as error:
            raise UnsuitableError(str(error)) from error

    def interrupt(self) -> None:
        """Makes this and every later `measure` raise. It may be called from any thread."""
        self._interrupted.set()
        if toolchain := self._toolchain:
            toolchain.close()
        for repeater in self._repeaters:
            repeater.interrupt()

    def clear(self) -> None:
        self._toolchain = self._opened_for = None
        self._resources.close()
        for repeater in self._repeaters:
            repeater.clear()

    def _measure_once(self, order: WorkOrder, shaders: list[Shader]) -> Measured:
        toolchain = self._toolchain_for(order)
        emit = ["asm"] if toolchain.assembly_is_free else []
        measured = toolchain.measure(shaders, order.configurations, order.targets, verify=order.verify, emit=emit)
        by_candidate = defaultdict(list)
        result = Measured({}, {}, {})
        for shader, programs in zip(shaders, measured, strict=True):
            for program in programs:
                by_candidate[program.configuration, program.target].append((program, shader.content_hash))
                if program.code_hash and program.asm is not None:
                    result.assemblies[program.code_hash] = program.asm.encode(errors="replace")
        for (configuration, target), own in by_candidate.items():
            inputs = order.inputs(configuration, target)
            result.rows[inputs] = [_row(program, version[:_VERSION_DIGITS]) for program, version in own]
            seconds = _compile_time([program for program, _ in own])
            result.facts[inputs] = Facts(toolchain.version(order.configurations[configuration]), seconds)
        return result

    def _repeat(self, order: WorkOrder, shaders: list[Shader]) -> Measured:
        """Each repeat has processes of its own, with other addresses and hash seeds, and no cache."""
        while len(self._repeaters) < order.repeats:
            self._repeaters.append(Bench(self._database, cached=False))
        if self._interrupted.is_set():
            raise ToolchainError("the worker is stopping")
        repeats = [repeater._measure_once(order, shaders) for repeater in self._repeaters[: order.repeats]]
        facts = {
            inputs: replace(found, unsteady=list(unsteady_programs([repeat.rows[inputs] for repeat in repeats])))
            for inputs, found in repeats[0].facts.items()
        }
        return repeats[0]._replace(facts=facts)

    def _toolchain_for(self, order: WorkOrder) -> Toolchain:
        wanted = (order.compiler, order.fingerprint, order.front_ends)
        if self._toolchain and self._opened_for == wanted:
            return self._toolchain
        self.clear()
        try:
            self._toolchain = self._resources.enter_context(
                open_compiler(self._database, order.compiler, cached=self._cached)
            )
            if self._interrupted.is_set():
                raise ToolchainError("the worker is stopping")
            here = {"compiler": self._toolchain.describe().fingerprint, **self._toolchain.front_ends(order.front_ends)}
        except UnreachableError:
            raise
        except UserError as error:
            raise UnsuitableError(str(error)) from error
        for part, version in {"compiler": order.fingerprint, **order.front_ends}.items():
            if here.get(part) != version:
                what = part if part == "compiler" else f"tool for {part}"
                raise UnsuitableError(f"its {what} is {here.get(part)}, and the run was planned with {version}")
        self._opened_for = wanted
        return self._toolchain


def _compile_time(programs: list[Measurement]) -> float | None:
    """None where a cache spared some of the work, or the toolchain did not time it."""
    if any(program.cached or (program.status == "ok" and program.seconds is None) for program in programs):
        return None
    return sum(program.seconds or 0 for program in programs)


def _row(program: Measurement, shader_hash: str) -> dict[str, Any]:
    error = program.error and without_source_paths(program.error)
    values: dict[str, Any] = vars(program) | {"shader_hash": shader_hash, "error": error}
    # A damaged shader can put half of a surrogate pair in a name or a message, which no database stores.
    texts = {field: values[field] and values[field].encode(errors="replace").decode() for field in FIELDS}
    return texts | {"metrics": program.metrics}
