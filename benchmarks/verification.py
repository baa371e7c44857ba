"""The CPU time of a cold compile with `--verify`, beside that of the same compile without it.

    python -m benchmarks.verification [--shaders FOLDER] [--target NAME] [--every N]

The two take turns, shader by shader, so that a slow spell of the machine costs them alike.
"""

import gc
import time
from collections import Counter

from benchmarks.arguments import parser_for
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.targets import TARGETS


def timed_compile(spirv, configuration, target, verify):
    """Returns the seconds, and each program's verdict or else its status."""
    start = time.process_time()
    programs = compile_shader("spirv", spirv, [configuration], [target], verify)
    gc.collect(1)  # as after each request
    return time.process_time() - start, [program.verified or program.status for program in programs]


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--target", choices=TARGETS, default="vega")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth shader")
    arguments = parser.parse_args()
    paths = sorted(arguments.shaders.rglob("*.spv"))[:: arguments.every]
    configuration = configure()
    timed_compile(paths[0].read_bytes(), configuration, arguments.target, verify=True)  # imports the front end
    gc.freeze()
    gc.set_threshold(100_000, 10, 10)  # as in the compiler's own process

    seconds, outcomes = Counter(), Counter()
    for index, path in enumerate(paths):
        for verify in (False, True) if index % 2 else (True, False):  # the second finds warmer caches
            elapsed, found = timed_compile(path.read_bytes(), configuration, arguments.target, verify)
            seconds[verify] += elapsed
            outcomes.update(found if verify else ())

    plain, verified = (1000 * seconds[verify] / len(paths) for verify in (False, True))
    print(f"{len(paths)} shaders: {', '.join(f'{count} {name}' for name, count in outcomes.most_common())}")
    print(f"{arguments.target}: {plain:.0f} ms each, and {verified:.0f} ms verified: {verified / plain:.1f} times")


if __name__ == "__main__":
    main()
