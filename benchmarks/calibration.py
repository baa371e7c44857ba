"""Measures how well the simulated targets predict the real compilers: ACO for `vega`, ANV for `gen9`.

    python -m benchmarks.calibration [--shaders FOLDER] [--outliers N]
    python -m benchmarks.calibration --shaders FOLDER --statistics FOLDER [--target NAME]... [--plot FILE.svg]

The first asks the installed RADV, which needs no GPU, and so covers only `vega`. The second reads what the drivers
reported: `radv_vega10.csv`, `anv_skl.csv`, and `radv_vega10_HINT.csv` for the same shaders with one hint on every if or
loop. Each has a `shader` column of paths within the shaders' folder, a `status` column, and a column for each of the
driver's statistics. The exit status is 1 if a goal is missed or a shader fails.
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
    real_metric: str | None = None
    """What the `radv` toolchain calls the statistic, if not the same."""


class Change(NamedTuple):
    metric: str
    statistic: str
    agreement: float
    correlation: float = 0.7


FILES = {"vega": "radv_vega10", "gen9": "anv_skl"}
LEVELS = [
    Level("vega", "instructions", "Instructions", 0.97, 0.15),
    Level("vega", "code_size", "Code size", 0.97, 0.15),
    Level("vega", "cycles", "Latency", 0.93, 0.30),
    Level("vega", "registers", "Pre-Sched VGPRs", 0.88, 0.25, "pre_sched_vgprs"),
    Level("gen9", "instructions", "Instruction Count", 0.97, 0.15),
    Level("gen9", "cycles", "Cycle Count", 0.93, 0.30),
]
CHANGES = [Change("instructions", "Instructions", 0.9), Change("cycles", "Latency", 0.8)]
HINT_PAIRS = [("branch", "flatten"), ("rolled", "unroll")]
NOTICEABLE = 0.02

# For each hint: the merge instruction's opcode, the place of its control word, and the hint's bit.
_HINTS = {"flatten": (247, 2, 1), "branch": (247, 2, 2), "unroll": (246, 3, 1), "rolled": (246, 3, 2)}
_HEADER_WORDS = 5

Metrics = dict[str, int]
Statistics = dict[str, dict[str, str | float]]
"""For each shader, the driver's figures by its own names for them."""


class Point(NamedTuple):
    shader: str
    real: float
    ours: float


def with_hint(spirv: bytes, hint: str | None) -> bytes:
    """The module with one hint on every if, or on every loop."""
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
    """Equal values share their mean rank."""
    _, inverse, counts = np.unique(list(values), return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]


def rank_correlation(points: Sequence[Point]) -> float:
    real, ours = ranks(point.real for point in points), ranks(point.ours for point in points)
    return float(np.corrcoef(real, ours)[0, 1]) if len(points) > 1 and real.std() and ours.std() else math.nan


def relative_errors(points: Sequence[Point]) -> np.ndarray:
    return np.array([(point.ours - point.real) / max(point.real, 1) for point in points])


def agreement(points: Sequence[Point]) -> float:
    """The share that moves the same way. Not moving at all counts against us."""
    return sum(point.real * point.ours > 0 for point in points) / len(points)


def _compile(path: Path, hint: str | None, targets: list[str], knobs: dict[str, str]) -> dict[str, Metrics | str]:
    """For each target, the metrics of the narrowest variant, or an error."""
    data = with_hint(path.read_bytes(), hint)
    results: dict[str, Metrics | str] = {}
    for program in compile_shader("spirv", data, [configure(settings=knobs)], targets):
        results.setdefault(program.target, program.code.metrics if program.code else str(program.error))
    return results


def recorded_statistics(folder: Path, target: str, hint: str | None) -> Statistics:
    name = "_".join(filter(None, (FILES[target], hint)))
    with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["shader"]: row for row in csv.DictReader(file) if row["status"] == "ok"}


