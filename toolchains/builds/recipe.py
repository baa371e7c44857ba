"""The `[build]` table of shaderdelta.toml, and one build as any host can carry it out."""

import hashlib
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...compiler.cache import cache_key
from ..options import Line, Lines
from ..scripts.constants import SourceConstant
from ..scripts.knobs import KnobName, KnobValue, Script, Scripts
from .needs import Needs

_LIBRARIES = (".so", ".dylib")
# What these commands do to an object shows in its command line, which the build tool compares.
_TRACKED_STEP = re.compile(
    r"\s*(?:meson|cmake(?! +-[EP])|ninja|test|cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?!\S)(?!.*(?:\s\w+=|\{project\}))"
)


class Recipe(Scripts):
    command: Script = Field(description="Builds the compiler. It runs in `{source}`.")
    remote: Line | None = Field(
        None, description="A git address, for workers that do not see `repo`. Commits must be pushed there."
    )
    paths: Lines = Field(
        default_factory=lambda: ["."],
        description="All that the build reads. Commits that agree in these paths share one build.",
    )
    needs: Needs = Field(
        default_factory=dict, description="For each package that the build needs, a command that fails without it."
    )
    time_limit: Annotated[float, Field(gt=0, le=7 * 86_400)] = Field(6 * 3600, description="Seconds for one build.")
    folders: Annotated[int, Field(ge=1, le=64)] = Field(
        1, description="Builds of commits kept on each host, and as many of patches. With more, they run side by side."
    )
    keep: Annotated[float, Field(ge=0, le=1e6)] = Field(
        8, description="GiB of earlier builds to keep beside each folder, so that going back to one builds nothing."
    )
    follows_knobs: bool = Field(
        False, description="Whether each knob reaches Meson or CMake as an option, a flag or an edited source."
    )
    constants: dict[KnobName, SourceConstant] = Field(
        default_factory=dict, description="Knobs that name a constant in a source file, by name."
    )

    @model_validator(mode="after")
    def _check_constants(self) -> Self:
        for name in sorted(self.constants.keys() & self.knobs.keys()):
            raise ValueError(f"{name} is under both `knobs` and `constants`.")
        return self

    @model_validator(mode="after")
    def _check_remote(self) -> Self:
        if holds_password(self.remote or ""):
            raise ValueError(
                "'remote' must not hold a password, since jobs store it. Use a credential helper of git's."
            )
        return self

    def commands(self) -> dict[str, tuple[str, Collection[str]]]:
        return {"command": (self.command, ())}

    def untracked_identity(self) -> list[object]:
        """Returns the part of `identity` that may change an object without Meson or CMake noticing."""
        lines = (line.strip() for line in re.sub(r"(?m)^\s*#.*", "", self.command).replace("\\\n", "").splitlines())
        steps = (step for line in lines for step in re.split(r"&&|\|\||[;|]", line) if step)
        command = "\n".join(step for step in steps if not _TRACKED_STEP.match(step))
        environment = dict(sorted(self.environment.items()))
        knobs = {name: knob for name, knob in self.knobs.items() if knob.variable and not self.follows_knobs}
        return self.model_copy(update={"command": command, "environment": environment, "knobs": knobs}).identity()


@dataclass(frozen=True)
class Build:
    """Describes one build as plain JSON, for a job. Its commands never come from the commit or the patch."""

    recipe: dict[str, Any]
    remotes: list[str]  # Where to fetch the commit: from the first that has it.
    prefix: str  # The folder of the repository that the project tracks.
    commit: str
    patch: str | None  # Names a diff to apply to the commit.
    content: str  # Hashes the files under the recipe's `paths`. Commits that agree there share one build.
    knobs: Mapping[str, KnobValue]
    # A build that the user already has, with its checkout. Nothing is then fetched, built or written.
    existing: Mapping[str, str] | None = None
    submodules: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # The `commit` and `remotes`, by path.
    # Hashes the installed compilers and programs that it uses, on the host that planned it. A worker's may differ.
    host_tools: str | None = None
    constants: Mapping[str, KnobValue] = field(default_factory=dict)  # Those that were set. `patch` has their edits.
    edits: list[str] = field(default_factory=list)  # Describes those edits.
    base_content: str | None = None  # The `content` without the patch, if there is one.

    def identity(self) -> str:
        """Returns a hash that is equal for builds of the same compiler. It reads this host's copy of the scripts."""
        existing = self.existing and folder_stamp(Path(self.existing["build"]))
        host = [self.host_tools] if self.host_tools else []
        return cache_key(Recipe.read(self.recipe).identity(), self.content, self.knobs, existing, *host)

    def environment(self) -> str:
        """Returns a hash of what decides the compiler besides the commit and the knobs."""
        return self.environment_of(self.recipe, self.host_tools)

    @staticmethod
    def environment_of(recipe: Mapping[str, Any], host_tools: str | None) -> str:
        return cache_key(Recipe.read(recipe).identity(), host_tools)


def holds_password(remote: str) -> bool:
    return bool(re.match(r"\w+://[^/@]*:[^/@]*@", remote))


def folder_stamp(folder: Path, *, programs_only: bool = False) -> str:
    """Hashes the names, sizes and dates of the folder's files, since a build may have gigabytes of content."""
    stamp = hashlib.sha256(os.fsencode(folder))
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__pycache__")
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            with suppress(OSError):
                status = path.stat()
                if not programs_only or status.st_mode & 0o100 or set(path.suffixes).intersection(_LIBRARIES):
                    stamp.update(b"%s %d %d\0" % (os.fsencode(path), status.st_size, status.st_mtime_ns))
    return stamp.hexdigest()
