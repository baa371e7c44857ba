"""Builds a program's trace from a compiler's own printing. docs/internals/protocol.md describes the fields."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any

from ..reports.diffs.passes import BACK_END, FRONT_END

NO_DUMP = "no dump: "
"""Starts the warning that says why a program lacks what was asked for."""

MAX_IR_BYTES = 16 << 20


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


class TraceRecorder:
    """Follows one program through the passes. A pass counts as fired only if the IR's hash changed."""

    def __init__(self, emit: Collection[str]) -> None:
        self._emit = emit
        self._steps: list[dict[str, Any]] = []
        self._tried: list[str] = []
        self._room = MAX_IR_BYTES if "ir" in emit else 0

    def tried(self, names: Iterable[str]) -> None:
        self._tried += names

    def ran(self, name: str, ir_hash: str, ir: Callable[[], str]) -> None:
        """Records the IR after a pass. The first IR is the front end's, whichever pass it was printed after."""
        if self._steps and self._steps[-1]["hash"] == ir_hash:
            self._tried.append(name)
            return
        text = ir() if self._room > 0 else None
        self._room -= len(text or "")
        name = name if self._steps else FRONT_END
        self._steps.append({"name": name, "tried": self._tried, "hash": ir_hash, "ir": text})
        self._tried = []

    def fields(self, opcodes: Iterable[str]) -> dict[str, Any]:
        """Returns the `trace`, `passes` and `opcodes` of a Measurement, as far as they were asked for."""
        fields: dict[str, Any] = {}
        if self._steps and "trace" in self._emit:
            fields["trace"] = [*self._steps, self._steps[-1] | {"name": BACK_END, "tried": self._tried}]
        if self._steps and "passes" in self._emit:
            fired = Counter(step["name"] for step in self._steps[1:])
            fields["passes"] = {name: {"fired": count, "refused": {}} for name, count in fired.items()}
            fields["opcodes"] = dict(Counter(opcodes))
        return fields


def note_no_dump(programs: Iterable[dict[str, Any]], reason: str) -> None:
    for program in programs:
        program["warnings"] = [*program.get("warnings", ()), NO_DUMP + reason]


def without_ir(program: dict[str, Any]) -> dict[str, Any]:
    """Returns a program whose trace has only hashes. They are enough to find the first difference."""
    return program | {"trace": [step | {"ir": None} for step in program["trace"]]} if program.get("trace") else program
