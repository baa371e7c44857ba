"""The groups of look-alike shaders in a run's corpus, worked out once for each corpus version."""

import json
from itertools import chain

from ..corpus import lookalikes
from .project import Tracker
from .shaders import load_listing, load_shaders
from .storage import blobs
from .storage.schema import Blob, Run

_SHADERS_AT_ONCE = 500


def lookalike_groups(tracker: Tracker, run: Run) -> dict[str, str]:
    """For each shader's name, the first name in its group. Empty for an imported run, which has no shaders."""
    if run.corpus is None:
        return {}
    database, key = tracker.database, blobs.value_hash("lookalikes", lookalikes.VERSION, run.corpus)
    with database.read() as session:
        if stored := blobs.get(session, Blob, [key]):
            return dict(json.loads(stored[key]))
    listing = load_listing(database, run.corpus)
    parts = (listing[start : start + _SHADERS_AT_ONCE] for start in range(0, len(listing), _SHADERS_AT_ONCE))
    groups = lookalikes.group_lookalikes(chain.from_iterable(load_shaders(database, part) for part in parts))
    with database.write() as session:
        blobs.put(session, Blob, {key: blobs.canonical_json(groups)})
    return groups
