"""Measures how the compiler's CPU time and peak memory grow when a shader grows tenfold in one direction.

    python -m benchmarks.scaling
    python -m benchmarks.scaling --shape phis --stage vega --format llvm --scales 10 100 --profile

Each row gives the figures at both sizes and their ratio: linear growth is x10 or less, and quadratic growth x100.
Memory is how far the stage raised the peak resident size of a process of its own. testkit/shapes.py has the shapes.
"""

import argparse
import cProfile
import gc
import multiprocessing
import pstats
import re
import resource
import signal
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from shaderdelta.compiler.errors import CompileError
from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir import format_module
from shaderdelta.compiler.ir.clone import clone_module
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.passes.inline import leave_one_body
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.runner import Runner
from shaderdelta.compiler.targets import TARGETS
from testkit.shapes import FORMATS, SHAPES

STAGES = ["front-end", "passes", *TARGETS]
CONFIGURATION = configure()
MEMORY_CAP = 4 << 30
MIN_MEGABYTES = 1  # below this, growth of the resident size says more about the allocator than about the stage


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def translate(format, data):
    return read_shader(format, data)[0].translate()


def optimize(module):
    Runner(module, Knobs(CONFIGURATION.knobs)).run(CONFIGURATION.steps)
    format_module(module)
    return module


def generate(target, module):
    module, knobs = clone_module(module), Knobs(CONFIGURATION.knobs)
    Runner(module, knobs).run([leave_one_body, *target.lowering])
    return [code.code_hash for code in target.generate(module, knobs)]


def prepare(stage, format, data):
    """Does the stages before this one, and returns the work that is left."""
    if stage == "front-end":
        return partial(translate, format, data)
    if stage == "passes":
        return partial(optimize, translate(format, data))
    return partial(generate, TARGETS[stage], optimize(translate(format, data)))


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(work):
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # brings the peak down to the present size
    # The process's clock moves only in ticks while a timer is set.
    megabytes, start = peak_megabytes(), time.thread_time()
    work()
    return Cost(time.thread_time() - start, max(peak_megabytes() - megabytes, 0))


def measure_in_child(answers, stage, format, data, options):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    signal.setitimer(signal.ITIMER_PROF, options.seconds)  # which ends the process
    try:
        costs = [measure(prepare(stage, format, data))]
        # The first try pays for the pages that it shares with the parent, which matters only if it was short.
        while len(costs) < 3 and costs[0].seconds < 0.1:
            costs.append(measure(prepare(stage, format, data)))
        answers.send(Cost(min(cost.seconds for cost in costs), costs[0].megabytes))
    except (CompileError, MemoryError, RecursionError) as error:
        answers.send(str(error) or type(error).__name__)


def cost_of(stage, format, data, options):
    """Returns a Cost, or the reason why there is none."""
    answers, sender = multiprocessing.Pipe(duplex=False)
    arguments = (sender, stage, format, data, options)
    child = multiprocessing.get_context("fork").Process(target=measure_in_child, args=arguments)
    child.start()
    sender.close()
    try:
        return answers.recv()
    except EOFError:
        return f"stopped, with a cap of {options.seconds} s"
    finally:
        child.join()


def describe(small, large):
    if refusal := next((cost for cost in (small, large) if isinstance(cost, str)), None):
        return refusal
    times = f"{1000 * small.seconds:8.1f} {1000 * large.seconds:8.0f} ms  x{large.seconds / small.seconds:<5.1f}"
    memory = f"{small.megabytes:6.1f} {large.megabytes:6.1f} MB"
    ratio = f"  x{large.megabytes / small.megabytes:.1f}" if small.megabytes >= MIN_MEGABYTES else ""
    return f"{times} {memory}{ratio}"


def print_profile(work):
    with cProfile.Profile() as profile:
        work()
    pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(30)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES), metavar="SHAPE", help="%(choices)s")
    parser.add_argument("--stage", nargs="+", choices=STAGES, help="by default all, but no target for LLVM IR")
    parser.add_argument("--format", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--scales", nargs=2, type=int, default=[1, 10], help="the two multiples of the usual size")
    parser.add_argument("--seconds", type=int, default=30, help="the cap on one measurement's CPU time")
    parser.add_argument("--profile", action="store_true", help="profile each stage at the larger size")
    return parser.parse_args()


def main():
    options = parse_arguments()
    sys.setrecursionlimit(20_000)  # as in the compiler's own process
    gc.set_threshold(100_000, 10, 10)
    for format in options.format:
        stages = options.stage or (STAGES if format == "spirv" else STAGES[:2])
        for stage in stages:  # so that no measurement pays for an import
            prepare(stage, format, FORMATS[format](SHAPES["blocks"].write(2)))()
        gc.freeze()
        for name in options.shape:
            sizes = [SHAPES[name].usual * scale for scale in options.scales]
            shaders = [FORMATS[format](SHAPES[name].write(size)) for size in sizes]
            for stage in stages:
                figures = describe(*(cost_of(stage, format, data, options) for data in shaders))
                print(f"{format:<6}{name:<15}{sizes[0]:>5} {sizes[1]:>6}  {stage:<10}{figures}", flush=True)
                if options.profile:
                    print_profile(prepare(stage, format, shaders[1]))


if __name__ == "__main__":
    main()
