"""Compiles a generated program with every check turned on."""

import random

from shaderdelta.compiler.ir import validate
from shaderdelta.compiler.ir.clone import clone_module
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.passes.inline import leave_one_body
from shaderdelta.compiler.pipeline import PASSES, configure
from shaderdelta.compiler.runner import Runner
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.compiler.verify import Checker

SEEDS = 2
"""A generated program's conditions go both ways on any inputs, so more programs find more than more seeds."""


def random_settings(seed):
    """Values for the passes' knobs, near their defaults, with a pass turned off here and there.

    Every fourth seed keeps the defaults, which most people use and chance would never give.
    """
    if seed % 4 == 0:
        return {}
    chooser = random.Random(f"knobs {seed}")
    settings = {step.enabled.name: chooser.random() > 0.08 for step in PASSES.values()}
    for knob in (knob for step in PASSES.values() for knob in step.knobs):
        if isinstance(knob.default, bool) or knob.choices:
            settings[knob.name] = chooser.choice(knob.choices or (False, True))
        else:
            near = chooser.choice((0, 1, knob.default, knob.default, knob.default + 1, 4 * knob.default + 4))
            settings[knob.name] = min(max(near, knob.minimum), knob.maximum)
    return settings


def try_program(module, settings=None, targets=(), validate_each_pass=False):
    """Validates after every change. Returns the runner's record and the verdicts, or raises CompileError.

    The verdicts are the optimiser's, then one for each variant on each target.
    With `validate_each_pass`, an error names its pass.
    """
    validate(module)
    configuration = configure(settings=settings)
    knobs, checker = Knobs(configuration.knobs), Checker(module, validate_each_pass, SEEDS)
    runner = Runner(module, knobs, checker, validate_each_pass=True)
    runner.run(configuration.steps)
    checker.check(module)
    verdicts = [checker.verdict]
    for target in map(TARGETS.get, targets):
        lowered, fork = clone_module(module), checker.fork()
        Runner(lowered, knobs, fork, validate_each_pass=True).run([leave_one_body, *target.lowering])
        verdicts += [fork.check_code(lowered, code.simulate, target.name) for code in target.generate(lowered, knobs)]
    return runner.record, verdicts
