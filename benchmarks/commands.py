"""Runs `shaderdelta` as a user does, on a project of its own, and measures what each command costs."""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from testkit.projects import ToyProject


class Cost(NamedTuple):
    cpu_seconds: float  # With its children.
    megabytes: float


def own_environment(cache_dir):
    """Apart from the user's database, broker and cache."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("SHADERDELTA_")}
    return others | {"SHADERDELTA_CACHE_DIR": str(cache_dir)}


@contextmanager
def toy_project(cached=False):
    """By default with no cache, so that every shader is compiled."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, own_environment(Path(folder, "cache") if cached else os.devnull), clear=True),
        ToyProject(Path(folder, "project")) as project,
    ):
        yield project


def tiny_shaders(count):
    return {f"app{index % 50}/{index}.ir": f"size={100 + index} arm={index % 100}" for index in range(count)}


def cost_of(project, *arguments, program=("-m", "shaderdelta.cli")):
    """Its memory is the peak of its largest process."""
    with tempfile.TemporaryFile("w+") as output:
        command = [sys.executable, *program, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=project.folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        assert process.returncode == 0, output.read()[-2000:]
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def family_of(pid):
    """The clock ticks and the resident pages of a running process and of all that run under it, by their ids."""
    children, own = defaultdict(list), {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (path / "stat").read_text().rpartition(")")[2].split()
            children[int(fields[1])].append(int(path.name))
            own[int(path.name)] = (sum(map(int, fields[11:15])), int(fields[21]))
    family = [pid]
    for each in family:
        family += children[each]
    return {each: own[each] for each in family if each in own}


def usage_of(pid):
    """The CPU time so far and the resident memory of a running process, with all that run under it."""
    ticks, pages = map(sum, zip(*family_of(pid).values(), strict=True))
    return Cost(ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6)


def print_costs(unit, sizes, measure):
    """`measure` yields the title and the Cost of each step at one size."""
    for size in sizes:
        print(f"{size:,} {unit}")
        for title, cost in measure(size):
            print(f"    {title:40}{cost.cpu_seconds:6.1f} CPU-s {cost.megabytes:5.0f} MB", flush=True)
