"""Compiles IR for an AMD chip, runs it against the interpreter, and hands it to LLVM's assembler."""

import re
import subprocess

from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.runner import Runner
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.compiler.verify import Checker
from testkit.programs import require_program

SHRUNK = {"max_vgprs": 16, "max_sgprs": 24}

# For each chip: the target, its knobs, and the arguments of LLVM's assembler.
CHIPS = {
    "vega": ("vega", {}, ["-mcpu=gfx900"]),
    "wave64": ("rdna2", {"wave_size": "64"}, ["-mcpu=gfx1030", "-mattr=+wavefrontsize64"]),
    "wave32": ("rdna2", {"wave_size": "32"}, ["-mcpu=gfx1030", "-mattr=+wavefrontsize32"]),
}


def target_and_knobs(chip, settings):
    target, own, _ = CHIPS[chip]
    return target, {f"{target}.{name}": value for name, value in (own | settings).items()}


def compile_module(module, checker=None, chip="vega", **settings):
    target, values = target_and_knobs(chip, settings)
    knobs = Knobs(values)
    Runner(module, knobs, checker, validate_each_pass=True).run(TARGETS[target].lowering)
    (code,) = TARGETS[target].generate(module, knobs)
    return code


def verified(module, **settings):
    checker = Checker(module)
    code = compile_module(module, checker, **settings)
    assert checker.check_code(module, code.simulate).name == "match"
    return code


def lines(code):
    return [line.text for block in code.blocks for line in block.lines]


def mnemonics(code):
    """Without the suffix that names the encoding."""
    return [re.sub(r"_e(32|64)$", "", text.split()[0]) for text in lines(code)]


def assert_llvm_agrees(programs, chip="vega"):
    """LLVM must accept every instruction, and give each program the size that was reported for it."""
    assembler = require_program("llvm-mc-19", "llvm-mc", package="llvm-19")
    texts = [code.assembly.replace("BB", f"P{number}_") for number, code in enumerate(programs)]
    texts = [re.sub(r"mrt(\d\d|[89])", "mrt7", text) for text in texts]  # some tests have more outputs than any API
    command = [assembler, "-triple=amdgcn-amd-amdhsa", *CHIPS[chip][2], "-show-encoding"]
    run = subprocess.run(command, input="".join(texts), capture_output=True, text=True, check=False)
    assert not run.stderr, run.stderr[:3000]
    sizes = iter(encoding.count(",") + 1 for encoding in re.findall(r"encoding: \[(.*)\]", run.stdout))
    for code in programs:
        found = [(next(sizes), text) for text in lines(code)]
        assert sum(size for size, _ in found) == code.metrics["code_size"], found
        assert len(found) == code.metrics["instructions"]
