"""`shaderdelta init`: starts a project in the current folder."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from ..options import targets_option, toolchain_options
from ..output import show, tell

_STEPS_WITH_A_PIPELINE = """
Next:
  {commit}
  shaderdelta run                       measure that commit
  shaderdelta compare HEAD WORKTREE     after editing pipeline.toml, see what the edit does
  shaderdelta serve                     open the history in a browser"""

_STEPS_WITH_COMMANDS = """
Next:
  shaderdelta doctor                    build the compiler, and try it on one shader
  shaderdelta compare HEAD WORKTREE     after editing the compiler, see what the edit does
  shaderdelta run HEAD~10..HEAD         measure some history
  shaderdelta serve                     open it in a browser"""


@click.command()
@click.option("--repo", type=Path, default=".", metavar="PATH", help="The git repository. The default is this one.")
@click.option(
    "--template",
    metavar="NAME",
    help="Build and measure each commit of a compiler: iris, radeonsi, anv, radv, mesa, llvm or command.",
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
    from ...reports.wording import count_of
    from ...service.setup import init_project

    new = init_project(repo, template, toolchain, options, build, corpus, targets)
    own = ", ".join(map(str, new.corpus))
    where = f"in {own}" if own else "bundled with shaderdelta; set `corpus` for your own"
    shaders = count_of(new.shaders, "shader")
    show(f"Wrote shaderdelta.toml: {new.toolchain} for {', '.join(new.targets)}, on the {shaders} {where}.")
    if not new.shaders:
        tell("warning: there is nothing to measure yet. Add shaders, or change `corpus` in shaderdelta.toml.")
    if new.new_pipeline:
        show(f"Wrote {new.new_pipeline}: the default passes. `shaderdelta knobs` lists what it can set.")
    git = "git" if repo == Path() else f"git -C {shlex.quote(str(new.repo))}"
    commit = f'{git} add pipeline.toml && {git} commit -m "Add the pipeline"'
    show(_STEPS_WITH_A_PIPELINE.format(commit=commit) if new.uses_pipeline else _STEPS_WITH_COMMANDS)
