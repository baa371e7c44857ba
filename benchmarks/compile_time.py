"""Counts how often `compare --compile-time` claims a change where there is none, and finds one that was planted.

    python -m benchmarks.compile_time [--shaders FOLDER] [--count N] [--slowdown PERCENT] [--budget SECONDS]

The project tracks a copy of the built-in compiler. The planted commit spins after each compile, for that share of the
CPU time that the compile took.
"""

import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

from benchmarks.arguments import parser_for
from benchmarks.clocks import cpu_seconds
from shaderdelta import api
from testkit.programs import ROOT
from testkit.projects import GitFolder

TIMED = "        seconds = time.process_time() - start\n"
SPIN = """\
        until = start + (time.process_time() - start) * {factor}
        while time.process_time() < until:
            sum(range(100))
"""


def create_project(folder, shaders, slowdown):
    repository = GitFolder(folder)
    shutil.copytree(ROOT / "compiler", folder / "compiler", ignore=shutil.ignore_patterns("__pycache__"))
    settings = f'compiler = "compiler"\ncorpus = {json.dumps(list(map(str, shaders)))}\n'
    repository.commit("Start", {"shaderdelta.toml": settings})
    server = (folder / "compiler/server.py").read_text()
    assert TIMED in server
    repository.commit("Spin", {"compiler/server.py": server.replace(TIMED, SPIN.format(factor=1 + slowdown) + TIMED)})


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--smallest", type=int, default=20, help="how many of the shaders to take")
    parser.add_argument("--count", type=int, default=20, help="comparisons of each kind")
    parser.add_argument("--slowdown", type=float, default=5)
    parser.add_argument("--budget", type=float, default=60)
    arguments = parser.parse_args()
    shaders = sorted(arguments.shaders.rglob("*.spv"), key=lambda path: path.stat().st_size)[: arguments.smallest]

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SHADERDELTA_CACHE_DIR"] = f"{scratch}/cache"
        create_project(folder := Path(scratch, "project"), shaders, arguments.slowdown / 100)
        verdicts, seconds = {"HEAD~": Counter(), "HEAD": Counter()}, []
        with api.open_project(folder) as project:
            project.compare("HEAD~", "HEAD")
            for _ in range(arguments.count):
                for after, counts in verdicts.items():
                    start = cpu_seconds()
                    result = project.compare_compile_time("HEAD~", after, budget=arguments.budget)[0].compile_time
                    seconds.append(cpu_seconds() - start)
                    counts[result.verdict] += 1
                    interval = " to ".join(f"{end:+.1%}" for end in result.interval or ())
                    effort = "{pairs} pairs in {rounds} rounds, by {unit}".format(**result.report)
                    print(f"{after:5} {result.verdict} {interval}: {effort}, {seconds[-1]:.0f} s", flush=True)
    print(f"the compiler with itself: {dict(verdicts['HEAD~'])}")
    print(f"{arguments.slowdown:g}% slower: {dict(verdicts['HEAD'])}")
    print(f"each took {mean(seconds):.0f} s of CPU time on average")


if __name__ == "__main__":
    main()
