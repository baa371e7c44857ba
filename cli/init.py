"""`shaderdelta init`: starts a project in the current folder."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..support.errors import UserError
from .knobs import ToolchainOption

_USUAL_CORPUS = Path("shaders")

_NEXT_STEPS = """
Next:
  {commit}
  shaderdelta run                       measure that commit
  shaderdelta compare HEAD WORKTREE     after editing pipeline.toml, see what the edit does
  shaderdelta serve                     open the history in a browser"""


def init(
    repo: Annotated[Path, typer.Option(metavar="PATH", help="The git repository to track.")] = Path(),
    toolchain: ToolchainOption = "builtin",
    corpus: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A folder of shaders; may repeat. Default: ./shaders, or the bundled ones."),
    ] = None,
    targets: Annotated[
        list[str] | None, typer.Option("--target", metavar="NAME", help="A GPU to measure for; may repeat.")
    ] = None,
) -> None:
    """Start a project here. This writes shaderdelta.toml, and a pipeline.toml if the repository has none."""
    from ..corpus import bundled_corpus, find_shaders
    from ..reports.wording import count_of
    from ..toolchains import open_toolchain
    from ..tracker.git import Repository
    from ..tracker.settings import FILE_NAME
    from ..tracker.templates import settings_text

    if os.path.lexists(FILE_NAME):
        raise UserError(f"there is a {FILE_NAME} here already. Edit it, or delete it to start again.")
    repo_path = Path(os.path.expanduser(repo))  # noqa: PTH111  Path.expanduser raises for an unknown user.
    try:
        repository = Repository(repo_path.resolve())
    except UserError as error:
        raise UserError(f"{error}. Run `git init` first, or name a repository with --repo.") from error
    with open_toolchain(toolchain) as compiler:
        description = compiler.describe()
    chosen = list(dict.fromkeys(targets or description.targets[:1]))
    description.check_targets(chosen)

    folders = corpus or ([_USUAL_CORPUS] if _USUAL_CORPUS.is_dir() else [])
    shaders = count_of(len(find_shaders(folders or [bundled_corpus()])), "shader")
    name = repository.path.name or "project"
    text = settings_text(name, str(repo), toolchain, chosen, description.targets, [str(path) for path in folders])
    _create(Path(FILE_NAME), text)
    where = f"in {', '.join(map(str, folders))}" if folders else "bundled with shaderdelta; set `corpus` for your own"
    print(f"Wrote {FILE_NAME}: {toolchain} for {', '.join(chosen)}, on the {shaders} {where}.")

    pipeline = repo_path / "pipeline.toml"
    if description.pipeline and repository.has_checkout() and not os.path.lexists(pipeline):
        _create(pipeline, description.pipeline)
        print(f"Wrote {pipeline}: the default passes. `shaderdelta knobs` lists what it can set.")
    git = "git" if repo == Path() else f"git -C {shlex.quote(str(repo_path))}"
    print(_NEXT_STEPS.format(commit=f'{git} add pipeline.toml && {git} commit -m "Add the pipeline"'))


def _create(path: Path, text: str) -> None:
    try:
        path.write_bytes(text.encode())
    except UnicodeEncodeError as error:
        raise UserError(f"{path} cannot name a folder whose path is not UTF-8") from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
