"""Generated control-flow graphs give the same results, once structured, as they do in `lli`."""

import os

from shaderdelta.compiler.frontends.llvm import read_llvm
from shaderdelta.compiler.ir import validate
from tests.compiler.llvm.graphs import generate
from tests.compiler.llvm.running import optimize, run, run_lli, seeded_rows

GRAPHS = int(os.environ.get("SHADERDELTA_TESTS_GRAPHS", "120"))
BATCH = 200


def test_generated_graphs_agree_with_lli():
    for first in range(0, GRAPHS, BATCH):
        seeds = range(first, min(first + BATCH, GRAPHS))
        functions = {f"graph{seed}": generate(f"graph{seed}", seed, size=2 + seed % 24) for seed in seeds}
        text, rows = "".join(functions.values()), seeded_rows(first)
        expected = run_lli(text, list(functions), rows)
        for entry in read_llvm(text):
            module = entry.translate()
            validate(module)
            assert run(module, rows) == [expected[entry.name]], functions[entry.name]
            assert run(optimize(module), rows) == [expected[entry.name]], "optimised:\n" + functions[entry.name]
