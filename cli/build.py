"""`shaderdelta build`: builds a revision as a worker would, and says where."""

import sys
from typing import Annotated

import typer

from ..support.errors import UserError
from ..support.text import read_text
from .context import open_tracker
from .knobs import parse_assignments
from .signals import sigterm_as_ctrl_c


def build(
    revision: Annotated[str, typer.Argument(metavar="REV", help="A git revision, or WORKTREE.")] = "HEAD",
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KNOB=VALUE", help="Set a knob of the build; may repeat.")
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Build nothing, and print this host's log of that build.")] = False,
) -> None:
    """Build a revision's compiler, and print the shell variables that a failed shader's command needs.

    The folders hold that build until another revision is measured.
    """
    from ..toolchains.builds.toolchain import BuiltToolchain
    from ..toolchains.scripts.knobs import FOLDERS
    from ..toolchains.scripts.placeholders import assignments as shell_lines
    from ..tracker.shaders import corpus_folder
    from ..tracker.trial import opened_at

    tracker = open_tracker()
    variables = {"PROJECT": tracker.folder, "CORPUS": corpus_folder(tracker), "OUTPUT": "/dev/stdout"}
    with sigterm_as_ctrl_c(), opened_at(tracker, revision, parse_assignments(assignments)) as (_, toolchain):
        if log:
            if not isinstance(toolchain, BuiltToolchain) or toolchain.log is None:
                raise UserError(f"this host has no log of building {revision}")
            print(read_text(toolchain.log), end="")
            return
        if isinstance(toolchain, BuiltToolchain):
            with toolchain.folders() as folders:
                variables |= {FOLDERS[name]: path for name, path in folders.items()}
            print(f"The log is {toolchain.log}", file=sys.stderr)
    print("\n".join(shell_lines(variables)))
