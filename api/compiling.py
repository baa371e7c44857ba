"""Compiles shaders with no project. `shaderdelta compile` shares the preparation."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..support.errors import InputError
from .arguments import StrPath, names_of
from .results import Measurements

if TYPE_CHECKING:
    from ..corpus import Shader
    from ..toolchains import Configuration, Settings, Toolchain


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
) -> Measurements:
    """Compiles files and folders, as `shaderdelta compile` does. A bad shader gets a status, and raises nothing."""
    from ..reports import measurements
    from ..reports.metrics import builtin_metrics
    from ..toolchains import open_toolchain

    names = names_of(paths)
    with open_toolchain(toolchain, settings_for(toolchain, options or {}, jobs, cache)) as compiler:
        file = None if pipeline is None else Path(pipeline)
        work = prepare(compiler, list(map(Path, names)), names_of(targets), knobs or {}, file)
        rows = [vars(program) for shader in compiler.measure(*work, verify=verify) for program in shader]
    assignments = [f"{knob}={value}" for knob, value in (knobs or {}).items()]
    side = measurements.Measurements.from_rows(rows, " ".join([*names, *assignments]))
    return Measurements(side, builtin_metrics())


def settings_for(
    toolchain: str, options: Mapping[str, object], jobs: int | None, cache: bool, time_limit: float | None = None
) -> "Settings":
    from ..toolchains import Settings, check_options, default_cache_dir

    return Settings(
        cache_dir=default_cache_dir() if cache else None,
        jobs=jobs_or_cores(jobs),
        time_limit=time_limit or Settings().time_limit,
        options=check_options(toolchain, options),
    )


def jobs_or_cores(jobs: int | None) -> int:
    from ..toolchains.interface import usable_cores

    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    return jobs or usable_cores()


def prepare(
    compiler: "Toolchain",
    paths: Sequence[Path],
    targets: Sequence[str],
    knobs: Mapping[str, object],
    pipeline: Path | None,
) -> tuple[list["Shader"], list["Configuration"], Sequence[str]]:
    """The arguments of `compiler.measure`. Every mistake in the request is found here, before any work."""
    from ..corpus import find_shaders
    from ..support.text import read_text

    targets = targets or compiler.describe().targets[:1]
    compiler.describe().check_targets(targets)
    configuration = (
        compiler.configure(knobs, read_text(pipeline), str(pipeline)) if pipeline else compiler.configure(knobs)
    )
    shaders = find_shaders(paths, own=compiler.own_formats())
    if not shaders:
        raise InputError(f"no shaders in {', '.join(map(str, paths))}: looked for GLSL, .spv, .ll and .ir files")
    return shaders, [configuration], targets
