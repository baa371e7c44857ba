"""Runs spirv-reduce and llvm-reduce.

Both run a script to test each attempt. Ours only passes the file's name through a named pipe and waits for the answer,
so the compilers in this process keep running from one attempt to the next.
"""

import math
import os
import select
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

from ..faults import Stopped, scratch_folder
from ..interface import Settings
from ..processes import GuardedProcess, Runner
from .candidates import Test

_SCRIPT = '#!/bin/sh\necho "$1" > asks\nread status < answers\nexit "$status"\n'
_POLL_SECONDS = 0.05
_MAX_SILENT_SECONDS = 60
_FIRST_STEPS = 3
# Validating is a Vulkan driver's job: these only stop the tools from refusing what it accepts.
_ANY_LAYOUT = "--skip-block-layout"
# spirv-reduce takes one small step at a time, so what these do at once would cost it thousands.
_SPIRV_CLEAN_UPS = (
    "--strip-debug --wrap-opkill --eliminate-dead-branches --merge-return --inline-entry-points-exhaustive "
    "--eliminate-dead-functions --private-to-local --scalar-replacement=0 --convert-local-access-chains --ssa-rewrite "
    "--eliminate-dead-code-aggressive",
    "--strip-debug --eliminate-dead-branches --eliminate-dead-code-aggressive --cfg-cleanup --merge-blocks "
    "--compact-ids",
)
_LLVM_CLEAN_UP = "function(sroa,instsimplify,adce),globaldce,strip"


def llvm_reducers() -> list[str]:
    """Returns the installed versions of llvm-reduce, newest first."""
    names = [*(f"llvm-reduce-{version}" for version in range(30, 13, -1)), "llvm-reduce"]
    return list({Path(path).resolve(): path for path in map(shutil.which, names) if path}.values())


def shrink_spirv(data: bytes, test: Test) -> None:
    """Stops spirv-reduce after ever more steps, so that spirv-opt can remove at once what those made dead."""
    command = ["spirv-reduce", _ANY_LAYOUT, f"--step-limit={2**31}", "input.spv", "-o", "output.spv", "./test"]
    for steps in count(_FIRST_STEPS, _FIRST_STEPS):
        for passes in _SPIRV_CLEAN_UPS:
            data = _cleaned(["spirv-opt", _ANY_LAYOUT, *passes.split(), "-", "-o", "-"], data, test)
        data, is_finished = _serve(command, "input.spv", data, test, steps)
        if is_finished:
            return


def shrink_llvm(data: bytes, test: Test) -> None:
    """Takes the first version that gets anywhere. One that is newer than the compiler writes IR that it cannot read."""
    for program in llvm_reducers():
        opt = Path(program).with_name(Path(program).name.replace("llvm-reduce", "opt"))
        clean_up = [str(opt), "-S", f"-passes={_LLVM_CLEAN_UP}"]
        command = [program, "--test=./test", "-o", "output.ll", "input.ll"]
        reduced, _ = _serve(command, "input.ll", _cleaned(clean_up, data, test), test)
        if _cleaned(clean_up, reduced, test) != data:
            return


def _cleaned(command: Sequence[str], data: bytes, test: Test) -> bytes:
    """Returns what an optimiser makes of a file, if that is smaller and passes the test, or else the file."""
    cleaned = run_tool(command, data)
    return cleaned if cleaned and len(cleaned) < len(data) and test(cleaned) else data


def run_tool(command: Sequence[str], data: bytes) -> bytes | None:
    """Returns what a tool makes of a file, or None if it is missing or fails."""
    with closing(Runner(Settings(time_limit=_MAX_SILENT_SECONDS))) as runner, suppress(Stopped):
        result = runner.run(command, input=data)
        return None if result.returncode else result.stdout
    return None


def _serve(
    command: Sequence[str], input_name: str, data: bytes, test: Test, steps: float = math.inf
) -> tuple[bytes, bool]:
    """Answers a reducer's questions until it ends, or until so many attempts have passed the test.

    Returns the last that did, and whether the reducer ended by itself.
    """
    with scratch_folder() as folder, ExitStack() as stack:
        (folder / input_name).write_bytes(data)
        (folder / "test").write_text(_SCRIPT)
        (folder / "test").chmod(0o700)
        asks, answers = (_open_pipe(folder / name, stack) for name in ("asks", "answers"))
        quietly = ["/bin/sh", "-c", 'exec "$@" > /dev/null', "sh", *command]
        reducer = GuardedProcess(quietly, folder, Settings.memory_limit, subprocess.DEVNULL, {"TMPDIR": str(folder)})
        stack.callback(reducer.close)
        asked_at = time.monotonic()
        while reducer.process.poll() is None and time.monotonic() - asked_at < _MAX_SILENT_SECONDS:
            if select.select([asks], [], [], _POLL_SECONDS)[0]:
                attempt = (folder / os.fsdecode(os.read(asks, select.PIPE_BUF)).removesuffix("\n")).read_bytes()
                if attempt != data and test(attempt):
                    data, steps = attempt, steps - 1
                if steps == 0:
                    return data, False
                os.write(answers, b"0\n" if attempt == data else b"1\n")
                asked_at = time.monotonic()
    return data, True


def _open_pipe(path: Path, stack: ExitStack) -> int:
    """Opens both ends, so that the script never waits to open its own, and its leaving is no end of file."""
    os.mkfifo(path)
    stack.callback(os.close, file := os.open(path, os.O_RDWR))
    return file
