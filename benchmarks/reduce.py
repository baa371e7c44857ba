"""Reduces the largest shaders that a change HURT, and prints what is left of each and the CPU time that it took.

python -m benchmarks.reduce [--shaders FOLDER] [--set KNOB=VALUE] [--metric NAME] [--count N] [--budget SECONDS]
"""

import json
import os
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.arguments import parser_for
from benchmarks.clocks import cpu_seconds
from shaderdelta import api
from testkit.projects import GitFolder, command

FILES_FOR_EACH = 4  # Only the largest files are measured, to find those that are HURT.


def largest_hurt(project, after, metric, count):
    """Returns the HURT shaders with the most instructions."""
    (comparison,) = project.compare("HEAD", after, jobs=1)
    programs = json.loads(api.render(comparison, "json"))["comparisons"][0]["programs"]["affected"]
    hurt = {each["shader"] for each in programs if (change := each["changes"].get(metric)) and change[1] > change[0]}
    (run,) = project.run("HEAD")
    sizes = {each.program.shader: each.metrics.get("instructions") for each in project.measurements(run)}
    return sorted(hurt, key=lambda name: (-sizes[name], name))[:count]


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--set", default="fold_phis.threshold=0", help="the change")
    parser.add_argument("--metric", default="instructions")
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--budget", type=float, default=100, help="in wall time, so raise it on a busy machine")
    arguments = parser.parse_args()
    files = sorted(arguments.shaders.rglob("*.spv"), key=lambda path: -path.stat().st_size)
    after = f"HEAD:{arguments.set}"

    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ.setdefault("SHADERDELTA_CACHE_DIR", f"{scratch}/cache")
        corpus = json.dumps([str(path) for path in files[: FILES_FOR_EACH * arguments.count]])
        GitFolder(Path(scratch)).commit("Start", {"shaderdelta.toml": f'corpus = {corpus}\nverify = "never"\n'})
        with api.open_project() as project:
            for shader in largest_hurt(project, after, arguments.metric, arguments.count):
                start = cpu_seconds()
                found = project.reduce("HEAD", after, shader, arguments.metric, output="out", budget=arguments.budget)
                seconds = cpu_seconds() - start
                command("compile", "out")
                original, left = found.instructions
                print(
                    f"{shader}: {original} -> {left} instructions ({left / original:.1%}), {found.attempts} attempts, "
                    f"{seconds:.0f} s of CPU time{'' if found.is_minimal else ', stopped by the budget'}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
