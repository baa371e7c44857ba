"""The CPU time of a cold compile on each simulated target, beside the time that RADV takes to create a pipeline.

    python -m benchmarks.cold_compile [--shaders FOLDER]

The compilers take turns, shader by shader, so that a slow spell of the machine costs them alike.
"""

import gc
import time
from collections import Counter

from benchmarks.arguments import parser_for
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.corpus import Shader
from shaderdelta.toolchains import Settings, open_toolchain


def simulated_seconds(spirv, configuration, target):
    start = time.process_time()
    programs = compile_shader("spirv", spirv, [configuration], [target])
    compiled = all(program.code and program.code.code_hash for program in programs)
    del programs
    gc.collect(1)
    return time.process_time() - start if compiled else None


def aco_seconds(radv, configuration, spirv):
    """The driver's own CPU time in vkCreate*Pipelines. A graphics pipeline has a small second stage."""
    (programs,) = radv.measure([Shader("shader", "app", "spirv", spirv)], [configuration], ["vega10"])
    return sum(program.seconds for program in programs) if all(each.status == "ok" for each in programs) else None


def main():
    paths = sorted(parser_for(__doc__, shaders=True).parse_args().shaders.rglob("*.spv"))
    gc.set_threshold(100_000, 10, 10)  # It collects as the compiler's own process does, and counts that time.
    totals, shaders, configuration = Counter(), 0, configure()
    with open_toolchain("radv", Settings(jobs=1)) as radv:
        defaults = radv.configure({})
        for spirv in (path.read_bytes() for path in paths):
            seconds = {target: simulated_seconds(spirv, configuration, target) for target in TARGETS}
            seconds["ACO"] = aco_seconds(radv, defaults, spirv)
            if None not in seconds.values():
                totals.update(seconds)
                shaders += 1

    print(f"{shaders} of {len(paths)} shaders compile everywhere. ACO: {1000 * totals['ACO'] / shaders:.1f} ms each")
    for target in TARGETS:
        print(
            f"{target}: {1000 * totals[target] / shaders:.0f} ms each, {totals[target] / totals['ACO']:.1f} times ACO"
        )


if __name__ == "__main__":
    main()
