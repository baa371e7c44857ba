"""Builds a revision on this host and compiles one shader with it, to show that a project is set up. Stores no run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...support.errors import InputError
from ...toolchains import Measurement, Toolchain
from ...toolchains.builds.toolchain import BuiltToolchain
from ..project import Tracker
from ..runs import short_sha
from ..shaders import project_shaders
from .compilers import open_compiler
from .planning import Broken, Plan, Request, plan

_MOST_TRIES = 5


@dataclass(frozen=True)
class Trial:
    version: str
    shader: str
    measurements: list[Measurement]
    log: Path | None  # The build's, where the project has one.


def compile_one(tracker: Tracker, revision: str = "HEAD") -> Trial:
    """A failed build or a missing program is a UserError. A shader that does not compile is in the measurements."""
    shaders = sorted(project_shaders(tracker), key=lambda shader: (bool(shader.rejection), len(shader.data)))
    with opened_for(tracker, Request(tracker.repository.resolve(revision))) as (planned, toolchain):
        # The smallest shader may be broken, or of a kind that this compiler rightly leaves alone.
        for shader in shaders[:_MOST_TRIES]:
            (measured,) = toolchain.measure([shader], [planned.configuration], tracker.settings.targets[:1])
            if any(program.status == "ok" for program in measured):
                break
        log = toolchain.log if isinstance(toolchain, BuiltToolchain) else None
        return Trial(toolchain.version(planned.configuration), shader.name, measured, log)


@contextmanager
def opened_for(tracker: Tracker, request: Request) -> Iterator[tuple[Plan, Toolchain]]:
    (planned,) = plan(tracker, [request])
    if isinstance(planned, Broken):
        raise InputError(f"{short_sha(request.revision.sha)} cannot be measured: {planned.error}")
    with open_compiler(tracker.database, planned.compiler, cached=False) as toolchain:
        yield planned, toolchain
