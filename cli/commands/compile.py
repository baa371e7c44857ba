"""`shaderdelta compile`: measures shaders once, with no project and no database."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...support.errors import InputError
from ..exits import FOUND_FAULT, PIPE_CLOSED, sigterm_as_ctrl_c
from ..options import Number, jobs_option, knobs_option, targets_option, toolchain_options
from ..output import show_all, tell

if TYPE_CHECKING:
    from ...service.compiling import Measurement

_JSON_FIELDS = ["shader", "entry", "stage", "variant", "target", "status", "metrics", "code_hash", "verified", "error"]


@click.command("compile")
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...", help="Shaders, or folders of them.")
@click.option("--toolchain", default="builtin", show_default=True, metavar="NAME", help="The kind of compiler.")
@toolchain_options
@targets_option("A GPU to compile for; may repeat. For builtin: vega, the default, gen9 or rdna2.")
@click.option("--pipeline", type=Path, metavar="FILE", help="A pipeline file to use in place of the default passes.")
@knobs_option
@click.option(
    "--spec",
    multiple=True,
    metavar="ID=VALUE",
    help="Set a specialisation constant; may repeat. With several values, as in 0=64,256, each is a program.",
)
@click.option(
    "--emit",
    type=click.Choice(["stats", "ir", "asm"], case_sensitive=False),
    default="stats",
    help="Print the metrics, which is the default, the optimised IR or the assembly.",
)
@click.option("--annotate", is_flag=True, help="Print the assembly with each block's cycles and each stall.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each program and line.")
@click.option("--verify", is_flag=True, help="Check that compiling changed no result.")
@jobs_option
@click.option("--no-cache", is_flag=True, help="Neither read nor write cached results.")
@click.option("--timeout", type=Number(0.001, 86_400), metavar="SECONDS", help="The time limit for one shader.")
def compile_shaders(
    paths: Sequence[Path],
    toolchain: str,
    options: dict[str, str],
    targets: list[str],
    pipeline: Path | None,
    knobs: dict[str, str],
    spec: Sequence[str],
    emit: str,
    annotate: bool,
    as_json: bool,
    verify: bool,
    jobs: int | None,
    no_cache: bool,
    timeout: float | None,
) -> None:
    """Compile shaders and print their metrics as shader-db log lines.

    It reads no project's settings. The exit status is 1 if any shader did not compile.
    """
    from ...service.compiling import CompileRequest, compiling
    from ..compile_summary import CompileSummary

    if annotate and emit == "ir":
        raise InputError("--annotate is for assembly, and not for --emit ir")
    emit = "asm" if annotate else emit
    texts = [] if emit == "stats" else [emit, *["annotations"] * annotate]
    request = CompileRequest(
        paths, toolchain, options, targets, knobs, pipeline, verify, texts, jobs, not no_cache, timeout, spec
    )
    summary = CompileSummary()
    with sigterm_as_ctrl_c(), compiling(request) as (shaders, measured, notes):
        for measurements in measured:
            summary.add(measurements)
            if not show_all(_outputs(measurements, emit, as_json, alone=shaders == 1)):
                sys.exit(PIPE_CLOSED)
    tell(*summary.lines(notes))
    if summary.causes:
        sys.exit(FOUND_FAULT)


def _outputs(measurements: Sequence["Measurement"], emit: str, as_json: bool, alone: bool) -> Iterator[str]:
    from ...reports.log_line import format_log_line

    if as_json:
        fields = _JSON_FIELDS if emit == "stats" else [*_JSON_FIELDS, emit]
        yield from (json.dumps(_as_object(measurement, fields)) for measurement in measurements)
    elif emit == "stats":
        yield from (format_log_line(_as_object(measurement, _JSON_FIELDS)) for measurement in measurements)
    elif emit == "asm":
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
    said_by_some = ["scheduler"] if measurement.scheduler else []
    return {field: getattr(measurement, field) for field in (*fields, *said_by_some)}
