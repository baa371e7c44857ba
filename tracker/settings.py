"""Finds and reads shaderdelta.toml."""

import posixpath
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..reports.rules import parse_rule
from ..support.errors import InputError, UserError, unknown_name
from ..support.text import read_text
from ..support.toml import parse_toml
from ..toolchains import DEFAULT_TOOLCHAIN, check_options, toolchain_class, toolchain_names
from ..toolchains.builds.recipe import Recipe
from ..toolchains.options import Line, Lines, as_list, first_mistake
from .forges.settings import ForgeSettings

FILE_NAME = "shaderdelta.toml"
DEFAULT_RULES = ["lost", "miscompiled", "spilling", "instructions>0.5%", "cycles>0.5%"]


def _as_globs(value: Any) -> Any:
    return ["*"] * value if isinstance(value, bool) else as_list(value)


def _as_sets(table: Any) -> Any:
    """Reads `[spec]`, whose keys are text in TOML and whose lone sets need no list."""
    example = 'as in "*.comp" = { 0 = 256, 1 = true }'
    if not isinstance(table, dict):
        raise ValueError(f"must be a table, {example}")
    lists = {glob: sets if isinstance(sets, list) else [sets] for glob, sets in table.items()}
    for glob, sets in lists.items():
        for values in sets:
            if not isinstance(values, dict) or not all(
                str(id).isdecimal() and isinstance(value, int | float) for id, value in values.items()
            ):
                raise ValueError(f"must give numbers, true or false to the constants' IDs for '{glob}', {example}")
    return {glob: [{int(id): value for id, value in each.items()} for each in sets] for glob, sets in lists.items()}


