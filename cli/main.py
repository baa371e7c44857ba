"""Lists the commands, and turns errors into messages and exit statuses.

Only the module of the command that runs is imported. It imports heavy libraries inside the command, so that `--help`
stays quick.
"""

import atexit
import gc
import io
import sys
from importlib import import_module

import click

from ..support.errors import UserError, unknown_name
from .exits import INTERRUPTED
from .output import tell

# The sections of the help, with each command's name and its `module.function`.
SECTIONS = {
    "Without a project": {
        "demo": "demo.demo",
        "report": "report.report",
        "compile": "compile.compile_shaders",
        "knobs": "knobs.knobs",
        "records": "records.records",
    },
    "Measuring commits": {
        "init": "init.init",
        "run": "run.run",
        "import": "import_log.import_log",
        "compare": "compare.compare",
        "experiment": "experiment.experiment",
        "review": "review.review",
        "explain": "explain.explain",
        "reduce": "reduce.reduce",
        "build": "build.build",
    },
    "Following history": {
        "watch": "watch.watch",
        "regressions": "regressions.regressions",
        "bisect": "bisect.bisect",
        "history": "history.history",
    },
    "Running the service": {
        "serve": "serve.serve",
        "worker": "worker.worker",
        "status": "status.status",
        "doctor": "doctor.doctor",
        "cancel": "cancel.cancel",
        "retry": "cancel.retry",
        "token": "token.token",
        "db": "db.db",
    },
}
_PLACES = {name: place for section in SECTIONS.values() for name, place in section.items()}
_HELP_WIDTH = 120


def load_command(name: str) -> click.Command:
    if name not in _PLACES:
        raise unknown_name("command", name, _PLACES)
    module, function = _PLACES[name].split(".")
    command: click.Command = getattr(import_module(f".commands.{module}", __package__), function)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_PLACES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return load_command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _PLACES))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), load_command(name).get_short_help_str(_HELP_WIDTH)) for name in names]
                )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": _HELP_WIDTH})
@click.version_option(package_name="shaderdelta", message="%(prog)s %(version)s")
def shaderdelta() -> None:
    """Shows which shaders a compiler change helped, which it HURT, and why."""


def main() -> None:
    # A short command would otherwise spend much of its time looking for garbage among the imports.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A stream that was closed, as by `>&-`, is None.
    sys.stdout, sys.stderr = (stream or io.StringIO() for stream in (sys.stdout, sys.stderr))
    sys.exit(_run())


def _run() -> int:
    try:
        return shaderdelta.main(prog_name="shaderdelta", standalone_mode=False) or 0
    except click.Abort:
        return INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as error:
        tell(error.format_message())
    except click.UsageError as error:
        tell(f"error: {error.format_message()}", *([f"See `{error.ctx.command_path} --help`."] if error.ctx else []))
    except UserError as error:
        tell(f"error: {error}")
        return error.exit_status
    except OSError as error:  # such as a full disk
        tell(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    return UserError.exit_status
