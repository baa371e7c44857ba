"""How a batch is split into jobs."""

import pytest

from shaderdelta.tracker.queue.batches import shards_of


@pytest.mark.parametrize(("shaders", "compiles", "jobs"), [(4, 1, 4), (277, 1, 19), (314, 32, 314), (30_000, 1, 625)])
def test_shards_cover_the_corpus_once_and_never_grow(shaders, compiles, jobs):
    shards = list(shards_of(shaders, compiles))
    sizes = list(map(len, shards))

    assert [index for shard in shards for index in shard] == list(range(shaders))
    assert sizes == sorted(sizes, reverse=True)
    assert (len(shards), sizes[0] * compiles <= 48) == (jobs, True)
