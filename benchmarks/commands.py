"""Runs `shaderdelta` as a user does, on a project of its own, and measures what each command costs."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from tests.projects import ToyProject


class Cost(NamedTuple):
    cpu_seconds: float  # With its children.
    megabytes: float  # The peak of its largest process.


@contextmanager
def toy_project():
    """With an empty cache, and apart from the user's database and broker."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("SHADERDELTA_")}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, others | {"SHADERDELTA_CACHE_DIR": f"{folder}/cache"}, clear=True),
        ToyProject(Path(folder, "project")) as project,
    ):
        yield project


def tiny_shaders(count):
    return {f"app{index % 50}/{index}.ir": f"size={100 + index} arm={index % 100}" for index in range(count)}


def cost_of(project, *arguments, program=("-m", "shaderdelta.cli")):
    with tempfile.TemporaryFile("w+") as output:
        command = [sys.executable, *program, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=project.folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        assert process.returncode == 0, output.read()[-2000:]
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def print_costs(unit, costs):
    """`costs` has each step's Cost at each size."""
    print(" " * 36 + "".join(f"{f'{size:,} {unit}':>26}" for size in costs))
    for step in next(iter(costs.values())):
        cells = (f"{each[step].cpu_seconds:.1f} CPU-s, {each[step].megabytes:.0f} MB" for each in costs.values())
        print(f"{step:36}" + "".join(f"{cell:>26}" for cell in cells))
