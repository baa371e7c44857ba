"""Measures a job's shard. All that it needs comes from the database, so workers share no files."""

import threading
from collections import defaultdict
from contextlib import ExitStack
from functools import lru_cache
from typing import Any

from ..reports.measurements import FIELDS
from ..support.errors import UnreachableError, UserError
from ..toolchains import Measurement, Toolchain, ToolchainError
from ..tracker.batches import WorkOrder
from ..tracker.compilers import Compiler, open_compiler, without_temporary_paths
from ..tracker.database import Database
from ..tracker.shaders import load_listing, load_shaders

# A program's row only has to tell the versions of one shader apart, and whole hashes would double its size.
_VERSION_DIGITS = 16

_cached_listing = lru_cache(maxsize=2)(load_listing)


class UnsuitableError(UserError):
    """This worker does not have the compiler that a job was planned with. Another worker may."""


class Bench:
    """One thread's compiler, kept running from job to job."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._resources = ExitStack()
        self._toolchain: Toolchain | None = None
        self._opened_for: tuple[Compiler, str, dict[str, str]] | None = None
        self._interrupted = threading.Event()

    def measure(self, order: WorkOrder, shard: slice) -> tuple[dict[str, list[dict[str, Any]]], dict[str, bytes]]:
        """The rows for each `Run.inputs`, and the assembly for each code hash."""
        shaders = load_shaders(self._database, _cached_listing(self._database, order.corpus)[shard])
        toolchain = self._toolchain_for(order)
        measured = toolchain.measure(shaders, order.configurations, order.targets, verify=order.verify, emit=["asm"])
        rows = defaultdict(list)
        assemblies = {}
        for shader, programs in zip(shaders, measured, strict=True):
            for program in programs:
                rows[program.configuration, program.target].append(_row(program, shader.content_hash[:_VERSION_DIGITS]))
                if program.code_hash and program.asm is not None:
                    assemblies[program.code_hash] = program.asm.encode(errors="replace")
        return {order.inputs(*candidate): programs for candidate, programs in rows.items()}, assemblies

    def interrupt(self) -> None:
        """Makes this and every later `measure` raise. It may be called from any thread."""
        self._interrupted.set()
        if toolchain := self._toolchain:
            toolchain.close()

    def clear(self) -> None:
        self._toolchain = self._opened_for = None
        self._resources.close()

    def _toolchain_for(self, order: WorkOrder) -> Toolchain:
        wanted = (order.compiler, order.fingerprint, order.front_ends)
        if self._toolchain and self._opened_for == wanted:
            return self._toolchain
        self.clear()
        try:
            self._toolchain = self._resources.enter_context(open_compiler(self._database, order.compiler))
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


def _row(program: Measurement, shader_hash: str) -> dict[str, Any]:
    error = program.error and without_temporary_paths(program.error)
    values: dict[str, Any] = vars(program) | {"shader_hash": shader_hash, "error": error}
    # A damaged shader can put half of a surrogate pair in a name or a message, which no database stores.
    texts = {field: values[field] and values[field].encode(errors="replace").decode() for field in FIELDS}
    return texts | {"metrics": program.metrics}
