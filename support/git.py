"""Launches git. No other module does."""

import os
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from .credentials import withhold_credentials
from .errors import InputError
from .text import decode

Finished = subprocess.CompletedProcess[bytes]

# Git sets these for its hooks, where they would override the repository that we name.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# These settings of the user's would make git run their programs, write beside their index, or outlive us.
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "rerere.enabled=false",
    "gc.autoDetach=false",
)
_POLL_SECONDS = 0.1


def try_git(
    folder: Path,
    *arguments: str,
    data: bytes = b"",
    variables: Mapping[str, str] | None = None,
    inherited: Mapping[str, str] = os.environ,
    poll: Callable[[], None] | None = None,
) -> Finished:
    """Runs git in `folder`, in English and with no prompts.

    A command that takes no `data` may have a `poll`, which is called while it runs and stops it by raising.
    """
    withhold_credentials()
    environment = {name: value for name, value in inherited.items() if name not in _LOCATION_VARIABLES}
    environment |= {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", **(variables or {})}
    command = ["git", "-C", str(folder), *(word for setting in _OVERRIDES for word in ("-c", setting)), *arguments]
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    except FileNotFoundError as error:
        raise InputError("git is not installed") from error
    with process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(data, _POLL_SECONDS if poll else None)
                    return Finished(command, process.returncode, *output)
                if poll:
                    poll()
        finally:
            process.terminate()


def run_git(folder: Path, *arguments: str, data: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
    """Returns git's output, or raises InputError with its reason."""
    finished = try_git(folder, *arguments, data=data, variables=variables)
    if finished.returncode:
        raise InputError(f"{folder}: git failed: {git_error(finished)}")
    return finished.stdout


def git_error(finished: Finished) -> str:
    return decode(finished.stderr).strip().removeprefix("fatal: ")
