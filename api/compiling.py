"""Compiles shaders with no project."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .arguments import StrPath, names_of
from .results import Measurements


def compile_shaders(
    paths: StrPath | Iterable[StrPath],
    *,
    targets: str | Iterable[str] = (),
    knobs: Mapping[str, bool | int | str] | None = None,
    pipeline: StrPath | None = None,
    toolchain: str = "builtin",
    options: Mapping[str, object] | None = None,
    verify: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    spec: Mapping[int, bool | int | float | Sequence[bool | int | float]] | None = None,
) -> Measurements:
    """Compiles files and folders, as `shaderdelta compile` does. A bad shader gets a status, and raises nothing.

    `spec` sets specialisation constants by their IDs. With several values for one, each is a program.
    """
    from ..reports import measurements
    from ..reports.metrics import builtin_metrics
    from ..service.compiling import CompileRequest, compiling

    names, knobs = names_of(paths), knobs or {}
    file = None if pipeline is None else Path(pipeline)
    constants = [
        f"{id}={value}"
        for id, given in (spec or {}).items()
        for value in (given if isinstance(given, Sequence) else [given])
    ]
    request = CompileRequest(
        list(map(Path, names)),
        toolchain,
        options or {},
        names_of(targets),
        knobs,
        file,
        verify,
        (),
        jobs,
        cache,
        spec=constants,
    )
    with compiling(request) as (_, measured, _):
        rows = [vars(program) for shader in measured for program in shader]
    assignments = [f"{knob}={value}" for knob, value in knobs.items()]
    side = measurements.Measurements.from_rows(rows, " ".join([*names, *assignments]))
    return Measurements(side, builtin_metrics())
