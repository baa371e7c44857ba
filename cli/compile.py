"""`shaderdelta compile`: measures shaders once, with no project and no database."""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..support.errors import UserError
from ..support.text import read_text
from .knobs import OptionsOption, ToolchainOption, parse_assignments, parse_options

if TYPE_CHECKING:
    from ..toolchains import Measurement

_JSON_FIELDS = ["shader", "entry", "stage", "variant", "target", "status", "metrics", "code_hash", "verified", "error"]
_CAUSES_SHOWN = 20
_SHADERS_SHOWN = 3


class Emit(StrEnum):
    stats = "stats"
    ir = "ir"
    asm = "asm"


def compile_shaders(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", readable=False, help="Shaders, or folders of them.")],
    toolchain: ToolchainOption = "builtin",
    options: OptionsOption = None,
    targets: Annotated[
        list[str] | None,
        typer.Option("--target", metavar="NAME", help="A GPU to compile for; may repeat. For builtin: vega."),
    ] = None,
    pipeline: Annotated[Path | None, typer.Option(metavar="FILE", help="A pipeline file to use.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KNOB=VALUE", help="Set a knob; may repeat.")
    ] = None,
    emit: Annotated[
        Emit, typer.Option(case_sensitive=False, help="Print metrics, the optimised IR or the assembly.")
    ] = Emit.stats,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Print the assembly with each block's cycles and each stall.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each program and line.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Check that optimising changed no result.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Compile N at once. The default is all cores."),
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither read nor write cached results.")] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0.001, max=1e6, metavar="SECONDS", help="The time limit for one shader.")
    ] = None,
) -> None:
    """Compile shaders and print their metrics as shader-db log lines. Needs no project.

    Exits with status 1 if any shader did not compile.
    """
    from ..corpus import find_shaders
    from ..toolchains import Settings, check_options, default_cache_dir, open_toolchain

    defaults = Settings()
    settings = Settings(
        cache_dir=None if no_cache else default_cache_dir(),
        jobs=jobs or defaults.jobs,
        time_limit=timeout or defaults.time_limit,
        options=check_options(toolchain, parse_options(options)),
    )
    knobs = parse_assignments(assignments)
    summary = _Summary()
    with open_toolchain(toolchain, settings) as compiler:
        chosen = list(dict.fromkeys(targets or compiler.describe().targets[:1]))
        compiler.describe().check_targets(chosen)
        configuration = (
            compiler.configure(knobs, read_text(pipeline), str(pipeline)) if pipeline else compiler.configure(knobs)
        )
        shaders = find_shaders(paths, own=compiler.own_formats())
        if not shaders:
            raise UserError(f"no shaders in {', '.join(map(str, paths))}: looked for GLSL, .spv, .ll and .ir files")
        texts = [] if emit is Emit.stats else [emit.value]
        if annotate:
            if "annotations" not in compiler.describe().emits or emit is Emit.ir:
                raise UserError("--annotate is for the assembly of the builtin toolchain")
            emit, texts = Emit.asm, ["asm", "annotations"]
        for measurements in compiler.measure(shaders, [configuration], chosen, verify=verify, emit=texts):
            summary.add(measurements)
            for output in _outputs(measurements, emit, as_json, alone=len(shaders) == 1):
                print(output, flush=True)
    print("\n".join(summary.lines()), file=sys.stderr)
    if summary.causes:
        raise typer.Exit(1)


def _outputs(measurements: Sequence["Measurement"], emit: Emit, as_json: bool, alone: bool) -> Iterator[str]:
    from ..reports.log_line import format_log_line

    if as_json:
        fields = _JSON_FIELDS if emit is Emit.stats else [*_JSON_FIELDS, emit.value]
        yield from (json.dumps(_as_object(measurement, fields)) for measurement in measurements)
    elif emit is Emit.stats:
        yield from (format_log_line(_as_object(measurement, _JSON_FIELDS)) for measurement in measurements)
    elif emit is Emit.asm:
        for measurement in measurements:
            if measurement.asm:
                yield f"; {format_log_line(_as_object(measurement, _JSON_FIELDS))}\n{measurement.asm.rstrip()}\n"
    else:
        # All targets and variants share one IR. That of a lone shader stands bare, ready to be compiled again.
        texts = dict.fromkeys(measurement.ir.rstrip() for measurement in measurements if measurement.ir)
        if texts and not alone:
            yield f"# {' '.join(measurements[0].shader.splitlines())}"
        yield from texts


def _as_object(measurement: "Measurement", fields: list[str]) -> dict[str, Any]:
    return {field: getattr(measurement, field) for field in fields}


class _Summary:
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
                group = (measurement.status, _cause(error))
                self.causes[group].setdefault(measurement.shader, error)
                if reproducer := re.search(r"^To reproduce: .*", measurement.error or "", re.M):
                    self._reproducers.setdefault(group, reproducer[0])

    def lines(self) -> Iterator[str]:
        for warning, shaders in self._warnings.items():
            others = f" and {len(shaders) - 1} more" if len(shaders) > 1 else ""
            yield f"warning: {next(iter(shaders))}{others}: {warning}"
        commonest = sorted(self.causes.items(), key=lambda group: (-len(group[1]), group[0]))
        for (status, cause), errors in commonest[:_CAUSES_SHOWN]:
            yield f"{_count(len(errors), 'shader')} {status}: {cause}"
            for shader, error in list(errors.items())[:_SHADERS_SHOWN]:
                yield f"    {_example(shader, error, cause)}"
            if len(errors) > _SHADERS_SHOWN:
                yield f"    and {len(errors) - _SHADERS_SHOWN} more"
            if (status, cause) in self._reproducers:
                yield f"    {self._reproducers[status, cause]}"
        if len(commonest) > _CAUSES_SHOWN:
            yield f"and {_count(len(commonest) - _CAUSES_SHOWN, 'other cause')}"
        verified = "".join(f", {count} {result}" for result, count in sorted(self._verified.items(), reverse=True))
        programs = _count(self._programs, "program") + verified.replace(",", "; verified:", 1)
        yield f"Compiled {self._compiled} of {_count(self._shaders, 'shader')} ({programs})."


def _cause(error: str) -> str:
    """The error without what differs from shader to shader: its place, and the numbers of values."""
    error = re.sub(r"^(?:.*?:\d+|line \d+)(?::\d+)?: | \(?(?:at|on) (?:line|word|byte) \d+\)?| \(line \d+\)", "", error)
    return re.sub(r"%[\w.]+", "%_", error)


def _example(shader: str, error: str, cause: str) -> str:
    if error == cause:
        return shader
    if error.startswith(f"{shader}:"):
        return error.removesuffix(f": {cause}")
    return f"{shader}: {error.removesuffix(f': {cause}')}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
