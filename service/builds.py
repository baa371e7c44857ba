"""Builds a revision on this host as a worker would, for a person to look into. It stores no run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..support.errors import InputError
from ..support.text import read_text
from ..toolchains import Measurement, Toolchain
from ..toolchains.builds.toolchain import BuiltToolchain
from ..toolchains.scripts.knobs import FOLDERS, FOLDERS_FOR_REPRODUCING
from ..toolchains.scripts.placeholders import assignments
from ..tracker.git import Revision
from ..tracker.queue.compilers import open_compiler
from ..tracker.queue.planning import Broken, Plan, Request, plan
from ..tracker.runs import folders_of, short_sha
from ..tracker.shaders import corpus_folder, project_shaders
from .projects import Project
from .sides import parse_side

_MAX_TRIES = 5


@dataclass(frozen=True)
class Trial:
    version: str
    shader: str
    measurements: list[Measurement]
    log: Path | None  # The build's, where the project has one.


def build(project: Project, side: str) -> tuple[list[str], Path | None]:
    """Builds a side, and returns the shell variables that a failed shader's command needs, and the build's log."""
    variables = {"PROJECT": project.folder, "CORPUS": corpus_folder(project), "OUTPUT": "/dev/stdout"}
    with _opened(project, side) as (_, toolchain):
        if isinstance(toolchain, BuiltToolchain):
            variables |= {FOLDERS[name]: path for name, path in toolchain.folders().items()}
        return list(assignments(variables)), _log_of(toolchain)


def build_log(project: Project, side: str) -> str:
    with _opened(project, side) as (_, toolchain):
        if (log := _log_of(toolchain)) is None:
            raise InputError(f"this host has no log of building {side}")
        return read_text(log, limit=None)


def compile_one(project: Project) -> Trial:
    """Builds HEAD and compiles one shader with it. A failed build or a missing program is a UserError."""
    shaders = sorted(project_shaders(project), key=lambda shader: (bool(shader.rejection), len(shader.data)))
    with _opened(project, "HEAD") as (planned, toolchain):
        # The smallest shader may be broken, or of a kind that this compiler rightly leaves alone.
        for shader in shaders[:_MAX_TRIES]:
            (measured,) = toolchain.measure([shader], [planned.configuration], project.settings.targets[:1])
            if any(program.status == "ok" for program in measured):
                break
        measured = [
            replace(each, error=each.error and each.error.replace(FOLDERS_FOR_REPRODUCING, folders_of("HEAD")))
            for each in measured
        ]
        return Trial(toolchain.version(planned.configuration), shader.name, measured, _log_of(toolchain))


def _log_of(toolchain: Toolchain) -> Path | None:
    return toolchain.log if isinstance(toolchain, BuiltToolchain) else None


@contextmanager
def _opened(project: Project, side: str) -> Iterator[tuple[Plan, Toolchain]]:
    if not isinstance(request := parse_side(project, side), Request):
        request = Request(Revision(request.commit.sha, request.worktree, request.patch), request.knobs)
    (planned,) = plan(project, [request])
    if isinstance(planned, Broken):
        raise InputError(f"{short_sha(request.revision.sha)} cannot be measured: {planned.error}")
    with open_compiler(project.database, planned.compiler, cached=False) as toolchain:
        yield planned, toolchain
