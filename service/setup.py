"""Starts a project in the current folder, and lists a compiler's knobs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..corpus import bundled_corpus, find_shaders
from ..support.errors import InputError, UserError
from ..toolchains import DEFAULT_TOOLCHAIN, Knob, Settings, check_options, open_toolchain, toolchain_class
from ..toolchains.builds.toolchain import declared_knobs
from ..tracker.git import Repository
from ..tracker.settings import FILE_NAME, find_settings, parse_settings, read_settings
from .templates import head_text, template_text, toolchain_text

_USUAL_CORPUS = Path("shaders")


@dataclass(frozen=True)
class NewProject:
    toolchain: str
    targets: Sequence[str]
    corpus: Sequence[Path]  # Empty for the bundled shaders.
    shaders: int
    repo: Path
    uses_pipeline: bool
    new_pipeline: Path | None


def init_project(
    repo: Path,
    template: str | None,
    toolchain: str | None,
    options: dict[str, str],
    build: str | None,
    corpus: Sequence[Path],
    targets: list[str],
) -> NewProject:
    """Writes shaderdelta.toml, and a pipeline.toml if the toolchain has such files."""
    if os.path.lexists(FILE_NAME):
        raise InputError(f"there is a {FILE_NAME} here already. Edit it, or delete it to start again.")
    if template and (options or build):
        raise InputError(f"a template brings its own commands and options. Change them in {FILE_NAME} afterwards.")
    repo_path = Path(os.path.expanduser(repo))  # noqa: PTH111  Path.expanduser raises for an unknown user.
    try:
        repository = Repository(repo_path.resolve())
    except UserError as error:
        raise InputError(f"{error}. Run `git init` first, or name a repository with --repo.") from error

    folders = list(corpus) or ([_USUAL_CORPUS] if _USUAL_CORPUS.is_dir() else [])
    if toolchain and _needs_options(toolchain) and not (options or build):
        template = template or toolchain
    if template:
        body, default_pipeline = template_text(template, targets, folders, repository), None
    else:
        body, default_pipeline = _toolchain_text(toolchain or DEFAULT_TOOLCHAIN, options, build, targets)
    text = head_text(repository.path.name or "project", str(repo), [str(path) for path in folders]) + body
    settings = parse_settings(text, Path(FILE_NAME).absolute())
    if toolchain not in (None, settings.toolchain):
        raise InputError(f"the template {template} uses the toolchain {settings.toolchain}, not {toolchain}")

    with open_toolchain(settings.toolchain, Settings(options=settings.options)) as compiler:
        count = len(find_shaders(folders or [bundled_corpus()], own=compiler.own_formats()))
    _create(Path(FILE_NAME), text)
    pipeline = repo_path / "pipeline.toml"
    is_new = default_pipeline is not None and repository.has_checkout() and not os.path.lexists(pipeline)
    if is_new:
        _create(pipeline, default_pipeline or "")
    uses = default_pipeline is not None
    return NewProject(
        settings.toolchain, settings.targets, folders, count, repo_path, uses, pipeline if is_new else None
    )


def list_knobs(toolchain: str | None, options: Mapping[str, str]) -> list[Knob]:
    """Lists a toolchain's knobs. Without options, it uses those of the project in the current folder."""
    name, table = toolchain or DEFAULT_TOOLCHAIN, None
    if not options and (file := find_settings(Path.cwd())):
        project = read_settings(file)
        if toolchain in (None, project.toolchain):
            name, table = project.toolchain, project.options
            if project.build:
                return declared_knobs(project.build, name, table)
    with open_toolchain(name, Settings(options=table or check_options(name, options))) as compiler:
        return list(compiler.describe().knobs)


def _needs_options(toolchain: str) -> bool:
    """Returns whether a toolchain cannot start without options, which its template then supplies."""
    toolchain_class(toolchain)
    try:
        check_options(toolchain, {})
    except InputError:
        return True
    return False


def _toolchain_text(
    name: str, options: dict[str, str], build: str | None, targets: list[str]
) -> tuple[str, str | None]:
    """Returns the rest of the project's file, and the default pipeline where the toolchain has one."""
    if build:  # There is no compiler to ask yet.
        tables = {"build": {"command": build}, name: options}
        return toolchain_text(name, targets or [toolchain_class(name).default_target], [], False, tables), None
    with open_toolchain(name, Settings(options=check_options(name, options))) as compiler:
        description = compiler.describe()
    targets = targets or list(description.targets[:1])
    description.check_targets(targets)
    text = toolchain_text(name, targets, description.targets, bool(description.pipeline), {name: options})
    return text, description.pipeline


def _create(path: Path, text: str) -> None:
    try:
        path.write_bytes(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(f"{path} cannot name a folder whose path is not UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
