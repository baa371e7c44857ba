"""Waves for each SIMD, against the figures that LLVM and ACO give."""

import pytest

from shaderdelta.compiler.targets.amd.occupancy import Workgroup, allocated_sgprs, allocated_vgprs, max_waves
from shaderdelta.compiler.targets.amd.vega import VEGA10

MOST_VGPRS_FOR_WAVES = {10: 24, 9: 28, 8: 32, 7: 36, 6: 40, 5: 48, 4: 64, 3: 84, 2: 128, 1: 256}


@pytest.mark.parametrize(("waves", "most"), MOST_VGPRS_FOR_WAVES.items())
def test_vgprs(waves, most):
    fewest = MOST_VGPRS_FOR_WAVES.get(waves + 1, 0) + 1
    assert {
        max_waves(VEGA10, allocated_vgprs(VEGA10, used), 16, Workgroup(64)) for used in range(fewest, most + 1)
    } == {waves}


@pytest.mark.parametrize(("used", "waves"), [(78, 10), (79, 8), (94, 8), (95, 7), (102, 7)])
def test_sgprs_with_vcc(used, waves):
    assert max_waves(VEGA10, 4, allocated_sgprs(VEGA10, used), Workgroup(64)) == waves


@pytest.mark.parametrize(
    ("lanes", "lds", "waves"),
    [
        (64, 1536, 10),
        (64, 1537, 8),
        (256, 16384, 4),
        (256, 16385, 3),
        (64, 65536, 1),
        (128, 0, 8),  # at most 16 workgroups
        (1024, 0, 8),  # a third would not fit whole
    ],
)
def test_workgroups(lanes, lds, waves):
    assert max_waves(VEGA10, 4, 16, Workgroup(lanes, lds)) == waves
