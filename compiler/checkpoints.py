"""Keeps a program's IR from just before its first late pass, so that an edit to a late pass resumes there.

A resumed run still walks the pipeline from the top. Up to the checkpoint it takes each pass's outcome from a log, so
its rounds, idle passes and record are those of a cold run.
"""

import json
import pickle
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from .cache import Cache, Ranges, cache_key, within
from .dependencies import is_trusted
from .early_passes import EARLY_PASSES
from .fingerprints import own_fingerprints
from .frontends import read_shader
from .frontends.entry import EntryPoint
from .ir import Module
from .ir.snapshot import load_module, save_module
from .knobs import Knobs
from .pipeline import Configuration
from .runner import Context, Pass, Record, Runner
from .timers import timed

_Outcome = tuple[int, dict[str, int]]
"""How often one run of a pass fired, and why it refused."""


class _Checkpoint(NamedTuple):
    ranges: Ranges
    log: Sequence[_Outcome]
    module: Module


class Checkpoints:
    """The checkpoints of one shader. Each entry point keeps its latest, with the knob values that it holds for."""

    def __init__(self, store: Cache, format: str, data: bytes, shader_hash: str) -> None:
        self._store = store
        self._read = cache(partial(read_shader, format, data))
        self._key = cache_key(own_fingerprints().early, format, shader_hash)

    def entry_points(self) -> list[EntryPoint]:
        """Returns what `read_shader` does. A known shader is parsed only once an entry point is translated."""
        if known := self._store.get(self._key):
            return [EntryPoint(name, stage, partial(self._translate, i)) for i, (name, stage) in enumerate(known)]
        entries = self._read()
        if is_trusted():
            self._store.put(self._key, [(entry.name, entry.stage) for entry in entries])
        return entries

    def optimize(self, index: int, configuration: Configuration, knobs: Knobs) -> tuple[Module, Record, bool]:
        """Takes an entry point through the pipeline. Also returns whether it resumed."""
        key = cache_key(self._key, index, _early_part(configuration))
        if checkpoint := self._load(key, configuration):
            knobs.ranges.update(checkpoint.ranges)
            runner: Runner = _ResumingRunner(checkpoint, knobs)
            runner.run(configuration.steps)
            return checkpoint.module, runner.record, True
        with timed("front end"):
            module = self._translate(index)
        runner = _SavingRunner(module, knobs)
        runner.run(configuration.steps)
        if runner.saved and is_trusted():
            self._store.put_bytes(key, runner.saved)
        return module, runner.record, False

    def _translate(self, index: int) -> Module:
        return self._read()[index].translate()

    def _load(self, key: str, configuration: Configuration) -> _Checkpoint | None:
        if saved := self._store.get_bytes(key):
            header, _, module = saved.partition(b"\n")
            ranges, log = json.loads(header)
            if within(ranges, configuration.knobs):
                with suppress(pickle.UnpicklingError):
                    return _Checkpoint({name: tuple(ends) for name, ends in ranges.items()}, log, load_module(module))
        return None


def _early_part(configuration: Configuration) -> list[str]:
    """Returns the pipeline's names and brackets, up to its first late pass."""
    words = re.findall(r"[][]|\w+", str(configuration.passes))
    return list(takewhile(lambda word: word in EARLY_PASSES or word in ("[", "]"), words))


class _SavingRunner(Runner):
    def __init__(self, module: Module, knobs: Knobs) -> None:
        super().__init__(module, knobs)
        self.saved: bytes | None = None
        self._log: list[_Outcome] = []

    def _run_pass(self, step: Pass) -> list[str]:
        if self.saved is None and step.name not in EARLY_PASSES:
            self.saved = b""
            with suppress(pickle.PicklingError, TypeError, AttributeError):  # A pass has put its own objects in the IR.
                self.saved = json.dumps([self._knobs.ranges, self._log]).encode() + b"\n" + save_module(self._module)
        return super()._run_pass(step)

    def _execute(self, step: Pass, context: Context) -> None:
        super()._execute(step, context)
        self._log.append((context.changes, context.refusals))


class _ResumingRunner(Runner):
    def __init__(self, checkpoint: _Checkpoint, knobs: Knobs) -> None:
        super().__init__(checkpoint.module, knobs)
        self._log = deque(checkpoint.log)

    def _execute(self, step: Pass, context: Context) -> None:
        if self._log:
            context.changes, context.refusals = self._log.popleft()
        else:
            super()._execute(step, context)
