import itertools

import numpy as np
import pytest

from shaderdelta.compiler.ir import ops
from shaderdelta.compiler.ir.types import F32

EDGES = np.array([0.0, -0.0, 0.5, 1.0, -1.0, 2.0, 0.1, np.inf, -np.inf, np.nan], np.float32)
BINARY_FLOAT_OPS = [op for op in ops.OPS.values() if op.signature.text == "F F -> F"]


@pytest.mark.parametrize("op", BINARY_FLOAT_OPS, ids=repr)
def test_a_constant_argument_gives_the_bits_that_the_same_value_in_every_lane_gives(op):
    for constant, order in itertools.product(EDGES, (1, -1)):
        with np.errstate(all="ignore"):
            shared, repeated = (ops.evaluate(op, F32, [EDGES, np.full(n, constant)][::order]) for n in (1, len(EDGES)))
        assert shared.tobytes() == repeated.tobytes(), constant
