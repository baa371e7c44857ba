"""Times `shaderdelta report` from start to exit, on generated logs or on a pair that you give.

    python -m benchmarks.reports [--programs N] [--runs N] [--only NAME]... [--shader-db FOLDER]
    python -m benchmarks.reports --logs BEFORE AFTER

In the generated logs a third of the programs change, 3% are on one side only, and 2% repeat their key. With a
checkout of shader-db, given here or in $SHADER_DB, its report.py is timed once on the Intel logs.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.arguments import parser_for

SMALL = 400
APPS = 40
REPORT = ("-m", "shaderdelta.cli", "report")

RADV_HEADER = (
    "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),Stage duration (ns),Executable name,"
    "Subgroup size,Driver pipeline hash,SGPRs,VGPRs,Spilled SGPRs,Spilled VGPRs,Code size,LDS size,Scratch size,"
    "Subgroups per SIMD,Hash,Instructions,Copies,Branches,Latency,Inverse Throughput,VMEM Clause,SMEM Clause,"
    "Pre-Sched SGPRs,Pre-Sched VGPRs\n"
)


class Program(NamedTuple):
    app: int
    number: int
    size: int

    @property
    def spills(self) -> int:
        return self.size % 30 if self.size % 11 == 0 else 0

    @property
    def registers(self) -> int:
        return 4 + self.size // 16 % 15 * 4


def intel_line(program: Program) -> str:
    app, number, size = program
    label = ("VS SIMD8", "FS SIMD8", "FS SIMD16", "FS SIMD32")[number % 4]
    return (
        f"shaders/app{app}/{number // 4}.shader_test - {label} shader: {size} inst, {size // 100 % 3} loops, "
        f"{size * 23} cycles, {program.spills}:{program.spills * 2} spills:fills, {size // 10} sends, "
        f"scheduled with mode top-down, Promoted {size % 3} constants, compacted {size * 16} to {size * 11} bytes.\n\n"
    )


def radeonsi_line(program: Program) -> str:
    app, number, size = program
    return (
        f"shaders/app{app}/{number // 2}.shader_test - Shader Stats: SGPRS: {program.registers * 2} "
        f"VGPRS: {program.registers} Code Size: {size * 6} LDS: 0 Scratch: {program.spills * 256} "
        f"Max Waves: {min(10, 256 // program.registers)} Spilled SGPRs: 0 Spilled VGPRs: {program.spills} "
        "PrivMem VGPRs: 0 LSOutputs: 0 HSOutputs: 0 HSPatchOuts: 0 ESOutputs: 0 GSOutputs: 0 VSOutputs: 3 PSOutputs: 0 "
        f"InlineUniforms: 0 DivergentLoop: 0 ({('VS', 'PS')[number % 2]}, W64)\n"
    )


def radv_line(program: Program) -> str:
    app, number, size = program
    pipeline = f"{number // 2 * 0x9E3779B97F4A7C15 % 2**64:016x}"
    cells = (
        *(f"fossils/shaders/app{app}.0123abcd.1.foz", "GRAPHICS", pipeline, 3052452, 380621, 2466547),
        *(("Vertex Shader", "Fragment Shader")[number % 2], 64, f"0x{pipeline}", program.registers * 2),
        *(program.registers, 0, program.spills, size * 6, 0, program.spills * 256, min(10, 256 // program.registers)),
        *((number + size) * 2654435761 % 2**32, size, size // 10, size // 50, size * 9, size * 2, size // 40),
        *(size // 30, program.registers - 1, program.registers - 2),
    )
    return ",".join(map(str, cells)) + "\n"


def json_line(program: Program) -> str:
    app, number, size = program
    metrics = {"instructions": size, "cycles": size * 9, "registers": program.registers, "spills": program.spills}
    fields = {"entry": "main", "stage": "fragment", "variant": None, "target": "vega", "status": "ok"}
    return (
        json.dumps({"shader": f"app{app}/{number}.frag", **fields, "metrics": metrics, "code_hash": f"{size}"}) + "\n"
    )


class Case(NamedTuple):
    line: Callable[[Program], str]
    flags: tuple[str, ...] = ()
    header: str = ""
    programs: int | None = None
    runs: int = 1  # For each of --runs.


CASES = {
    "small": Case(intel_line, programs=SMALL, runs=5),
    "intel": Case(intel_line, ("-s",)),
    "fossilize": Case(radv_line, header=RADV_HEADER),
    "radeonsi": Case(radeonsi_line),
    "json": Case(json_line, ("-s",)),
}


def write_logs(case: Case, programs: int, paths: Sequence[Path]) -> None:
    """Writes as it goes, since a child's peak memory starts from this process's."""
    generator = random.Random(1)
    per_app = -(-programs // APPS // 4) * 4
    with paths[0].open("w") as before, paths[1].open("w") as after:
        for number in range(programs):
            old = Program(number // per_app, number, int(generator.lognormvariate(4.6, 1.3)) + 10)
            changed, luck = generator.random() < 1 / 3, generator.random()
            new = old._replace(size=old.size + generator.choice((-5, -2, -1, 3))) if changed else old
            for log, program, absent in ((before, old, luck < 0.015), (after, new, luck > 0.985)):
                if number % per_app == 0:
                    log.write(case.header)
                log.write(case.line(program) * (0 if absent else 2 if 0.5 < luck < 0.52 else 1))


def measure(name: str, arguments: Sequence[str | Path], runs: int) -> float:
    """Runs Python with these arguments, prints a row of the table, and returns the wall time."""
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{name}: the report failed")
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        samples.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes))
    wall, cpu, memory = zip(*samples, strict=True)
    print(f"| {name} | {statistics.median(wall):.2f} s | {statistics.median(cpu):.2f} s | {max(memory):.0f} MB |")
    return statistics.median(wall)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--programs", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", action="append", choices=CASES)
    parser.add_argument("--logs", nargs=2, type=Path, metavar=("BEFORE", "AFTER"))
    parser.add_argument("--shader-db", type=Path, default=os.environ.get("SHADER_DB"), metavar="FOLDER")
    arguments = parser.parse_args()

    print("| Logs | Wall time | CPU time | Peak memory |\n|---|---|---|---|")
    if arguments.logs:
        measure("given, -s", [*REPORT, *arguments.logs, "-s"], arguments.runs)
        return
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "before"), Path(folder, "after")]
        for name in arguments.only or CASES:
            case = CASES[name]
            programs = case.programs or arguments.programs
            write_logs(case, programs, paths)
            title = ", ".join([name, f"{programs:,} programs", *case.flags])
            seconds[name] = measure(title, [*REPORT, *paths, *case.flags], arguments.runs * case.runs)
            if name == "intel" and arguments.shader_db:
                script = [arguments.shader_db / "report.py", *paths, *case.flags]
                seconds["report.py"] = measure("the same, by report.py", script, 1)
    for name in ("report.py", "radeonsi"):
        if {name, "intel"} <= set(seconds):
            print(f"{name} takes {seconds[name] / seconds['intel']:.1f} times as long as intel")


if __name__ == "__main__":
    main()
