"""Compiles shaders once, with no project and no database."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..corpus import read_corpus
from ..corpus.specialisation import ids_in, parse_sets, with_values
from ..support.errors import InputError
from ..support.text import read_text
from ..toolchains import Measurement, Settings, check_options, default_cache_dir, open_toolchain
from ..toolchains.interface import usable_cores

__all__ = ["CompileRequest", "Measurement", "compiling", "jobs_or_cores"]


@dataclass(frozen=True)
class CompileRequest:
    paths: Sequence[Path]
    toolchain: str
    options: Mapping[str, object] = field(default_factory=dict)
    targets: Sequence[str] = ()
    knobs: Mapping[str, object] = field(default_factory=dict)
    pipeline: Path | None = None
    verify: bool = False
    emit: Collection[str] = ()
    jobs: int | None = None
    cache: bool = True
    time_limit: float | None = None
    spec: Sequence[str] = ()  # Each as `ID=VALUE`.


class Compilation(NamedTuple):
    shaders: int
    measured: Iterator[list[Measurement]]  # Each shader's programs, as they come.
    notes: list[str]  # What was left out. It is complete once all the programs have come.


@contextmanager
def compiling(request: CompileRequest) -> Iterator[Compilation]:
    """Starts to compile. Mistakes are raised before any work."""
    sets = parse_sets(request.spec)
    settings = Settings(
        cache_dir=default_cache_dir() if request.cache else None,
        jobs=jobs_or_cores(request.jobs),
        time_limit=request.time_limit or Settings().time_limit,
        options=check_options(request.toolchain, request.options),
    )
    with open_toolchain(request.toolchain, settings) as compiler:
        description = compiler.describe()
        description.check_targets(targets := request.targets or description.targets[:1])
        if "annotations" in request.emit and "annotations" not in description.emits:
            raise InputError(f"the {request.toolchain} toolchain cannot annotate its assembly")
        file = (read_text(request.pipeline), str(request.pipeline)) if request.pipeline else ()
        configuration = compiler.configure(request.knobs, *file)
        shaders, notes = read_corpus(request.paths, own=compiler.own_formats())
        if not shaders:
            paths = ", ".join(map(str, request.paths))
            raise InputError(
                ". ".join([f"no shaders in {paths}: looked for GLSL, .spv, .foz, .ll and .ir files", *notes])
            )
        specialised = (with_values(shader, sets) for shader in shaders)
        measured = compiler.measure(specialised, [configuration], targets, verify=request.verify, emit=request.emit)
        yield Compilation(len(shaders), _noting_unused(measured, set(chain(*sets)), notes), notes)


def _noting_unused(
    measured: Iterator[list[Measurement]], ids: set[int], notes: list[str]
) -> Iterator[list[Measurement]]:
    """Passes the programs on, and then notes each constant that none of their variants names."""
    for programs in measured:
        ids -= {id for program in programs for id in ids_in(program.variant)}
        yield programs
    notes += [f"--spec {id} set nothing: no shader takes a value for that ID." for id in sorted(ids)]


def jobs_or_cores(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    return jobs or usable_cores()
