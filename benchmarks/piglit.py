"""How many of a seeded sample of piglit's execution tests compile and verify on the built-in compiler.

python -m benchmarks.piglit /usr/lib/x86_64-linux-gnu/piglit [--size 1000] [--seed 0]
"""

import argparse
import gzip
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from shaderdelta.compiler.cache import Cache
from shaderdelta.corpus import find_shaders
from shaderdelta.support.text import decode
from shaderdelta.toolchains import Settings, default_cache_dir
from shaderdelta.toolchains.convert import Converter

_WANTED = re.compile(r"^\[(vertex|fragment|compute) shader\]", re.M)
_UNWANTED = re.compile(r"^\[(geometry|tessellation|\w+ program)|^link error", re.M)


def execution_tests(piglit: Path, seed: int) -> Iterator[tuple[str, str]]:
    """In a seeded order: the names and texts of those that should link and have no stage but the three."""
    paths = sorted(path for path in piglit.rglob("*.shader_test*") if "execution" in path.parts)
    random.Random(seed).shuffle(paths)
    for path in paths:
        text = decode(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        if _WANTED.search(text) and not _UNWANTED.search(text):
            yield str(path.relative_to(piglit)).removesuffix(".gz"), text


def expressible(folder: Path) -> set[str]:
    """The tests whose every stage becomes SPIR-V."""
    converter = Converter(Settings(jobs=1), Cache(default_cache_dir()))
    converted = converter.convert(find_shaders(["."], folder))
    return {shader.name for shader, modules in converted if not any(module.rejection for module in modules)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piglit", type=Path)
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        for name, text in islice(execution_tests(arguments.piglit, arguments.seed), arguments.size):
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_text(text)
        possible = expressible(Path(scratch))
        command = [sys.executable, "-m", "shaderdelta.cli", "compile", ".", "--verify", "--jobs", "1", "--json"]
        finished = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)

    outcomes = defaultdict(set)
    for program in map(json.loads, finished.stdout.splitlines()):
        outcomes[program["shader"]].add(program["verified"] if program["status"] == "ok" else program["status"])
    worst = Counter(
        min(outcomes[name] - {"match"} or {"match"}, key=lambda each: (each == "inconclusive", each))
        for name in possible
    )
    print(finished.stderr)
    print(f"{len(outcomes)} tests, of which {len(possible)} become SPIR-V. Of those:")
    for outcome, count in worst.most_common():
        print(f"{count:6} {outcome} ({count / len(possible):.1%})")
    print("Tracebacks:", (finished.stdout + finished.stderr).count("Traceback (most recent call last)"))


if __name__ == "__main__":
    main()
