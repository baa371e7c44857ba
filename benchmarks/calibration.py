"""Measures how well the simulated targets predict the real compilers: ACO for `vega` and `rdna2`, ANV for `gen9`.

    python -m benchmarks.calibration [--shaders FOLDER] [--target NAME]... [--outliers N]
    python -m benchmarks.calibration --shaders FOLDER --statistics FOLDER [--target NAME]... [--plot FILE.svg]

The first asks the installed RADV, which needs no GPU, and so cannot cover `gen9`. The second reads what the drivers
reported: `radv_vega10.csv`, `radv_navi21.csv` or `anv_skl.csv`, and the likes of `anv_skl_HINT.csv` for the same
shaders with one hint on every if or loop. Each has a `shader` column of paths within the shaders' folder, a `status`
column, and a column for each of the driver's statistics. ANV's `stage` and `wave_size` say at which width it compiled a
compute shader. The exit status is 1 if a goal is missed or a shader fails.
"""

import argparse
import csv
import math
import multiprocessing
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.arguments import parser_for
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.errors import ConfigurationError
from shaderdelta.compiler.pipeline import configure
from shaderdelta.corpus import find_shaders
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain


class Level(NamedTuple):
    """One of our metrics, the driver's statistic that it should predict, and the goals."""

    target: str
    metric: str
    statistic: str
    correlation: float
    error: float


class Driver(NamedTuple):
    name: str
    gpu: str
    changes: dict[str, str]
    """The metrics whose changes are compared, with the driver's statistics."""
    agreement: float
    spills: tuple[str, ...]
    """The statistics that show a spill."""

    def file(self, hint: str | None) -> str:
        return "_".join(filter(None, (self.name, self.gpu, hint))) + ".csv"


_ACO = {"instructions": "Instructions", "cycles": "Latency"}, 0.95, ("Spilled SGPRs", "Spilled VGPRs")
DRIVERS = {
    "vega": Driver("radv", "vega10", *_ACO),
    "rdna2": Driver("radv", "navi21", *_ACO),
    "gen9": Driver("anv", "skl", {"instructions": "Instruction Count", "cycles": "Cycle Count"}, 0.9, ("Spill Count",)),
}
# ACO rounds the registers that it allocates up to a whole granule, so its demand is the finer figure.
LEVELS = [
    Level("vega", "instructions", "Instructions", 0.97, 0.15),
    Level("vega", "cycles", "Latency", 0.95, 0.30),
    Level("vega", "pre_sched_vgprs", "Pre-Sched VGPRs", 0.90, 0.25),
    Level("vega", "registers", "Pre-Sched VGPRs", 0.90, 0.25),
    Level("vega", "code_size", "Code size", 0.97, 0.15),
    Level("rdna2", "instructions", "Instructions", 0.98, 0.15),
    Level("rdna2", "cycles", "Latency", 0.97, 0.30),
    Level("rdna2", "pre_sched_vgprs", "Pre-Sched VGPRs", 0.90, 0.25),
    Level("gen9", "instructions", "Instruction Count", 0.97, 0.15),
    Level("gen9", "cycles", "Cycle Count", 0.93, 0.30),
]
RADV_METRICS = {
    "Instructions": "instructions",
    "Latency": "cycles",
    "Pre-Sched VGPRs": "pre_sched_vgprs",
    "Code size": "code_size",
    "Spilled SGPRs": "spilled_sgprs",
    "Spilled VGPRs": "spilled_vgprs",
}
HINT_PAIRS = [("branch", "flatten"), ("rolled", "unroll")]
NOTICEABLE = 0.02
CLOSE = 0.1

# For each hint: the merge instruction's opcode, the place of its control word, and the hint's bit.
_HINTS = {"flatten": (247, 2, 1), "branch": (247, 2, 2), "unroll": (246, 3, 1), "rolled": (246, 3, 2)}
_HEADER_WORDS = 5

Metrics = dict[str, int]
Row = dict[str, str | float]
"""The driver's figures for one shader, by its own names for them."""
Statistics = dict[str, Row]


class Point(NamedTuple):
    shader: str
    real: float
    ours: float


