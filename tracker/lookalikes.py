"""The groups of look-alike shaders in a run's corpus, worked out once for each corpus version."""

from itertools import chain

from .privacy.audience import unrestricted
from .project import Tracker
from .shaders import load_listing, load_shaders
from .storage.blobs import value_hash
from .storage.schema import Run

_SHADERS_AT_ONCE = 500


def lookalike_groups(tracker: Tracker, run: Run) -> dict[str, str]:
    """Maps each shader's name to the first name in its group. It is empty for an imported run."""
    from ..corpus import lookalikes  # It loads NumPy, which most commands do without.

    if run.corpus is None:
        return {}
    memos, basis = tracker.memos("lookalikes", dict[str, str]), value_hash(lookalikes.VERSION, run.corpus)
    memos.fetch([basis])
    if groups := memos.get(basis):
        return groups
    listing = load_listing(tracker.database, run.corpus)
    parts = (listing[start : start + _SHADERS_AT_ONCE] for start in range(0, len(listing), _SHADERS_AT_ONCE))
    shaders = chain.from_iterable(load_shaders(tracker.database, part) for part in parts)
    with unrestricted():
        return memos.keep(basis, lookalikes.group_lookalikes(shaders))
