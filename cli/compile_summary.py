"""The last lines of `shaderdelta compile`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..reports.causes import cause_of
from ..reports.wording import count_of
from ..service.compiling import Measurement

_CAUSES_SHOWN = 20
_SHADERS_SHOWN = 3


class CompileSummary:
    """Counts what compiled, and groups what did not by its cause."""

    def __init__(self) -> None:
        self.causes: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        self._warnings: dict[str, dict[str, None]] = defaultdict(dict)
        self._reproducers: dict[tuple[str, str], str] = {}
        self._verified: Counter[str] = Counter()
        self._shaders = self._compiled = self._programs = 0

    def add(self, measurements: Sequence["Measurement"]) -> None:
        self._shaders += 1
        self._compiled += all(measurement.status == "ok" for measurement in measurements)
        for measurement in measurements:
            for warning in measurement.warnings:
                self._warnings[warning][measurement.shader] = None
            if measurement.verified:
                self._verified[measurement.verified] += 1
            if measurement.status == "ok":
                self._programs += 1
            else:
                error = (measurement.error or "no reason given").partition("\n")[0]
                group = (measurement.status, cause_of(error))
                self.causes[group].setdefault(measurement.shader, error)
                if reproducer := re.search(r"^To reproduce: .*", measurement.error or "", re.M):
                    self._reproducers.setdefault(group, reproducer[0])

    def lines(self, notes: Sequence[str]) -> Iterator[str]:
        for warning, shaders in self._warnings.items():
            others = f" and {len(shaders) - 1} more" if len(shaders) > 1 else ""
            yield f"warning: {next(iter(shaders))}{others}: {warning}"
        commonest = sorted(self.causes.items(), key=lambda group: (-len(group[1]), group[0]))
        for (status, cause), errors in commonest[:_CAUSES_SHOWN]:
            yield f"{count_of(len(errors), 'shader')} {status}: {cause}"
            for shader, error in list(errors.items())[:_SHADERS_SHOWN]:
                yield f"    {_example(shader, error, cause)}"
            if len(errors) > _SHADERS_SHOWN:
                yield f"    and {len(errors) - _SHADERS_SHOWN} more"
            if (status, cause) in self._reproducers:
                yield f"    {self._reproducers[status, cause]}"
        if len(commonest) > _CAUSES_SHOWN:
            yield f"and {count_of(len(commonest) - _CAUSES_SHOWN, 'other cause')}"
        yield from (f"note: {note}" for note in notes)
        verified = "".join(f", {count} {result}" for result, count in sorted(self._verified.items(), reverse=True))
        programs = count_of(self._programs, "program") + verified.replace(",", "; verified:", 1)
        yield f"Compiled {self._compiled} of {count_of(self._shaders, 'shader')} ({programs})."


def _example(shader: str, error: str, cause: str) -> str:
    if error == cause:
        return shader
    if error.startswith(f"{shader}:"):
        return error.removesuffix(f": {cause}")
    return f"{shader}: {error.removesuffix(f': {cause}')}"
