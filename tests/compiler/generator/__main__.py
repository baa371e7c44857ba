"""Tries the compiler on many generated programs, under random knob values, with every check turned on.

    python -m tests.compiler.generator 20000
    python -m tests.compiler.generator 500 --target gen9 --pressure 40 --set gen9.registers=32
    python -m tests.compiler.generator 1 --first 1234 --show

It prints each failure with its seed, then the totals. The exit status is 1 if anything failed.
"""

import argparse
import sys
import time
from collections import Counter

from shaderdelta.compiler.errors import CompileError
from shaderdelta.compiler.ir import format_module
from tests.compiler.generator import generate, random_settings, try_program


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--size", type=int, default=6, help="statements in a program")
    parser.add_argument("--pressure", type=int, default=0, help="values that stay live throughout")
    parser.add_argument("--target", action="append", default=[], help="also run this target's code")
    parser.add_argument("--set", action="append", default=[], metavar="KNOB=VALUE")
    parser.add_argument("--show", action="store_true", help="print each program and its knob values")
    return parser.parse_args()


def try_seed(seed, options, outcomes, fired):
    settings = random_settings(seed) | dict(setting.split("=") for setting in options.set)
    if options.show:
        print(f"# {settings}\n{format_module(generate(seed, options.size, options.pressure))}")
    for validate_each_pass in (False, True):  # the second try names the pass at fault
        try:
            module = generate(seed, options.size, options.pressure)
            record, verdicts = try_program(module, settings, options.target, validate_each_pass)
        except CompileError as error:
            failure = error
            continue
        if not validate_each_pass:
            fired.update(record.fired.keys())
            reasons = [verdict.reason for verdict in verdicts if verdict.reason]
            outcomes["inconclusive" if reasons else "match"] += 1
            for note in record.warnings + reasons[:1]:
                print(f"seed {seed}: {note}", flush=True)
            return
    outcomes[failure.status] += 1
    print(f"seed {seed}: {failure.status}: {failure}", flush=True)


def main():
    options = parse_arguments()
    outcomes, fired = Counter(), Counter()
    for seed in range(options.first, options.first + options.count):
        try_seed(seed, options, outcomes, fired)
        if outcomes.total() % 1000 == 0:
            print(f"{outcomes.total():,} tried", file=sys.stderr)
    print("programs changed:", ", ".join(f"{name} {count:,}" for name, count in fired.most_common()))
    print(", ".join(f"{count:,} {name}" for name, count in outcomes.most_common()), f"in {time.process_time():.0f} s")
    return outcomes["match"] + outcomes["inconclusive"] != options.count


if __name__ == "__main__":
    raise SystemExit(main())
