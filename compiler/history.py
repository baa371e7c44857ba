"""Runs a program's passes again to record what each did. It is needed only for programs that changed."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from .back_end import lowering_for
from .ir import Module, format_module
from .knobs import Knobs
from .pipeline import Configuration
from .runner import Pass, Runner

# Past this many characters in one trace, a step has only the hash of its IR.
_MAX_TRACE_LENGTH = 16 << 20


@dataclass
class History:
    """What the passes did to one program.

    docs/internals/protocol.md describes the fields. A target's own passes are named `target:pass`.
    """

    passes: dict[str, dict[str, Any]] = field(default_factory=dict)
    opcodes: dict[str, int] = field(default_factory=dict)
    trace: list[dict[str, Any]] = field(default_factory=list)


def history_of(translate: Callable[[], Module], configuration: Configuration, target: str, trace: bool) -> History:
    """Returns a program's history, up to the point where the compiler fails, if it does.

    The failure itself is in the program's status.
    """
    history = History()
    tracer = _Tracer(history.trace) if trace else None
    with suppress(Exception):
        module = translate()
        if tracer:
            tracer.add("front end", module)
        for prefix, steps in (("", configuration.steps), (f"{target}:", lowering_for(target))):
            if tracer:
                tracer.prefix = prefix
            runner = Runner(module, Knobs(configuration.knobs), tracer)
            runner.run(steps)
            for name, refused in runner.record.refused.items():
                if refused or runner.record.fired[name]:
                    history.passes[prefix + name] = {"fired": runner.record.fired[name], "refused": refused}
            history.opcodes = history.opcodes or _opcodes(module)
        if tracer:
            tracer.add("back end", module)
    return history


def _opcodes(module: Module) -> dict[str, int]:
    counts: dict[str, int] = {}
    for function in module.functions:
        for instr in function.body.instrs():
            counts[instr.op.name] = counts.get(instr.op.name, 0) + 1
    return counts


class _Tracer:
    def __init__(self, steps: list[dict[str, Any]]) -> None:
        self.prefix = ""
        self._steps = steps
        self._tried: list[str] = []
        self._characters = 0

    def before_pass(self, step: Pass, module: Module) -> None:
        self._tried.append(self.prefix + step.name)

    def after_change(self, step: Pass, module: Module) -> None:
        self.add(self._tried.pop(), module)

    def add(self, name: str, module: Module) -> None:
        text = format_module(module)
        self._characters += len(text)
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
        kept = text if self._characters <= _MAX_TRACE_LENGTH else None
        self._steps.append({"name": name, "tried": self._tried, "hash": digest, "ir": kept})
        self._tried = []
