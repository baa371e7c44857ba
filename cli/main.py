"""Registers the commands, and turns errors into messages and exit statuses.

A command's module imports heavy libraries inside the command, so that `--help` stays quick.
"""

import gc
import sys

import typer

from ..support.errors import UserError
from .bisect import bisect
from .build import build
from .cancel import cancel, retry
from .compare import compare
from .compile import compile_shaders
from .db import db
from .demo import demo
from .doctor import doctor
from .experiment import experiment
from .explain import explain
from .history import history
from .import_log import import_log
from .init import init
from .knobs import knobs
from .regressions import regressions
from .report import report
from .report_options import ReportCommand
from .review import review
from .run import run
from .serve import serve
from .status import status
from .token import token
from .watch import watch
from .worker import worker

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def shaderdelta() -> None:
    """Shows which shaders a compiler change helped, which it HURT, and why."""


app.command()(demo)
app.command()(init)
app.command()(run)
app.command()(build)
app.command(cls=ReportCommand)(compare)
app.command()(experiment)
app.command()(review)
app.command()(explain)
app.command()(watch)
app.command()(bisect)
app.command()(history)
app.add_typer(regressions, name="regressions")
app.command()(serve)
app.add_typer(token, name="token")
app.command()(worker)
app.command()(status)
app.command()(doctor)
app.add_typer(db, name="db")
app.command()(cancel)
app.command()(retry)
app.command("compile")(compile_shaders)
app.command(cls=ReportCommand)(report)
app.command("import")(import_log)
app.command()(knobs)


def main() -> None:
    gc.set_threshold(100_000)  # A short command would otherwise spend much of its time collecting among the imports.
    try:
        app(prog_name="shaderdelta")
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
