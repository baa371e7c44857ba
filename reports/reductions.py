"""Defines what a reduction keeps and what it has found, and writes that up as the files of a bug report."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..corpus.shader import Format
from ..support.text import printable
from .diffs.explanation import CompiledProgram
from .styles.markdown import code, escape, table
from .wording import count_of, number, signed_percent

REPORT_FILE = "report.md"
REPORT_HEADING = "# Reduced from "

_NUMBER = re.compile(r"0x[0-9a-f]+|\d+", re.I)


@dataclass(frozen=True)
class Symptom:
    """What went wrong with a shader."""

    kind: Literal["metric", "lost", "miscompiled"]
    metric: str = ""
    higher_is_better: bool = False

    def __str__(self) -> str:
        return {"metric": f"HURT in {self.metric}", "lost": "LOST"}.get(self.kind, self.kind)

    @property
    def word(self) -> str:
        """The metric, `lost` or `miscompiled`."""
        return self.metric or self.kind

    def severity(self, before: CompiledProgram, after: CompiledProgram) -> float:
        """Returns how badly a program shows the symptom, or 0. For a metric, that is its relative worsening."""
        if self.kind == "miscompiled":
            return after.status == "miscompiled"
        if before.status != "ok" or self.kind == "lost":
            return before.status == "ok" and after.status not in ("ok", "miscompiled")
        if after.status != "ok" or self.metric not in before.metrics or self.metric not in after.metrics:
            return 0
        old, new = before.metrics[self.metric], after.metrics[self.metric]
        # Dividing by the larger keeps a rise from zero finite.
        return max((old - new if self.higher_is_better else new - old) / (max(abs(old), abs(new)) or 1), 0)


def error_signature(program: CompiledProgram, shader: str) -> str | None:
    """Returns the part of a program's error that does not change as its shader shrinks."""
    if program.error is None:
        return None
    line = program.error.partition("\n")[0].replace(shader, "")
    # The verifier names the pass, and then the inputs and the output that it happened to try.
    return line.partition(": ")[0] if program.status == "miscompiled" else _NUMBER.sub("N", line)


@dataclass(frozen=True)
class Cause:
    """What a smaller shader must have in common with the original."""

    description: str
    statuses: tuple[str | None, str | None]
    error: str | None
    first_pass: str | None
    severity: float
    is_ir_same: bool | None = None
    """Whether both sides gave their back ends the same IR, for a compiler that shows that IR and not its passes."""


@dataclass(frozen=True)
class Side:
    """What one compiler made of a program."""

    name: str
    status: str | None
    error: str | None
    metrics: dict[str, int | float]
    assembly: str | None


@dataclass(frozen=True)
class Case:
    """A shader that shows the symptom."""

    file_name: str
    format: Format
    data: bytes = field(repr=False)
    text: str | None = field(repr=False)
    """Its disassembly, if the file is no text."""
    before: Side
    after: Side

    @property
    def readable(self) -> str | None:
        return self.text or (None if b"\0" in self.data else self.data.decode(errors="replace"))


@dataclass
class Reduction:
    shader: str
    target: str
    symptom: Symptom
    cause: Cause
    original_metrics: tuple[dict[str, int | float], dict[str, int | float]]
    best: Case
    attempts: int = 0
    seconds: float = 0
    is_minimal: bool = False
    """Whether the reducer ran out of things to try."""

    @property
    def instructions(self) -> tuple[float, float] | None:
        """The size of the original's machine code and of the best's: after the change, if there is code then."""
        for original, best in zip(self.original_metrics[::-1], (self.best.after, self.best.before), strict=True):
            if "instructions" in original and "instructions" in best.metrics:
                return original["instructions"], best.metrics["instructions"]
        return None

    @property
    def size_sentence(self) -> str:
        """A phrase such as `1840 -> 31 instructions`."""
        if self.instructions is None:
            return count_of(len(self.best.data), "byte")
        return " -> ".join(map(number, self.instructions)) + " instructions"

    @property
    def headline(self) -> str:
        return f"{self.size_sentence}, after {count_of(self.attempts, 'attempt')}"

    @property
    def symptom_sentence(self) -> str:
        if self.symptom.kind != "metric":
            return f"It is still {self.symptom}."
        metric, best = self.symptom.metric, self.best
        now, then = (
            f"from {number(old[metric])} to {number(new[metric])} ({signed_percent(old[metric], new[metric])})"
            for old, new in ((best.before.metrics, best.after.metrics), self.original_metrics)
        )
        return f"It is still {self.symptom}, {now}. The original went {then}."

    def command(self, folder: str = "") -> str:
        """Returns the command that shows the difference, with the reduced shader in this folder."""
        best = self.best
        path = f"{folder.rstrip('/')}/{best.file_name}" if folder else best.file_name
        return shlex.join(["shaderdelta", "explain", best.before.name, best.after.name, path, "--target", self.target])


def is_report_file(name: str) -> bool:
    return name in (REPORT_FILE, "before.s", "after.s") or name.startswith("reduced.")


def report_files(
    reduction: Reduction, versions: Sequence[str | None], is_public: bool, folder: str = ""
) -> dict[str, bytes]:
    """Returns the files of the bug report, by name. Only one of them is a shader. `versions` are the compilers'."""
    best = reduction.best
    texts = {
        REPORT_FILE: "\n".join(_report(reduction, versions, is_public, folder)),
        f"{best.file_name}.txt": best.text,
        "before.s": best.before.assembly,
        "after.s": best.after.assembly,
    }
    return {best.file_name: best.data} | {name: text.encode(errors="replace") for name, text in texts.items() if text}


def _report(reduction: Reduction, versions: Sequence[str | None], is_public: bool, folder: str) -> Iterator[str]:
    best = reduction.best
    yield from (f"{REPORT_HEADING}{code(reduction.shader)}", "")
    if not is_public:
        yield from ("**The shader is private, and so are these files. Do not post them.**", "")
    yield f"{reduction.size_sentence} on {escape(reduction.target)}. {escape(reduction.symptom_sentence)}"
    yield from ("", escape(reduction.cause.description), "")
    before, after = best.before, best.after
    rows = [("side", code(before.name), code(after.name)), ("compiler", *(escape(each or "") for each in versions))]
    rows.append(("status", before.status or "absent", after.status or "absent"))
    for metric in before.metrics | after.metrics:
        if before.metrics.get(metric) != after.metrics.get(metric):
            values = (number(side.metrics[metric]) if metric in side.metrics else "" for side in (before, after))
            rows.append((escape(metric), *values))
    yield from table(("", "Before", "After"), rows, numeric=False)
    if after.error:
        yield from (*(f"    {printable(line)}" for line in after.error.splitlines()), "")
    yield from (
        "To see the difference, run this in the project:",
        "",
        f"    {printable(reduction.command(folder))}",
        "",
    )
    if best.readable:
        yield from (f"## {code(best.file_name)}", "", *(f"    {line}" for line in best.readable.splitlines()), "")
