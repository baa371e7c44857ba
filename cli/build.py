"""`shaderdelta build`: builds a revision as a worker would, and says where."""

import click

from ..support.errors import InputError
from ..support.text import read_text
from .context import open_tracker
from .exits import sigterm_as_ctrl_c
from .options import SIDE
from .output import show, tell


@click.command()
@click.argument("side", default="HEAD", help=f"{SIDE} The default is HEAD.")
@click.option("--log", is_flag=True, help="Build nothing, and print this host's log of that build.")
def build(side: str, log: bool) -> None:
    """Build a revision's compiler, and say where it is.

    It prints the shell variables that a failed shader's command needs.
    The folders hold that build until another revision is measured.
    """
    from ..toolchains.builds.toolchain import BuiltToolchain
    from ..toolchains.scripts.knobs import FOLDERS
    from ..toolchains.scripts.placeholders import assignments as shell_lines
    from ..tracker.git import Revision
    from ..tracker.queue.planning import Request
    from ..tracker.queue.trial import opened_for
    from ..tracker.shaders import corpus_folder
    from ..tracker.sides import parse_side

    tracker = open_tracker()
    request = parse_side(tracker, side)
    if not isinstance(request, Request):
        request = Request(Revision(request.commit.sha, request.worktree, request.patch), request.knobs)
    variables = {"PROJECT": tracker.folder, "CORPUS": corpus_folder(tracker), "OUTPUT": "/dev/stdout"}
    with sigterm_as_ctrl_c(), opened_for(tracker, request) as (_, toolchain):
        if log:
            if not isinstance(toolchain, BuiltToolchain) or toolchain.log is None:
                raise InputError(f"this host has no log of building {side}")
            show(read_text(toolchain.log, limit=None).removesuffix("\n"))
            return
        if isinstance(toolchain, BuiltToolchain):
            with toolchain.folders() as folders:
                variables |= {FOLDERS[name]: path for name, path in folders.items()}
            if toolchain.log:
                tell(f"The log is {toolchain.log}")
    show("\n".join(shell_lines(variables)))
