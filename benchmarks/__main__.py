"""Runs the speed benchmarks one after another, each in a process of its own. docs/performance.md has their figures.

    python -m benchmarks [NAME...] [--shaders FOLDER]

Each can also be run alone, as `python -m benchmarks.NAME`, with options of its own. So can the long checks, which this
leaves out: calibration, compile_time, faults, large_archive, mesa, million, piglit, real_compilers, reduce and search.
"""

import subprocess
import sys
import time

from benchmarks.arguments import parser_for

# For each, whether it reads shaders.
BENCHMARKS = {
    "cold_compile": True,
    "verification": True,
    "commits": True,
    "first_results": True,
    "sweep": True,
    "start_up": False,
    "storage": False,
    "reports": False,
    "dashboard": False,
    "scaling": False,
    "refusals": False,
    "large_corpus": False,
    "long_history": False,
    "large_repository": False,
    "workers": True,
    "worker_memory": True,
    "job_cost": True,
}


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(BENCHMARKS)}")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}. There are {', '.join(BENCHMARKS)}.")

    failed = []
    for name in arguments.names or BENCHMARKS:
        print(f"\n== {name}", flush=True)
        options = ["--shaders", arguments.shaders] if BENCHMARKS[name] else []
        start = time.monotonic()
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=False).returncode:
            failed.append(name)
        print(f"({name} took {time.monotonic() - start:.0f} s)", flush=True)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
