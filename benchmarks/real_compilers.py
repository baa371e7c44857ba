"""Checks the `radv`, `anv` and `llvm` toolchains against figures that were made without them, and times them.

    python -m benchmarks.real_compilers radv SHADERS REFERENCE.csv [--target vega10] [--emit asm]
    python -m benchmarks.real_compilers anv SHADERS REFERENCE.csv --drm-shim LIBRARY
    python -m benchmarks.real_compilers llvm FILE.ll... [--llvm 19 22] [--thresholds 0 4 16]

The CSV has a `shader` column, with each .spv's path under SHADERS, and a column for each of the driver's statistics.
Of a shader's SIMD widths, the narrowest is compared.
For LLVM, the reference is `opt | llc` as one would type it, with the object file's disassembly and metadata.
"""

import csv
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.arguments import parser_for
from benchmarks.clocks import cpu_seconds
from shaderdelta.corpus import find_shaders
from shaderdelta.reports.metrics import builtin_metrics
from shaderdelta.toolchains import Settings, open_toolchain

THRESHOLD = "two-entry-phi-node-folding-threshold"
CORE_FIGURES = {"instructions", "sgprs", "vgprs", "code_size"}
IN_METADATA = {
    "vgprs": "vgpr_count",
    "sgprs": "sgpr_count",
    "spilled_vgprs": "vgpr_spill_count",
    "spilled_sgprs": "sgpr_spill_count",
}


def check_driver(arguments):
    table = builtin_metrics()
    with arguments.reference.open(newline="") as file:
        rows = {row["shader"].removesuffix(".spv"): row for row in csv.DictReader(file)}
    start = cpu_seconds()
    options = {name: str(path.absolute()) for name in ("driver", "drm_shim") if (path := getattr(arguments, name))}
    with open_toolchain(arguments.toolchain, Settings(jobs=1, options=options)) as toolchain:
        target = arguments.target or toolchain.default_target
        binaries = [path.relative_to(arguments.shaders) for path in arguments.shaders.rglob("*.spv")]
        shaders = find_shaders(binaries, base=arguments.shaders)
        measured = list(toolchain.measure(shaders, [toolchain.configure({})], [target], emit=arguments.emit))
        print(toolchain.describe().version)
    seconds = cpu_seconds() - start

    agreeing = Counter()
    for program, *_ in measured:
        expected = {table[name].name: value for name, value in rows[program.shader.removesuffix(".spv")].items()}
        differing = {name for name, value in program.metrics.items() if str(value) != expected[name]}
        if differing or program.error:
            details = (f"{name} {program.metrics[name]} for {expected[name]}" for name in sorted(differing))
            print(f"  {program.shader}: {program.error or ', '.join(details)}")
        if program.status == "ok":
            agreeing["instructions, registers and code size"] += not differing & CORE_FIGURES
            agreeing["every statistic"] += not differing
    for what, count in agreeing.items():
        print(f"{count} of {len(rows)} shaders agree in {what}")
    print(f"{len(measured) / seconds:.0f} shaders a CPU-second, start-up included")


def output_of(*command, data=None):
    return subprocess.run(list(map(str, command)), input=data, capture_output=True, check=True).stdout


def by_hand(path, version, threshold):
    """Each kernel's figures, from its object code, where the toolchain reads assembly text."""
    bitcode = output_of(f"opt-{version}", "-passes=default<O2>", f"-{THRESHOLD}={threshold}", path)
    with tempfile.NamedTemporaryFile() as file:
        output_of(f"llc-{version}", "-O2", "-mcpu=gfx900", "-filetype=obj", "-o", file.name, data=bitcode)
        listing = output_of(f"llvm-objdump-{version}", "--syms", "--disassemble", file.name).decode()
        notes = output_of(f"llvm-readelf-{version}", "--notes", file.name).decode()
    addresses = [int(address, 16) for address in re.findall(r"^\t[a-z].*// ([0-9A-F]{12}):", listing, re.M)]
    symbols = re.findall(r"^(\w{16}) .* F \.text\s+(\w{16}) (?:\.\w+ )?(\S+)$", listing, re.M)
    extents = {name: range(int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in symbols}
    kernels = {}
    for text in re.split(r"^  - ", notes, flags=re.M):
        if fields := dict(re.findall(r"^    \.(\w+): +(\S+)$", text, re.M)):
            extent = extents[fields["name"]]
            kernels[fields["name"]] = {
                "instructions": sum(address in extent for address in addresses),
                "code_size": len(extent),
                **{metric: int(fields[field]) for metric, field in IN_METADATA.items()},
            }
    return kernels


def check_llvm(arguments):
    shaders = find_shaders(arguments.files)
    with open_toolchain("llvm", Settings(jobs=1)) as toolchain:
        for version in arguments.llvm:
            for threshold in arguments.thresholds:
                configuration = toolchain.configure({"llvm": version, THRESHOLD: threshold})
                totals = Counter()
                for programs in toolchain.measure(shaders, [configuration], ["gfx900"]):
                    ours = {program.entry: program.metrics for program in programs}
                    for kernel, expected in by_hand(programs[0].shader, version, threshold).items():
                        metrics = ours.get(kernel, {})
                        differing = [name for name in expected if metrics.get(name) != expected[name]]
                        for name in differing:
                            print(f"  {kernel}: {name} {metrics.get(name)} for {expected[name]}")
                        totals.update(kernels=1, agreeing=not differing, instructions=metrics.get("instructions", 0))
                print(
                    f"{toolchain.version(configuration)}, threshold {threshold}: {totals['agreeing']} of "
                    f"{totals['kernels']} kernels agree; {totals['instructions']} instructions"
                )


def main():
    parser = parser_for(__doc__)
    checks = parser.add_subparsers(required=True)
    for name in ("radv", "anv"):
        driver = checks.add_parser(name)
        driver.add_argument("shaders", type=Path)
        driver.add_argument("reference", type=Path)
        driver.add_argument("--target")
        driver.add_argument("--driver", type=Path)
        driver.add_argument("--drm-shim", type=Path)
        driver.add_argument("--emit", action="append", default=[], choices=["asm", "ir"])
        driver.set_defaults(check=check_driver, toolchain=name)
    llvm = checks.add_parser("llvm")
    llvm.add_argument("files", type=Path, nargs="+")
    llvm.add_argument("--llvm", nargs="+", default=["19"])
    llvm.add_argument("--thresholds", nargs="+", type=int, default=[0, 4, 16])
    llvm.set_defaults(check=check_llvm)
    arguments = parser.parse_args()
    arguments.check(arguments)


if __name__ == "__main__":
    main()