def radv_statistics(folder: Path, shaders: list[str], hint: str | None, jobs: int) -> Statistics:
    """Names the shaders that RADV does not compile, and leaves them out."""
    names = {level.statistic: level.real_metric or level.metric for level in LEVELS if level.target == "vega"}
    statistics: Statistics = {}
    with tempfile.TemporaryDirectory() as scratch, open_toolchain("radv", Settings(jobs=jobs)) as toolchain:
        for shader in shaders:
            copy = Path(scratch, shader)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(with_hint((folder / shader).read_bytes(), hint))
        copies = find_shaders(["."], base=Path(scratch))
        for program, *_ in toolchain.measure(copies, [toolchain.configure({})], ["vega10"]):
            if program.status == "ok":
                statistics[program.shader] = {name: program.metrics[metric] for name, metric in names.items()}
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
        ours = self._measure(sorted({shader for rows in real.values() for shader in rows}), hint, targets)
        found = {}
        print(f"{'Levels':<44}{'shaders':>8}  {'rank correlation':<22}{'median error':<22}median bias")
        for level in (level for level in LEVELS if level.target in targets):
            points = [
                Point(shader, float(row[level.statistic]), ours[level.target][shader][level.metric])
                for shader, row in real[level.target].items()
                if shader in ours[level.target]
            ]
            if not points:
                continue
            correlation, errors = rank_correlation(points), relative_errors(points)
            error = float(np.median(np.abs(errors)))
            print(
                f"{f'{level.target} {level.metric} ({level.statistic})':<44}{len(points):>8}  "
                + self._figure(f"{correlation:.3f}", f">= {level.correlation}", correlation >= level.correlation)
                + self._figure(f"{error:.1%}", f"<= {level.error:.0%}", error <= level.error)
                + f"{np.median(errors):+.1%}"
            )
            by_ratio = sorted(points, key=lambda point: -abs(math.log((point.ours + 1) / (point.real + 1))))
            for shader, expected, got in by_ratio[: self._options.outliers]:
                print(f"    real {expected:>8.0f}  ours {got:>8.0f}  {shader}")
            found[level] = points
        return found

    def changes(self) -> None:
        print(f"\n{f'Changes on vega, where ACO moves by over {NOTICEABLE:.0%}':<44}{'shaders':>8}  ", end="")
        print(f"{'rank correlation':<22}same direction")
        for hints in HINT_PAIRS:
            before, after = (self._statistics("vega", hint) for hint in hints)
            moved: dict[Change, dict[str, float]] = {change: {} for change in CHANGES}
            for shader in sorted(before.keys() & after.keys()):
                for change in CHANGES:
                    relative = float(after[shader][change.statistic]) / float(before[shader][change.statistic]) - 1
                    if abs(relative) > NOTICEABLE:
                        moved[change][shader] = relative
            shaders = sorted({shader for found in moved.values() for shader in found})
            first, second = (self._measure(shaders, hint, ["vega"])["vega"] for hint in hints)
            for change, real in moved.items():
                points = [
                    Point(shader, relative, second[shader][change.metric] / first[shader][change.metric] - 1)
                    for shader, relative in real.items()
                    if shader in first and shader in second
                ]
                if points:
                    self._print_change(f"{hints[0]} to {hints[1]}: {change.metric}", change, points)

    def _print_change(self, title: str, change: Change, points: list[Point]) -> None:
        correlation, same = rank_correlation(points), agreement(points)
        print(
            f"{title:<44}{len(points):>8}  "
            + self._figure(f"{correlation:.3f}", f">= {change.correlation}", correlation >= change.correlation)
            + self._figure(f"{same:.1%}", f">= {change.agreement:.0%}", same >= change.agreement).rstrip()
        )
        worst = sorted(points, key=lambda point: (point.real * point.ours > 0, -abs(point.real - point.ours)))
        for shader, expected, got in worst[: self._options.outliers]:
            print(f"    real {expected:>+8.1%}  ours {got:>+8.1%}  {shader}")

    def _figure(self, figure: str, goal: str, is_met: bool) -> str:
        self.misses += not is_met
        return f"{figure} ({goal}){'' if is_met else ' MISS'}".ljust(22)

    def _statistics(self, target: str, hint: str | None = None) -> Statistics:
        options = self._options
        if options.statistics:
            recorded = recorded_statistics(options.statistics, target, hint)
            return {shader: row for shader, row in recorded.items() if fnmatch(shader, options.only)}
        names = sorted(path.relative_to(options.shaders).as_posix() for path in options.shaders.rglob("*.spv"))
        return radv_statistics(
            options.shaders, [name for name in names if fnmatch(name, options.only)], hint, options.jobs
        )

    def _measure(self, shaders: list[str], hint: str | None, targets: list[str]) -> dict[str, dict[str, Metrics]]:
        """A shader that fails is named, and counts as a miss."""
        measured: dict[str, dict[str, Metrics]] = {target: {} for target in targets}
        with ProcessPoolExecutor(self._options.jobs, multiprocessing.get_context("spawn")) as pool:
            jobs = [pool.submit(_compile, self._options.shaders / name, hint, targets, self._knobs) for name in shaders]
            for shader, job in zip(shaders, jobs, strict=True):
                for target, result in job.result().items():
                    if isinstance(result, str):
                        self.misses += 1
                        print(f"{shader} ({target}, {hint or 'no hint'}): {result}", file=sys.stderr)
                    else:
                        measured[target][shader] = result
        return measured


_PANEL, _MARGIN, _COLUMNS = 220, 50, 3


def scatter_plot(levels: dict[Level, list[Point]]) -> str:
    """A panel for each level, with ours against real on logarithmic axes."""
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
    parser.add_argument("--target", action="append", choices=list(FILES), help="default: all that have figures")
    parser.add_argument("--part", choices=["levels", "changes"], help="default: both")
    parser.add_argument("--hint", choices=list(_HINTS), help="for the levels, put this on every if or every loop")
    parser.add_argument("--only", default="*", metavar="GLOB", help="measure only these shaders")
    parser.add_argument("--set", action="append", default=[], metavar="KNOB=VALUE")
    parser.add_argument("--outliers", type=int, default=0, metavar="N", help="list the N worst under each figure")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="write a scatter plot of the levels, as SVG")
    parser.add_argument("--jobs", type=int, default=1, metavar="N")
    options = parser.parse_args(arguments)
    targets = options.target or (list(FILES) if options.statistics else ["vega"])
    if targets != ["vega"] and not options.statistics:
        parser.error("only vega can be compared without --statistics")
    calibration = Calibration(options)
    try:
        if options.part != "changes":
            levels = calibration.levels(targets)
            if not levels:
                parser.error("no shader was measured")
            if options.plot:
                options.plot.write_text(scatter_plot(levels), encoding="utf-8")
        if options.part != "levels" and "vega" in targets:
            calibration.changes()
    except (OSError, ConfigurationError, ToolchainError) as error:
        parser.error(str(error))
    return 1 if calibration.misses else 0


if __name__ == "__main__":
    sys.exit(main())
