"""`shaderdelta init`: starts a project in the current folder."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from ..support.errors import InputError, UserError
from .options import targets_option, toolchain_options
from .output import show, tell

_USUAL_CORPUS = Path("shaders")

_STEPS_WITH_A_PIPELINE = """
Next:
  {commit}
  shaderdelta run                       measure that commit
  shaderdelta compare HEAD WORKTREE     after editing pipeline.toml, see what the edit does
  shaderdelta serve                     open the history in a browser"""

_STEPS_WITH_COMMANDS = """
Next, read the commands in shaderdelta.toml, and then:
  shaderdelta doctor                    try them on one shader
  shaderdelta compare HEAD WORKTREE     after editing the compiler, see what the edit does
  shaderdelta run HEAD~10..HEAD         measure some history
  shaderdelta serve                     open it in a browser"""


@click.command()
@click.option("--repo", type=Path, default=".", metavar="PATH", help="The git repository. The default is this one.")
@click.option(
    "--template", metavar="NAME", help="Build and measure each commit of a compiler: mesa, radv, llvm or command."
)
@click.option("--toolchain", metavar="NAME", help="The kind of compiler. The default is builtin.")
@toolchain_options
@click.option("--build", metavar="COMMAND", help="A shell command that builds the repository's compiler.")
@click.option(
    "--corpus",
    multiple=True,
    type=Path,
    metavar="PATH",
    help="A folder of shaders; may repeat. The default is ./shaders, or else the bundled ones.",
)
@targets_option("A GPU to measure for; may repeat. The default is the toolchain's first.")
def init(
    repo: Path,
    template: str | None,
    toolchain: str | None,
    options: dict[str, str],
    build: str | None,
    corpus: Sequence[Path],
    targets: list[str],
) -> None:
    """Start a project here.

    This writes shaderdelta.toml, and a pipeline.toml if the toolchain has such files.
    """
    from ..corpus import bundled_corpus, find_shaders
    from ..reports.wording import count_of
    from ..toolchains import Settings, open_toolchain
    from ..tracker.git import Repository
    from ..tracker.settings import FILE_NAME, parse_settings
    from ..tracker.templates import head_text, template_text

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
    if toolchain == "command" and not (options or build):
        template = template or "command"
    if template:
        body, default_pipeline = template_text(template, targets, folders), None
    else:
        body, default_pipeline = _toolchain_text(toolchain or "builtin", options, build, targets)
    text = head_text(repository.path.name or "project", str(repo), [str(path) for path in folders]) + body
    settings = parse_settings(text, Path(FILE_NAME).absolute())
    if toolchain not in (None, settings.toolchain):
        raise InputError(f"the template {template} uses the toolchain {settings.toolchain}, not {toolchain}")

    with open_toolchain(settings.toolchain, Settings(options=settings.options)) as compiler:
        count = len(find_shaders(folders or [bundled_corpus()], own=compiler.own_formats()))
    _create(Path(FILE_NAME), text)
    where = f"in {', '.join(map(str, folders))}" if folders else "bundled with shaderdelta; set `corpus` for your own"
    shaders = count_of(count, "shader")
    show(f"Wrote {FILE_NAME}: {settings.toolchain} for {', '.join(settings.targets)}, on the {shaders} {where}.")
    if not count:
        tell(f"warning: there is nothing to measure yet. Add shaders, or change `corpus` in {FILE_NAME}.")
    if default_pipeline is None:
        show(_STEPS_WITH_COMMANDS)
        return

    pipeline = repo_path / "pipeline.toml"
    if repository.has_checkout() and not os.path.lexists(pipeline):
        _create(pipeline, default_pipeline)
        show(f"Wrote {pipeline}: the default passes. `shaderdelta knobs` lists what it can set.")
    git = "git" if repo == Path() else f"git -C {shlex.quote(str(repo_path))}"
    show(_STEPS_WITH_A_PIPELINE.format(commit=f'{git} add pipeline.toml && {git} commit -m "Add the pipeline"'))


def _toolchain_text(
    name: str, options: dict[str, str], build: str | None, targets: list[str]
) -> tuple[str, str | None]:
    """The rest of the project's file, and the default pipeline where the toolchain has one."""
    from ..toolchains import Settings, check_options, open_toolchain, toolchain_class
    from ..tracker.templates import toolchain_text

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
