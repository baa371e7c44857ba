"""The wall time of `shaderdelta --help`, and of the demo to its first page and to its end, with an empty cache.

python -m benchmarks.start_up
"""

import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from benchmarks.arguments import parser_for
from benchmarks.commands import own_environment
from testkit.programs import shaderdelta
from testkit.projects import started


def help_seconds():
    start = time.monotonic()
    shaderdelta("--help").check_returncode()
    return time.monotonic() - start


def time_demo(folder):
    environment = own_environment(folder / "cache")
    start = time.monotonic()
    with started("demo", folder / "demo", env=environment, stderr=subprocess.DEVNULL) as demo:
        with urlopen(re.search(r"http://\S+", demo.stdout.readline())[0]) as page:
            page.read()
        print(f"the demo's first page: {time.monotonic() - start:.1f} s", flush=True)
        next(line for line in demo.stdout if "Ctrl-C" in line)
        print(f"the whole demo: {time.monotonic() - start:.0f} s")


def main():
    parser_for(__doc__).parse_args()
    print(f"--help: {statistics.median(help_seconds() for _ in range(11)):.2f} s, the median of 11", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        time_demo(Path(folder))


if __name__ == "__main__":
    main()
