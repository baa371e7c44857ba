"""The CPU time of a threshold sweep against that of one cold compile, and a check that reuse changes nothing.

python -m benchmarks.sweep [--shaders FOLDER] [--target NAME] [--check]
"""

import gc
import time

from benchmarks.arguments import parser_for
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure

THRESHOLDS = (0, 1, 2, 3, 4, 6, 8, 16)


def timed(data, configurations, target):
    start = time.process_time()
    programs = compile_shader("spirv", data, configurations, [target])
    results = [(each.status, each.code and (each.code.metrics, each.code.code_hash)) for each in programs]
    return results, time.process_time() - start


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--target", default="vega")
    parser.add_argument("--check", action="store_true", help="also compile each value cold, and compare")
    arguments = parser.parse_args()
    gc.set_threshold(100_000, 10, 10)  # as in the compiler's own process

    sweep = [configure(settings={"fold_phis.threshold": value}) for value in THRESHOLDS]
    paths = sorted(arguments.shaders.rglob("*.spv"))
    cold_seconds = sweep_seconds = differing = 0
    for path in paths:
        data = path.read_bytes()
        cold_seconds += timed(data, [configure()], arguments.target)[1]
        together, seconds = timed(data, sweep, arguments.target)
        sweep_seconds += seconds
        if arguments.check:
            differing += together != [result for each in sweep for result in timed(data, [each], arguments.target)[0]]

    print(f"one cold run of {len(paths)} shaders: {cold_seconds:.1f} s, {1000 * cold_seconds / len(paths):.0f} ms each")
    print(f"a sweep over {THRESHOLDS}: {sweep_seconds:.1f} s, {sweep_seconds / cold_seconds:.2f} times that")
    if arguments.check:
        print(f"shaders whose results differ from cold compiles: {differing}")


if __name__ == "__main__":
    main()
