"""What it costs to plan a run on a large Fossilize archive, and what a worker then fetches for a shard.

python -m benchmarks.large_archive [GIB...]

The archive is generated, and needs twice its size on disk. Modules are 20 KiB of noise, and there are as many pipelines
as modules. Each has a fragment module of its own, and shares its vertex module and its layout with others.
"""

import random

from benchmarks.arguments import parser_for
from benchmarks.commands import cost_of, print_costs, toy_project
from testkit import archives

MODULE_SIZE = 20 << 10
SHARED = 1000

_FETCH_A_SHARD = """
from pathlib import Path
from shaderdelta.service.projects import open_project
from shaderdelta.tracker.queue.batches import shards_of
from shaderdelta.tracker.runs import get_run
from shaderdelta.tracker.shaders import Listing, load_shaders
project = open_project(Path.cwd())
listing = Listing(project.database, get_run(project, 1).corpus)
shard = next(shards_of(len(listing), 1))
for shader in load_shaders(project.database, listing[shard.start : shard.stop]):
    shader.read_parts(shader.part_names)
"""


def entries(size):
    rng = random.Random(0)
    yield archives.HEADER + archives.application()
    for index in range(1, size // MODULE_SIZE + 1):
        info = {"flags": 0, "codeSize": MODULE_SIZE, "varintOffset": 0, "varintSize": MODULE_SIZE}
        yield archives.entry("shaderModules", index, info, rng.randbytes(MODULE_SIZE), deflate=False)
        shared = rng.randint(1, min(index, SHARED))
        if index <= SHARED:
            yield archives.entry("pipelineLayouts", index, {"flags": 0, "setLayouts": []})
        stages = archives.stage(archives.VERTEX, shared), archives.stage(archives.FRAGMENT, index)
        yield archives.graphics(rng.getrandbits(64), *stages, layout=shared)


def measure(gibibytes):
    with toy_project() as project:
        project.write({".git/info/exclude": "fossils", "fossils/game.foz": ""})
        project.configure(corpus=["fossils"])
        with (project.folder / "fossils/game.foz").open("wb") as file:
            file.writelines(entries(int(gibibytes * (1 << 30))))
        yield "plan and shard, the first time", cost_of(project, "run", "--no-wait")
        yield "plan and shard, again", cost_of(project, "run", "--no-wait")
        yield "fetch the largest shard", cost_of(project, program=("-c", _FETCH_A_SHARD))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("sizes", type=float, nargs="*", default=[5], metavar="GIB")
    print_costs("GiB", parser.parse_args().sizes, measure)


if __name__ == "__main__":
    main()
