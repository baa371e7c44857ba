"""Gathers what a run knows of some programs: their rows, their assembly, and what its compiler tells when asked."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

import polars as pl

from ...reports.diffs.cycles import Block
from ...reports.diffs.explanation import CompiledProgram, Details, ProgramKey
from ...reports.diffs.passes import PassRecord, Step
from ...reports.measurements import Measurements
from ...support.errors import UnreachableError, UserError
from ...toolchains import Measurement, Toolchain
from ..project import Tracker
from ..queue.batches import kept_order
from ..queue.compilers import Compiler, open_compiler
from ..shaders import load_listing, load_shaders
from ..storage import blobs
from ..storage.schema import Assembly, Run


class UnavailableError(Exception):
    """Says why a run's passes cannot be shown. That shortens a report, and never stops one."""


def stored_sides(
    tracker: Tracker, measurements: Measurements, shaders: Collection[str]
) -> dict[ProgramKey, CompiledProgram]:
    """The programs of these shaders, without details."""
    rows = measurements.frame.filter(pl.col("shader").is_in(list(shaders))).to_dicts()
    with tracker.database.read() as session:
        stored = blobs.get(session, Assembly, {row["code_hash"] for row in rows if row["code_hash"]})
    names = measurements.metrics
    return {
        ProgramKey(*(row[field] for field in ProgramKey._fields)): CompiledProgram(
            row["status"],
            row["error"],
            {name: row[name] for name in names if row[name] is not None},
            row["code_hash"],
            stored[row["code_hash"]].decode(errors="replace") if row["code_hash"] in stored else None,
        )
        for row in rows
    }


class Inspector:
    """Compiles programs again in this process's children, and keeps the latest compilers running until it is closed."""

    _MOST_COMPILERS = 3

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._open: list[tuple[Compiler, Toolchain, ExitStack]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._open:
            self._open.pop()[2].close()

    def with_details(
        self, run: Run, sides: Mapping[ProgramKey, CompiledProgram], shaders: Collection[str], emit: Collection[str]
    ) -> dict[ProgramKey, CompiledProgram]:
        """`sides`, with what the compiler offers of `emit` for these shaders. Raises UnavailableError."""
        detailed = dict(sides)
        try:
            for program in self._compile(run, shaders, emit):
                key = ProgramKey(program.shader, program.entry, program.stage, program.variant)
                if key not in sides:
                    continue
                if program.code_hash and sides[key].code_hash not in (None, program.code_hash):
                    raise UnavailableError(f"the compiler no longer gives the code that was measured for {key.name}")
                detailed[key] = replace(
                    sides[key], assembly=sides[key].assembly or program.asm, details=_details(program)
                )
        except UnreachableError:
            raise
        except UserError as error:
            raise UnavailableError(f"the compiler does not start here: {error}") from error
        except (LookupError, TypeError) as error:
            raise UnavailableError(f"the compiler's account of its passes is malformed: {error!r}") from error
        return detailed

    def _compile(self, run: Run, shaders: Collection[str], emit: Collection[str]) -> Iterable[Measurement]:
        database = self._tracker.database
        order = kept_order(database, run)
        if order is None:
            raise UnavailableError("an imported run has only numbers" if run.imported else "its compiler is not known")
        toolchain = self._toolchain(order.compiler)
        description = toolchain.describe()
        if not (offered := [name for name in emit if name in description.emits]):
            raise UnavailableError("this compiler does not report its passes")
        if description.fingerprint != order.fingerprint:
            raise UnavailableError("the installed compiler has changed since it was measured")
        listed = [shader for shader in load_listing(database, order.corpus) if shader.name in shaders]
        measured = toolchain.measure(load_shaders(database, listed), order.configurations, order.targets, emit=offered)
        return (program for programs in measured for program in programs)

    def _toolchain(self, compiler: Compiler) -> Toolchain:
        for known, toolchain, _ in self._open:
            if known == compiler:
                return toolchain
        if len(self._open) == self._MOST_COMPILERS:
            self._open.pop(0)[2].close()
        stack = ExitStack()
        self._open.append((compiler, stack.enter_context(open_compiler(self._tracker.database, compiler)), stack))
        return self._open[-1][1]


def _details(program: Measurement) -> Details:
    return Details(
        {name: PassRecord(each["fired"], each["refused"]) for name, each in (program.passes or {}).items()},
        program.opcodes or {},
        [Block(*(block[field] for field in Block._fields)) for block in program.blocks or ()],
        [Step(*(step[field] for field in Step._fields)) for step in program.trace or ()],
        program.ir,
    )
