"""Damaged input ends in a result or a clear error. `python -m tests.fuzz` does the same at length."""

import random

import pytest

from tests.fuzz.parsers import PARSERS

MUTATIONS = {
    "spirv": 600,
    "llvm": 800,
    "ir": 600,
    "shader_test": 1000,
    "archive": 400,
    "constants": 400,
    "log": 60,
    "patch": 300,
}
USED_FURTHER = 3


@pytest.mark.parametrize("name", PARSERS)
def test_mutated_seeds(name):
    parser, rng = PARSERS[name], random.Random(0)
    assert len(parser.files()) >= len(parser.sources)
    seeds = parser.seeds()
    mutate = parser.mutator(seeds)
    inputs = [mutate(rng, rng.choice(seeds)) for _ in range(MUTATIONS[name])]
    accepted = [data for data in inputs if parser.read(data)]
    assert USED_FURTHER <= len(accepted) < len(inputs)
    for data in accepted[:USED_FURTHER]:
        parser.use(data)