def _inside_repository(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith(("/", "../")) or path == "..":
        raise ValueError("must be a path inside the repository, relative to `repo`")
    return path


RepositoryPath = Annotated[Line, AfterValidator(_inside_repository)]


class Settings(BaseModel):
    """The keys of shaderdelta.toml. The reference is generated from their descriptions."""

    # The extra keys are the toolchains' own tables.
    model_config = ConfigDict(extra="allow", frozen=True, strict=True)

    name: Line = Field(
        "project",
        description="Identifies the project in the database, so a new name starts a new history. "
        "By default it is the name that the folder had when the project was first opened.",
    )
    repo: Line = Field(".", description="The repository, or a folder in it. A bare one works, without `WORKTREE`.")
    toolchain: Line = Field(DEFAULT_TOOLCHAIN, description="What turns shaders into measurements.")
    targets: Lines = Field(
        ["vega"],
        description="The GPUs to compile for, where a command has no `--target`. Each toolchain has its own default.",
    )
    corpus: Lines | None = Field(
        None,
        description="Folders or files, read as they are on disk. Shaders are named from the folder that holds them "
        "all. By default it is the bundled shaders.",
    )
    spec: Annotated[dict[str, list[dict[int, bool | int | float]]], BeforeValidator(_as_sets)] = Field(
        {},
        description="A table of [specialisation constants](../corpus.md#specialisation-constants) by glob, "
        'such as `"*.comp" = { 0 = 256 }`. A list of such sets makes a program of each.',
    )
    pipeline: RepositoryPath = Field(
        "pipeline.toml",
        description="A file under `repo`, read as it was at each commit. "
        "A commit without it gets the default pipeline.",
    )
    compiler: RepositoryPath | None = Field(
        None,
        description="A folder under `repo` with the built-in compiler's source, which then runs as it was at each "
        "commit. By default the installed one runs.",
    )
    verify: bool | Literal["never"] = Field(
        False,
        description="Which programs are run to check that compiling changed no result: with `false`, those whose code "
        'changed; with `true`, all; with `"never"`, none.',
    )
    public: Annotated[list[Line], BeforeValidator(_as_globs)] = Field(
        [],
        description="Globs, or `true`: the shaders whose code and errors "
        "[anybody may see](../security.md#private-shaders), beside the bundled ones.",
    )
    private: bool = Field(False, description="Whether reading the dashboard and the API needs a token too.")
    sandbox: bool = Field(
        True,
        description="Whether other people's patches run in [the sandbox](../security.md#the-sandbox).",
    )
    sandbox_paths: Annotated[list[Line], BeforeValidator(as_list)] = Field(
        [], description="More files and folders that a patch may read there."
    )
    time_limit: float = Field(120, gt=0, le=86_400, description="Seconds for one shader.")
    branches: Lines | None = Field(
        None, description="The branches to follow. By default it is the repository's main branch."
    )
    rules: Annotated[list[Line], BeforeValidator(as_list)] = Field(
        DEFAULT_RULES,
        description="What makes a commit a regression, written as for `--fail-on`. Where a toolchain reports neither "
        "instructions nor cycles, the defaults guard what it does report.",
    )
    metrics: dict[str, Any] = Field(
        {},
        description='A table of further metrics, such as `occupancy = { better = "higher", unit = "waves" }`.',
    )
    build: dict[str, Any] | None = Field(None, description="A table on how to build each commit's compiler.")
    forge: ForgeSettings | None = Field(None, description="A table on where the merge requests are.")

    @property
    def options(self) -> dict[str, Any]:
        """The table that is named after the toolchain, as `check_options` gave it."""
        return dict((self.model_extra or {}).get(self.toolchain, {}))

    @property
    def tracked_paths(self) -> list[str]:
        """What is read from the repository at each commit."""
        if self.build:
            return Recipe.read(self.build).paths
        return [self.pipeline, self.compiler] if self.compiler else [self.pipeline]


def find_settings(start: Path) -> Path | None:
    """Returns the project file in this folder or the nearest one above it."""
    return next((path for folder in (start, *start.parents) if (path := folder / FILE_NAME).is_file()), None)


def read_settings(path: Path) -> Settings:
    return parse_settings(read_text(path), path)


def parse_settings(text: str, path: Path) -> Settings:
    keys = parse_toml(text, path)
    try:
        return _checked(keys, path.parent)
    except UserError as error:
        raise InputError(f"{path}: {error}") from error


def _checked(keys: dict[str, Any], folder: Path) -> Settings:
    tables: dict[str, Any] = {"build": _build_table(keys, folder)} if "build" in keys else {}
    if "forge" in keys:
        tables["forge"] = _forge_table(keys["forge"])
    for key in keys:
        if key not in Settings.model_fields:
            tables[key] = _toolchain_table(key, keys[key], folder)
    if keys.get("verify", False) not in (True, False, "never"):
        raise InputError(f"""'verify' must be true, false or "never", not {keys["verify"]!r}""")
    try:
        settings = Settings.model_validate(keys | tables)
    except ValidationError as error:
        raise InputError(first_mistake(error)) from error
    for rule in settings.rules:
        try:
            parse_rule(rule)
        except UserError as error:
            raise InputError(f"in rules: {error}") from error
    if settings.toolchain not in tables:
        _toolchain_table(settings.toolchain, {}, folder)  # It may have options that it cannot do without.
    if "targets" in keys:
        return settings
    return settings.model_copy(update={"targets": [toolchain_class(settings.toolchain).default_target]})


def _build_table(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    if not isinstance(keys["build"], dict):
        raise InputError("'build' must be a table: write [build], and under it command = \"...\"")
    if not toolchain_class(str(keys.get("toolchain", DEFAULT_TOOLCHAIN))).supports_build:
        raise InputError('[build] needs another toolchain, such as toolchain = "command"')
    try:
        recipe = Recipe.read(keys["build"], folder)
    except UserError as error:
        raise InputError(f"in [build]: {error}") from error
    own = keys.get(str(keys["toolchain"]))
    others = own.get("knobs") if isinstance(own, dict) else None
    if isinstance(others, dict) and (twice := recipe.knobs.keys() & others):
        raise InputError(f"the knob {min(twice)} is declared in both [build] and [{keys['toolchain']}]")
    return recipe.model_dump(mode="json", exclude_unset=True)


def _forge_table(table: Any) -> ForgeSettings:
    if not isinstance(table, dict):
        raise InputError("'forge' must be a table: write [forge], and under it kind, url and project")
    try:
        return ForgeSettings.read(table)
    except UserError as error:
        raise InputError(f"in [forge]: {error}") from error


def _toolchain_table(name: str, table: Any, folder: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise unknown_name("key", name, Settings.model_fields)
    if name not in (names := toolchain_names()):
        tables = [*names, "metrics", "build", "forge"]
        raise unknown_name("table", name, tables) if table else unknown_name("toolchain", name, names)
    try:
        return check_options(name, table, folder)
    except UserError as error:
        raise InputError(f"in [{name}]: {error}") from error
