"""Makes the command that starts a sandbox, and checks that one starts on this host."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from ..faults import error_line, host_errors
from ..interface import NoSandboxError
from ..processes import inherited_environment
from ..tracing import system_program
from .view import View

MAX_SCRATCH_BYTES = 4 << 30

# bubblewrap ends with its parent. That must be a process, such as this shell: one of our threads may end sooner.
_UNDER_A_SHELL = '{ echo 1000 > /proc/self/oom_score_adj; } 2>/dev/null; "$@"; exit $?'
_ISOLATION = "--unshare-all --unshare-user --disable-userns --cap-drop ALL --new-session --die-with-parent"
_ADVICE = "To run other people's patches without one, set `sandbox = false`."


def sandbox_command(view: View) -> list[str]:
    """Returns the words that run the command after them in a sandbox. What it writes elsewhere stays in memory."""
    return _command(_program(), view)


def check_sandbox() -> str:
    """Returns bubblewrap's version. Raises NoSandboxError if no sandbox starts here."""
    return _check(_program())


def _program() -> str:
    if program := system_program("bwrap"):
        return program
    raise NoSandboxError(f"a patch that changes code needs a sandbox. Install bubblewrap 0.8 or later. {_ADVICE}")


def _command(program: str, view: View) -> list[str]:
    size = ("--size", str(MAX_SCRATCH_BYTES))
    return [
        *("/bin/sh", "-c", _UNDER_A_SHELL, "sh", program, *_ISOLATION.split()),
        *(*size, "--tmpfs", "/", "--proc", "/proc", "--remount-ro", "/proc"),
        *("--dev", "/dev", *size, "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
        *("--dir", "/tmp", "--dir", tempfile.gettempdir(), "--dir", str(Path.home()), *view.mounts(), "--chdir", "/"),
        *("--setenv", "CCACHE_DISABLE", "1", "--"),
    ]


@cache
def _check(program: str) -> str:
    command = [*_command(program, View()), "/bin/sh", "-c", ":"]
    with host_errors("cannot start a sandbox"):
        tried = subprocess.run(command, capture_output=True, text=True, env=inherited_environment(), check=False)
        if not tried.returncode:
            return subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    raise NoSandboxError(
        f"a patch that changes code needs a sandbox, and none starts here ({error_line(tried.stderr)}). "
        "Install bubblewrap 0.8 or later, and let it make user namespaces. "
        f"In a container, that takes the `security_opt` of docker-compose.yml. {_ADVICE}"
    )
