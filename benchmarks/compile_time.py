"""Counts how often `compare --compile-time` claims a change where there is none, and finds one that was planted.

    python -m benchmarks.compile_time [--toy | --shaders FOLDER] [--count N] [--slowdown PERCENT] [--budget SECONDS]

The project tracks a copy of the built-in compiler. With --toy it tracks the toy compiler, which starts far sooner, and
which here has Python compile some source for each shader. The planted commit spins after each compile, for that share
of the CPU time that the compile took.
"""

import json
import os
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import mean

from benchmarks.arguments import parser_for
from benchmarks.clocks import cpu_seconds
from shaderdelta.reports.compile_time.verdict import method_sentence, verdict_sentence
from shaderdelta.service.comparisons import measure_sides
from shaderdelta.service.projects import open_project
from shaderdelta.service.sides import parse_side
from shaderdelta.service.timings import compile_time_of, start_timing
from shaderdelta.worker.executor import Executor
from testkit.programs import ROOT
from testkit.projects import TOY_COMPILER, TOY_SHADERS, GitFolder, ToyProject

SPIN = """
def spun(start):
    until = start + (time.process_time() - start) * {factor}
    while time.process_time() < until:
        sum(range(20))
    return time.process_time() - start

"""
TOY_WORK = """    compile("x = [a * b for a in c if a]\\n" * int(shader["size"]), "shader", "exec")\n"""
ELAPSED = "time.process_time() - start"


def built_in_project(folder, shaders):
    """Returns the repository, and the file in which its compiler times a compile."""
    repository = GitFolder(folder)
    shutil.copytree(ROOT / "compiler", folder / "compiler", ignore=shutil.ignore_patterns("__pycache__"))
    settings = f'compiler = "compiler"\ncorpus = {json.dumps(list(map(str, shaders)))}\n'
    repository.commit("Start", {"shaderdelta.toml": settings})
    return repository, "compiler/server.py"


def toy_project(folder, count):
    repository, file = ToyProject(folder), "compiler/__main__.py"
    repository.write_shaders(dict.fromkeys(TOY_SHADERS) | {f"{n}.ir": f"size={30 + 5 * n}" for n in range(count)})
    repository.commit("Work", {file: TOY_COMPILER.replace('    if "crash"', TOY_WORK + '    if "crash"')})
    return repository, file


def plant_slowdown(repository, file, percent):
    source = (repository.folder / file).read_text()
    assert source.count(ELAPSED) == 1
    slower = source.replace(ELAPSED, "spun(start)").replace(
        "\ndef ", SPIN.format(factor=1 + percent / 100) + "\ndef ", 1
    )
    repository.commit("Spin", {file: slower})


def time_once(project, before, after, budget):
    """Executes the job as a worker does, with nobody polling for it."""
    task = start_timing(project, before, after, budget)
    with Executor(project.database) as executor:
        executor.execute_next()
    return compile_time_of(project, task)


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--toy", action="store_true")
    parser.add_argument("--smallest", type=int, default=20, help="how many of the shaders to take")
    parser.add_argument("--count", type=int, default=20, help="comparisons of each kind")
    parser.add_argument("--slowdown", type=float, default=5)
    parser.add_argument("--budget", type=float, default=60)
    arguments = parser.parse_args()
    shaders = sorted(arguments.shaders.rglob("*.spv"), key=lambda path: path.stat().st_size)[: arguments.smallest]

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SHADERDELTA_CACHE_DIR"] = f"{scratch}/cache"
        folder = Path(scratch, "project")
        tracked = toy_project(folder, len(shaders)) if arguments.toy else built_in_project(folder, shaders)
        plant_slowdown(*tracked, arguments.slowdown)
        verdicts, seconds = {"itself": Counter(), "slower": Counter()}, []
        with closing(open_project(folder, jobs=1)) as project:
            sides = parse_side(project, "HEAD~"), parse_side(project, "HEAD")
            [(plain, slower)] = measure_sides(project, sides, [], project.selection())
            for _ in range(arguments.count):
                for kind, after in (("itself", plain), ("slower", slower)):
                    start, result = cpu_seconds(), time_once(project, plain, after, arguments.budget)
                    seconds.append(cpu_seconds() - start)
                    verdicts[kind][result.verdict] += 1
                    print(f"{kind}: {verdict_sentence(result)}. {method_sentence(result)}", flush=True)
    print(f"the compiler with itself: {dict(verdicts['itself'])}")
    print(f"{arguments.slowdown:g}% slower: {dict(verdicts['slower'])}")
    print(f"each took {mean(seconds):.1f} s of CPU time on average")


if __name__ == "__main__":
    main()
