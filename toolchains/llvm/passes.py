"""Follows each program through the passes of `opt` and `llc`, from what they print.

A program is its function and all that this calls. So a change in a helper is blamed on the pass that made it there,
and not on the inliner that brought it in.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...reports.diffs.passes import FRONT_END
from ..traces import TraceRecorder, text_hash
from .assembly import DEFINITION

# A loop pass prints only its loop, so the function comes from what is printed before the next change.
OPT_FLAGS = ("-print-changed", "-print-before-changed")

_BANNER = re.compile(r"^(?:# )?\*\*\* IR (Dump At Start|Dump Before|Dump After|Pass) ?(.*?) \*\*\*:?", re.M)
_IN_OPT = re.compile(r"(?P<name>.*?)(?: on (?P<unit>.*?))?(?: (?P<outcome>omitted because .*|ignored|invalidated))?")
_IN_LLC = re.compile(
    r"(?P<title>.*?)(?: \((?P<name>[\w-]+)\)(?: on (?P<unit>.*?))?)?(?: (?P<outcome>omitted because .*))?"
)
_MACHINE_FUNCTION = re.compile(r"^# Machine code for function (.*?): .*\n((?s:.*?))^# End machine code", re.M)
_FUNCTION_OF_UNIT = re.compile(r"(?:loop .* in function |\()?(?!\[module\]|Loop at depth|loop %)(.+?)\)?")
# Attribute groups and metadata are numbered across the module. The rest are addresses, slot indexes and comments.
_NOISE = re.compile(r" #\d+|(?<=!)\d+|<0x[0-9a-f]+>|^\d+B(?=\t)| *; preds = .*", re.M)
_REFERENCE = re.compile(r'@(?:"([^"\n]*)"|([\w.$-]+))')
_OPCODE = re.compile(r"^  (?:%\S+ = )?(?:tail )?(br i1|[a-z]\w*)", re.M)
_INNER_MANAGERS = re.compile(r"PassManager|Adaptor|RepeatedPass|WrapperPass")


def llc_runs(major: int) -> list[list[str]]:
    """Returns the flags for each run of llc. `-print-changed` prints a tenth as much, but only for machine passes."""
    if major < 16:
        return [["-print-after-all"]]
    return [["-print-after-all", "-stop-before=amdgpu-isel"], ["-print-changed"]]


@dataclass
class _Version:
    """A function as some pass left it."""

    hash: str
    text: str

    @cached_property
    def references(self) -> list[str]:
        return list(dict.fromkeys(quoted or bare for quoted, bare in _REFERENCE.findall(self.text)))


@dataclass
class _Run:
    """One run of a pass."""

    name: str
    function: str | None  # None for the whole module.
    changed: dict[str, _Version] = field(default_factory=dict)


class PassLog:
    def __init__(self, of_opt: str, of_llc: Sequence[str]) -> None:
        self._runs: list[_Run] = []
        self._latest: dict[str, _Version] = {}
        self._awaiting_text: dict[str, list[_Version]] = {}
        self._loop_lines: set[str] = set()
        self._function: str | None = None  # The one that was named last.
        for text, title in ((of_opt, _IN_OPT), *((each, _IN_LLC) for each in of_llc)):
            parts = _BANNER.split(text)
            for kind, words, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
                if found := title.fullmatch(words):
                    self._read(kind, found.groupdict(), _NOISE.sub("", body))

    def fields(self, entry: str, optimised_ir: str, emit: Collection[str]) -> dict[str, Any]:
        """Returns a Measurement's `trace`, `passes` and `opcodes` for one function."""
        recorder = TraceRecorder(emit)
        latest: dict[str, _Version] = {}
        reached = {entry: _Version("", "")}

        def text() -> str:
            return "\n".join(each.text for each in reached.values())

        for run in self._runs:
            latest |= run.changed
            if entry in latest and not reached.keys().isdisjoint(run.changed):
                reached = _reached_from(entry, latest)
                recorder.ran(run.name, text_hash("".join(each.hash for each in reached.values())), text)
            elif run.function is None or run.function in reached:
                recorder.tried([run.name])
        return recorder.fields("if" if name == "br i1" else name for name in _OPCODE.findall(optimised_ir))

    def _read(self, kind: str, title: dict[str, str | None], body: str) -> None:
        name, unit, outcome = title["name"] or title.get("title") or FRONT_END, title["unit"], title["outcome"]
        if outcome == "ignored" or _INNER_MANAGERS.search(name):
            return
        functions = dict(_functions(body))
        if named := _FUNCTION_OF_UNIT.fullmatch(unit or ""):
            self._function = named[1]
        elif len(functions) == 1:
            (self._function,) = functions
        for function in functions.keys() & self._awaiting_text.keys():
            for version in self._awaiting_text.pop(function):
                version.text = functions[function]
            self._loop_lines.clear()
        if kind == "Dump Before":
            return

        run = _Run(name, None if unit == "[module]" or len(functions) > 1 else self._function)
        self._runs.append(run)
        for function, text in functions.items():
            if function not in self._latest or text != self._latest[function].text:
                run.changed[function] = _Version(text_hash(text), text)
        is_loop = outcome == "invalidated" or (not functions and "; Loop:" in body)
        if is_loop and self._function in self._latest:
            self._read_loop(run, self._function, body, is_sure=bool(unit or outcome))
        self._latest |= run.changed

    def _read_loop(self, run: _Run, function: str, body: str, *, is_sure: bool) -> None:
        """Records a loop pass. llc prints its loop whether or not it changed, so there we look for new lines."""
        before = self._latest[function]
        lines = {line for line in body.splitlines() if line.startswith("  ")}
        if is_sure or lines - self._loop_lines - set(before.text.splitlines()):
            run.changed[function] = _Version(text_hash(before.hash + run.name + body), before.text)
            self._awaiting_text.setdefault(function, []).append(run.changed[function])
            self._loop_lines |= lines


def _functions(body: str) -> Iterator[tuple[str, str]]:
    yield from ((found[1], found[2]) for found in _MACHINE_FUNCTION.finditer(body))
    yield from ((found[1] or found[2], found[0]) for found in DEFINITION.finditer(body))


def _reached_from(entry: str, functions: dict[str, _Version]) -> dict[str, _Version]:
    names = [entry]
    for name in names:
        names += [callee for callee in functions[name].references if callee in functions and callee not in names]
    return {name: functions[name] for name in names}
