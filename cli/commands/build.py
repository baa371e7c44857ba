"""`shaderdelta build`: builds a revision as a worker would, and says where."""

import click

from ..context import open_project
from ..exits import sigterm_as_ctrl_c
from ..options import SIDE
from ..output import show, tell


@click.command()
@click.argument("side", default="HEAD", help=f"{SIDE} The default is HEAD.")
@click.option("--log", is_flag=True, help="Build nothing, and print this host's log of that build.")
def build(side: str, log: bool) -> None:
    """Build a revision's compiler, and say where it is.

    It prints the shell variables that a failed shader's command needs.
    The folders hold that build until another revision is measured.
    """
    from ...service import builds

    with sigterm_as_ctrl_c():
        if log:
            show(builds.build_log(open_project(), side).removesuffix("\n"))
            return
        variables, log_file = builds.build(open_project(), side)
    if log_file:
        tell(f"The log is {log_file}")
    show(*variables)
