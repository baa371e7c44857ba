"""Measures a full grid of three knobs once, and replays searches with a tenth of its candidates against it.

python -m benchmarks.search [--shaders FOLDER] [--vary KNOB=VALUES]... [--keep FILE] [--seeds N]
"""

import gc
import itertools
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.arguments import parser_for
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.corpus import find_shaders
from shaderdelta.corpus.lookalikes import group_lookalikes
from shaderdelta.reports.experiments.analysis import Analysis
from shaderdelta.reports.experiments.design import Axis, Design, Progress
from shaderdelta.reports.experiments.holdout import split_apps
from shaderdelta.reports.experiments.search import next_batch, trials_of
from shaderdelta.reports.measurements import Measurements, rows_to_frame
from shaderdelta.reports.metrics import builtin_metrics

GRID = (
    "fold_phis.threshold=0,1,2,3,4,6,8,12,16,24",
    "unroll.max_trips=0,2,4,8,16,32,64,128",
    "lower_indirect.max_bytes=0,16,32,64,128,256,512,1024",
)
TARGET = "vega"
COLUMNS = ("its choice, where it searched", "the best that it tried", "the best of as many at random", "its choice")


def measure_grid(folder, design, points):
    """Returns every program at each position: 0 is the baseline, and the points follow."""
    gc.set_threshold(100_000, 10, 10)  # as in the compiler's own process
    sys.setrecursionlimit(20_000)
    settings = [{}, *map(design.knobs_at, points)]
    configurations = [configure(settings=each) for each in settings]
    frames, start = [], time.process_time()
    for path in sorted(folder.rglob("*.spv")):
        programs = compile_shader("spirv", path.read_bytes(), configurations, [TARGET])
        name = str(path.relative_to(folder)).removesuffix(".spv")
        rows = [vars(each) | {"shader": name, "metrics": each.code and each.code.metrics} for each in programs]
        frames.append(rows_to_frame(rows).with_columns(position=pl.Series([each.configuration for each in programs])))
    print(f"measuring {len(points)} candidates on {len(frames)} shaders: {time.process_time() - start:.0f} s")
    return pl.concat(frames, how="diagonal_relaxed")


def search(design, known):
    """Returns the points that the search tries. `known` has what it would learn of each."""
    trials = []
    while batch := next_batch(design, trials):
        trials += [known[point] for point in batch]
    return [trial.point for trial in trials]


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--vary", action="append", help="an axis, in place of the default three")
    parser.add_argument("--keep", type=Path, help="a Parquet file that keeps the grid for the next time")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    axes = tuple(map(Axis.parse, arguments.vary or GRID))
    points = list(itertools.product(*(axis.values for axis in axes)))
    own = tuple(str(configure().knobs[axis.knobs[0]]).lower() for axis in axes)
    design = Design(axes, search=len(points) // 10, baseline=own)
    if arguments.keep and arguments.keep.exists():
        grid = pl.read_parquet(arguments.keep)
    else:
        grid = measure_grid(arguments.shaders, design, points)
        if arguments.keep:
            grid.write_parquet(arguments.keep)
    baseline, *measured = map(Measurements.from_frame, grid.partition_by("position", include_key=False))
    sides = dict(zip(points, measured, strict=True))
    groups = group_lookalikes(find_shaders(["."], arguments.shaders))

    def analyse(tried, seed):
        searched = replace(design, seed=seed, progress=Progress(tuple(tried)))
        return Analysis(searched, {TARGET: [baseline, *map(sides.get, tried)]}, groups, builtin_metrics())

    whole = analyse(points, 0)
    gains = {point: -score[0] for point, score in zip(points, whole.scores("cycles", [TARGET]), strict=True)}
    allowed = [point for at, point in enumerate(points) if not whole.violations(at, [TARGET])]
    best = max(allowed, key=gains.get)
    near = sum(gains[point] >= 0.9 * gains[best] for point in allowed)
    print(f"the grid's best is {design.label(best)}: {gains[best]:.2%}. {near} of {len(points)} get 90% of that.")

    print("Shares of the grid's best gain. Only the first is on the apps searched, and the rest on the whole corpus.")
    print("seed  " + "  ".join(COLUMNS) + "  held out")
    rows = []
    for seed in range(arguments.seeds):
        whole.split = split_apps(whole.groups, seed)
        known = {trial.point: trial for trial in trials_of(whole)}
        tried = search(replace(design, seed=seed), known)
        finalist = analyse(tried, seed).recommendations[0].finalist
        drawn = random.Random(seed).sample(points, design.search)
        found, by_chance = (max(gains[point] for point in some if point in allowed) for some in (tried, drawn))
        searched = finalist.searched / min(known[point].score for point in allowed)
        rows.append([searched, *(gain / gains[best] for gain in (found, by_chance, -finalist.whole_corpus))])
        shares = "  ".join(f"{share:{len(name)}.0%}" for share, name in zip(rows[-1], COLUMNS, strict=True))
        gain = finalist.held_out
        print(f"{seed:4}  {shares}  {gain.value:+.2%} ({gain.interval.low:+.2%} to {gain.interval.high:+.2%})")
    for name, shares in zip(COLUMNS, zip(*rows, strict=True), strict=True):
        print(f"{name}: 90% for {sum(share >= 0.9 for share in shares)} seeds of {len(shares)}")


if __name__ == "__main__":
    main()
