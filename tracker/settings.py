"""Finds and reads shaderdelta.toml."""

import posixpath
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..support.errors import UserError, unknown_name
from ..support.text import read_text

FILE_NAME = "shaderdelta.toml"

_PLAINER_CAUSES = {"string_pattern_mismatch": "must be one line of text", "too_short": "must not be empty"}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _inside_repository(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith(("/", "../")) or path == "..":
        raise ValueError("must be a path inside the repository, relative to `repo`")
    return path


Line = Annotated[str, Field(pattern=r"^[^\x00\n]+$")]
Lines = Annotated[list[Line], BeforeValidator(_as_list), Field(min_length=1)]
RepositoryPath = Annotated[Line, AfterValidator(_inside_repository)]


class Settings(BaseModel):
    """The keys of shaderdelta.toml. docs/projects.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    name: Line
    repo: Line = "."
    toolchain: Line = "builtin"
    targets: Lines = ["vega"]
    corpus: Lines | None = None
    pipeline: RepositoryPath = "pipeline.toml"
    compiler: RepositoryPath | None = None
    verify: bool = False
    time_limit: Annotated[float, Field(gt=0, le=86_400)] = 120
    metrics: dict[str, Any] = {}

    @property
    def tracked_paths(self) -> list[str]:
        """What is read from the repository at each commit."""
        return [self.pipeline, self.compiler] if self.compiler else [self.pipeline]


def find_settings(start: Path) -> Path | None:
    """The project file in this folder or the nearest one above it."""
    return next((path for folder in (start, *start.parents) if (path := folder / FILE_NAME).is_file()), None)


def read_settings(path: Path) -> Settings:
    try:
        keys = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: {error}") from error
    except RecursionError as error:
        raise UserError(f"{path}: values are nested too deeply") from error
    for key in keys:
        if key not in Settings.model_fields:
            raise UserError(f"{path}: {unknown_name('key', key, Settings.model_fields)}")
    try:
        return Settings.model_validate({"name": path.parent.name or "project", **keys})
    except ValidationError as error:
        first = error.errors()[0]
        wanted = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        cause = _PLAINER_CAUSES.get(first["type"], f"{wanted}, not {first['input']!r}")
        raise UserError(f"{path}: '{first['loc'][0]}' {cause}") from error
