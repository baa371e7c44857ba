"""Computes bootstrap intervals that count a group of near-identical shaders as one sample.

Each resample gives every group a random weight with mean 1 (a Poisson bootstrap), and computes the figure again. With
fewer than four changed groups, more than 2.5% of resamples hold none of them, so the interval reaches zero.

The best of many candidates is also the luckiest, so their intervals are widened until they hold all at once.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..statistics import Interval

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_RESAMPLES = 4000
_ERROR_RATE = 0.05
_MAX_UNITS = 500  # Groups past this many share a weight, which is still a valid resample and bounds the work.


@dataclass(frozen=True)
class Estimate:
    """A relative change, with its 95% interval."""

    value: float
    interval: Interval


class Resampler:
    def __init__(self, groups: Mapping[str, str]) -> None:
        """Takes the group of every shader."""
        units = {group: index % _MAX_UNITS for index, group in enumerate(sorted(set(groups.values())))}
        self._unit_of = {shader: units[group] for shader, group in groups.items()}
        weights = np.random.default_rng(0).poisson(1, (_RESAMPLES, min(len(units), _MAX_UNITS)))
        # A row for each unit. The first column is the corpus as it is.
        self._weights = np.ascontiguousarray(np.vstack([np.ones(weights.shape[1]), weights]).T)

    def units(self, shaders: pl.Series) -> Indices:
        return shaders.replace_strict(self._unit_of, return_dtype=pl.Int64).cast(pl.Int64).to_numpy()

    def sums(self, units: Indices, values: Floats) -> Floats:
        """Returns the sum of the programs' values: first as measured, then in each resample."""
        by_unit = np.bincount(units, values)
        counted = by_unit.nonzero()
        # Not `@`: that wakes BLAS's threads, which on a busy machine takes a hundred times as long as the product.
        return np.asarray(np.einsum("u,ur->r", by_unit[counted], self._weights[counted]))


def ratio(numerators: Floats, denominators: Floats) -> Floats:
    return np.asarray(np.divide(numerators, denominators, np.zeros_like(numerators), where=denominators != 0))


def joint_tail(candidates: Iterable[Floats]) -> float:
    """Returns the share of resamples to cut from each end, so that 95% of them lie within every candidate's interval.

    Unlike Bonferroni's correction, this charges little for candidates that move together, and nothing for equal ones.
    """
    distinct = {samples.tobytes(): samples[1:] for samples in candidates if np.ptp(samples[1:])}
    if len(distinct) < 2:
        return _ERROR_RATE / 2
    nearest_end = np.full(_RESAMPLES, _RESAMPLES)
    for resamples in distinct.values():
        _, places, counts = np.unique(resamples, return_inverse=True, return_counts=True)
        up_to = counts.cumsum()
        nearest_end = np.minimum(nearest_end, np.minimum(up_to, _RESAMPLES - up_to + counts)[places])
    return min(_ERROR_RATE / 2, (float(np.quantile(nearest_end, _ERROR_RATE, method="lower")) - 1) / _RESAMPLES)


def estimate(samples: Floats, tail: float = _ERROR_RATE / 2) -> Estimate:
    low, high = np.quantile(samples[1:], [tail, 1 - tail])
    return Estimate(float(samples[0]), Interval(float(low), float(high)))