def with_hint(spirv: bytes, hint: str | None) -> bytes:
    """Returns the module with one hint on every if, or on every loop."""
    if hint is None:
        return spirv
    opcode, place, bit = _HINTS[hint]
    words = np.frombuffer(spirv, "<u4").tolist()
    start = _HEADER_WORDS
    while start < len(words):
        length, found = divmod(words[start], 1 << 16)
        if found == opcode:
            words[start + place] = words[start + place] & ~0b11 | bit
        start += max(length, 1)
    return np.array(words, "<u4").tobytes()


def ranks(values: Iterable[float]) -> np.ndarray:
    """Ranks the values. Equal ones share their mean rank."""
    _, inverse, counts = np.unique(list(values), return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]


def rank_correlation(points: Sequence[Point]) -> float:
    real, ours = ranks(point.real for point in points), ranks(point.ours for point in points)
    return float(np.corrcoef(real, ours)[0, 1]) if len(points) > 1 and real.std() and ours.std() else math.nan


def relative_errors(points: Sequence[Point]) -> np.ndarray:
    return np.array([(point.ours - point.real) / max(point.real, 1) for point in points])


def agreement(points: Sequence[Point]) -> float:
    """Returns the share that moves the same way. Not moving at all counts against us."""
    return sum(point.real * point.ours > 0 for point in points) / len(points)


def _compile(path: Path, hint: str | None, rows: dict[str, Row], knobs: dict[str, str]) -> dict[str, Metrics | str]:
    """Returns, for each target that has a row, the metrics of the variant that the row describes, or an error."""
    data = with_hint(path.read_bytes(), hint)
    results: dict[str, Metrics | str] = {}
    for program in compile_shader("spirv", data, [configure(settings=knobs)], list(rows)):
        row, code = rows[program.target], program.code
        is_chosen = code and row.get("stage") == "comp" and code.variant == f"SIMD{row.get('wave_size')}"
        if is_chosen or program.target not in results:
            results[program.target] = code.metrics if code else str(program.error)
    return results


def recorded_statistics(path: Path) -> Statistics:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["shader"]: row for row in csv.DictReader(file) if row["status"] == "ok"}


def radv_statistics(folder: Path, shaders: list[str], hint: str | None, jobs: int, gpu: str) -> Statistics:
    """Asks the installed RADV. Names the shaders that it does not compile, and leaves them out."""
    statistics: Statistics = {}
    with tempfile.TemporaryDirectory() as scratch, open_toolchain("radv", Settings(jobs=jobs)) as toolchain:
        for shader in shaders:
            copy = Path(scratch, shader)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(with_hint((folder / shader).read_bytes(), hint))
        copies = find_shaders(["."], base=Path(scratch))
        for program, *_ in toolchain.measure(copies, [toolchain.configure({})], [gpu]):
            if program.status == "ok":
                statistics[program.shader] = {name: program.metrics[metric] for name, metric in RADV_METRICS.items()}
            else:
                print(f"{program.shader} (RADV, {hint or 'no hint'}): {program.error}", file=sys.stderr)
    return statistics


