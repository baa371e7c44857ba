"""Decides which revisions run in the sandbox, and what a project lets them see."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...toolchains.sandbox.view import named_paths
from ..git import Revision
from ..patched_trees import TRUSTED, stored_diff
from ..project import Tracker


def needs_sandbox(tracker: Tracker, revision: Revision) -> bool:
    """Returns whether a revision has somebody else's patch, and the project wants those in the sandbox."""
    if not (tracker.settings.sandbox and revision.patch):
        return False
    return not stored_diff(tracker.database, revision.patch).startswith(TRUSTED)


def project_view(tracker: Tracker) -> dict[str, list[str]]:
    """Returns the fields of a `View`. Private files stay hidden even inside a folder that is shown."""
    settings, folder = tracker.settings, tracker.folder.absolute()

    def absolute(setting: str) -> str:
        return os.path.normpath(tracker.path(setting).absolute())

    added = list(map(absolute, settings.sandbox_paths))
    named = named_paths(_texts({"build": settings.build or {}, "options": settings.options}), folder)
    checkouts = {str(folder), str(tracker.repository.root())}
    private = [Path(checkout, name) for checkout in checkouts for name in (".git", ".env", ".shaderdelta")]
    database = [absolute(tracker.database.name + suffix) for suffix in ("", "-wal")]
    hidden = {*checkouts.difference(added), *map(str, private), *database, *map(absolute, settings.corpus or ())}
    shown = sorted({*added, *named})
    return {"shown": shown, "hidden": sorted(filter(os.path.exists, hidden)), "public": settings.public}


def _texts(value: object) -> Iterator[str]:
    """Yields each string of a table that a command or a toolchain gets."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if key not in ("project", "remote", "paths", "constants", "help"):
                yield from _texts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value
