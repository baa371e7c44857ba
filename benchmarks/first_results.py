"""Times `compare HEAD WORKTREE` on a terminal until its first partial result, after edits to a pass.

    python -m benchmarks.first_results [--shaders FOLDER] [--target NAME]

HEAD has been measured. The first comparison runs to its end, which tells the later ones the likeliest shaders.
"""

import os
import pty
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.arguments import parser_for
from benchmarks.commits import Project
from testkit.programs import ROOT

_PASS = "compiler/passes/fold_phis.py"
_LATER_EDITS = 5


def edit(project, number):
    """Makes every if cost more, by an amount that no earlier edit had."""
    text = (ROOT / _PASS).read_text()
    edited = text.replace("allows(THRESHOLD, cost)", f"allows(THRESHOLD, cost * {number + 1} + 2)")
    assert edited != text
    project.write({_PASS: edited})


def compare(project, to_the_end):
    """Prints the first partial result, and returns the seconds that it took."""
    terminal, theirs = pty.openpty()
    command = [sys.executable, "-m", "shaderdelta.cli", "compare", "HEAD", "WORKTREE", "--jobs", "2"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    start, shown, seconds = time.monotonic(), b"", None
    with subprocess.Popen(command, cwd=project.folder, env=project.environment, **streams) as process:
        os.close(theirs)
        with (
            os.fdopen(terminal, "rb", buffering=0) as screen,
            suppress(OSError),
        ):  # Linux ends a terminal with an error.
            while chunk := screen.read(1 << 16):
                shown += chunk
                if seconds is None and (line := re.search(rb"PARTIAL[^\r\n]*(?=\r?\n)", shown)):
                    seconds = time.monotonic() - start
                    print(f"    {seconds:.1f} s: {line[0].decode()}", flush=True)
                    if not to_the_end:
                        process.send_signal(signal.SIGTERM)
    assert seconds and not (to_the_end and process.returncode), shown[-2000:].decode(errors="replace")
    return seconds


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--target", default="vega")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TMPDIR"] = folder  # So that no compiler's source is unpacked already.
        project = Project(Path(folder), arguments.shaders, arguments.target)
        project.seconds_for("HEAD", {})
        print("the first edit:")
        edit(project, 0)
        start = time.monotonic()
        compare(project, to_the_end=True)
        print(f"    {time.monotonic() - start:.1f} s: the whole report\nlater edits:")
        times = []
        for number in range(_LATER_EDITS):
            edit(project, number + 1)
            times.append(compare(project, to_the_end=False))
        print(f"the first results of a later edit: {statistics.median(times):.1f} s, the median of {len(times)}")


if __name__ == "__main__":
    main()