class Calibration:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._knobs = dict(setting.partition("=")[::2] for setting in options.set)
        self.misses = 0

    def levels(self, targets: list[str]) -> dict[Level, list[Point]]:
        hint = self._options.hint
        real = {target: self._statistics(target, hint) for target in targets}
        ours = self._measure(real, hint)
        found = {}
        print(f"{'Levels':<44}{'shaders':>8}  {'rank correlation':<22}{'median error':<22}within 10%  median bias")
        for level in (level for level in LEVELS if level.target in targets):
            found[level] = [
                Point(shader, float(real[level.target][shader][level.statistic]), metrics[level.metric])
                for shader, metrics in ours[level.target].items()
            ]
            if found[level]:
                self._print_level(level, found[level])
        for target in targets:
            self._print_spills(target, real[target], ours[target])
        return {level: points for level, points in found.items() if points}

    def _print_level(self, level: Level, points: list[Point]) -> None:
        correlation, errors = rank_correlation(points), relative_errors(points)
        error = float(np.median(np.abs(errors)))
        print(
            f"{f'{level.target} {level.metric} ({level.statistic})':<44}{len(points):>8}  "
            + self._figure(f"{correlation:.3f}", f">= {level.correlation}", correlation >= level.correlation)
            + self._figure(f"{error:.1%}", f"<= {level.error:.0%}", error <= level.error)
            + f"{np.mean(np.abs(errors) <= CLOSE):<12.0%}{np.median(errors):+.1%}"
        )
        by_ratio = sorted(points, key=lambda point: -abs(math.log((point.ours + 1) / (point.real + 1))))
        for shader, expected, got in by_ratio[: self._options.outliers]:
            print(f"    real {expected:>8.0f}  ours {got:>8.0f}  {shader}")

    def _print_spills(self, target: str, real: Statistics, ours: dict[str, Metrics]) -> None:
        """Says how often the two agree on whether a shader spills, if any does."""
        there = {shader for shader in ours if any(float(real[shader].get(name, 0)) for name in DRIVERS[target].spills)}
        here = {shader for shader, metrics in ours.items() if metrics["spills"]}
        if there or here:
            same = 1 - len(there ^ here) / len(ours)
            print(f"{target} spills in {len(here)} and the driver in {len(there)}: they agree on {same:.1%}")
            for shader in sorted(there ^ here)[: self._options.outliers]:
                print(f"    {'ours' if shader in here else 'real'} alone  {shader}")

    def changes(self, target: str) -> None:
        driver = DRIVERS[target]
        print(f"\n{f'{target}, where the driver moves by over {NOTICEABLE:.0%}':<44}{'shaders':>8}  ", end="")
        print(f"{'same direction':<22}rank correlation")
        for hints in HINT_PAIRS:
            before, after = (self._statistics(target, hint) for hint in hints)
            moved: dict[str, dict[str, float]] = {metric: {} for metric in driver.changes}
            for shader in sorted(before.keys() & after.keys()):
                for metric, statistic in driver.changes.items():
                    relative = float(after[shader][statistic]) / float(before[shader][statistic]) - 1
                    if abs(relative) > NOTICEABLE:
                        moved[metric][shader] = relative
            shaders = {shader for found in moved.values() for shader in found}
            first, second = (
                self._measure({target: {shader: rows[shader] for shader in shaders}}, hint)[target]
                for hint, rows in zip(hints, (before, after), strict=True)
            )
            for metric, real in moved.items():
                points = [
                    Point(shader, relative, second[shader][metric] / first[shader][metric] - 1)
                    for shader, relative in real.items()
                    if shader in first and shader in second
                ]
                if points:
                    self._print_change(f"{hints[0]} to {hints[1]}: {metric}", driver.agreement, points)

    def _print_change(self, title: str, goal: float, points: list[Point]) -> None:
        same = agreement(points)
        figure = self._figure(f"{same:.1%}", f">= {goal:.0%}", same >= goal)
        print(f"{title:<44}{len(points):>8}  {figure}{rank_correlation(points):.3f}")
        worst = sorted(points, key=lambda point: (point.real * point.ours > 0, -abs(point.real - point.ours)))
        for shader, expected, got in worst[: self._options.outliers]:
            print(f"    real {expected:>+8.1%}  ours {got:>+8.1%}  {shader}")

    def _figure(self, figure: str, goal: str, is_met: bool) -> str:
        self.misses += not is_met
        return f"{figure} ({goal}){'' if is_met else ' MISS'}".ljust(22)

    def _statistics(self, target: str, hint: str | None) -> Statistics:
        options, driver = self._options, DRIVERS[target]
        if options.statistics:
            recorded = recorded_statistics(options.statistics / driver.file(hint))
            return {shader: row for shader, row in recorded.items() if fnmatch(shader, options.only)}
        names = sorted(path.relative_to(options.shaders).as_posix() for path in options.shaders.rglob("*.spv"))
        wanted = [name for name in names if fnmatch(name, options.only)]
        return radv_statistics(options.shaders, wanted, hint, options.jobs, driver.gpu)

    def _measure(self, real: dict[str, Statistics], hint: str | None) -> dict[str, dict[str, Metrics]]:
        """Compiles the shaders that each target has statistics for. One that fails is named, and counts as a miss."""
        measured: dict[str, dict[str, Metrics]] = {target: {} for target in real}
        with ProcessPoolExecutor(self._options.jobs, multiprocessing.get_context("spawn")) as pool:
            jobs = {}
            for shader in sorted({shader for statistics in real.values() for shader in statistics}):
                rows = {target: statistics[shader] for target, statistics in real.items() if shader in statistics}
                jobs[shader] = pool.submit(_compile, self._options.shaders / shader, hint, rows, self._knobs)
            for shader, job in jobs.items():
                for target, result in job.result().items():
                    if isinstance(result, str):
                        self.misses += 1
                        print(f"{shader} ({target}, {hint or 'no hint'}): {result}", file=sys.stderr)
                    else:
                        measured[target][shader] = result
        return measured


_PANEL, _MARGIN, _COLUMNS = 220, 50, 3


def scatter_plot(levels: dict[Level, list[Point]]) -> str:
    """Draws a panel for each level, with ours against real on logarithmic axes."""
    cell = _PANEL + _MARGIN + 20
    width, height = min(len(levels), _COLUMNS) * cell, math.ceil(len(levels) / _COLUMNS) * cell
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="11" text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for index, (level, points) in enumerate(levels.items()):
        row, column = divmod(index, _COLUMNS)
        lines += [
            f'<g transform="translate({column * cell + _MARGIN} {row * cell + 28})">',
            *_panel(level, points),
            "</g>",
        ]
    return "\n".join([*lines, "</svg>", ""])


def _panel(level: Level, points: list[Point]) -> list[str]:
    logs = [math.log10(max(value, 1)) for point in points for value in (point.real, point.ours)]
    low = math.floor(min(logs))
    high = max(max(logs) + 0.1, low + 1)

    def place(value: float) -> int:
        return round((math.log10(max(value, 1)) - low) / (high - low) * _PANEL)

    middle = _PANEL // 2
    dots = dict.fromkeys(f"M{place(point.real)} {_PANEL - place(point.ours)}h0" for point in points)
    lines = [
        f'<text x="{middle}" y="-8" font-weight="bold">{level.target} {level.metric}</text>',
        f'<text x="{middle}" y="{_PANEL + 30}">real: {level.statistic}</text>',
        f'<text transform="translate(-36 {middle}) rotate(-90)">simulated</text>',
        f'<path d="M0 0H{_PANEL}V{_PANEL}H0zM0 {_PANEL}L{_PANEL} 0" fill="none" stroke="#999"/>',
        f'<path d="{"".join(dots)}" stroke="#1c64b4" stroke-opacity=".7" stroke-width="4" stroke-linecap="round"/>',
    ]
    for tick in (10**power for power in range(low, math.floor(high) + 1)):
        label = f"{tick // 1000}k" if tick >= 1000 else tick
        lines.append(f'<text x="{place(tick)}" y="{_PANEL + 14}">{label}</text>')
        lines.append(f'<text x="-4" y="{_PANEL - place(tick) + 4}" text-anchor="end">{label}</text>')
    return lines


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument(
        "--statistics", type=Path, metavar="FOLDER", help="the drivers' figures, in place of asking RADV"
    )
    parser.add_argument("--target", action="append", choices=list(DRIVERS), help="default: vega")
    parser.add_argument("--part", choices=["levels", "changes"], help="default: both")
    parser.add_argument("--hint", choices=list(_HINTS), help="for the levels, put this on every if or every loop")
    parser.add_argument("--only", default="*", metavar="GLOB", help="measure only these shaders")
    parser.add_argument("--set", action="append", default=[], metavar="KNOB=VALUE")
    parser.add_argument("--outliers", type=int, default=0, metavar="N", help="list the N worst under each figure")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="write a scatter plot of the levels, as SVG")
    parser.add_argument("--jobs", type=int, default=1, metavar="N")
    options = parser.parse_args(arguments)
    targets = options.target or ["vega"]
    if not options.statistics and any(DRIVERS[target].name != "radv" for target in targets):
        parser.error("gen9 can be compared only with --statistics")
    calibration = Calibration(options)
    try:
        if options.part != "changes":
            levels = calibration.levels(targets)
            if not levels:
                parser.error("no shader was measured")
            if options.plot:
                options.plot.write_text(scatter_plot(levels), encoding="utf-8")
        for target in targets if options.part != "levels" else ():
            calibration.changes(target)
    except (OSError, ConfigurationError, ToolchainError) as error:
        parser.error(str(error))
    return 1 if calibration.misses else 0


if __name__ == "__main__":
    sys.exit(main())
