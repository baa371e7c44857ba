"""Shares the system's files that workers' builds have used, so that a host which never builds can see them upgraded."""

import time
from collections.abc import Mapping

from ..storage.blobs import value_hash
from ..storage.database import Database
from ..storage.memos import Memos

UsedFiles = dict[str, tuple[str, int]]
"""Each path, with the hash of its content and the time in nanoseconds at which a worker reported that."""


def reported_files(database: Database, project_id: int) -> UsedFiles:
    memos = _memos(database, project_id)
    memos.fetch()
    return {path: entry for report in memos.values() for path, entry in report.items()}


def report_files(database: Database, project_id: int, digests: Mapping[str, str]) -> None:
    if new := sorted(digests.keys() - reported_files(database, project_id).keys()):
        _memos(database, project_id).keep(value_hash(new), {path: (digests[path], time.time_ns()) for path in new})


def _memos(database: Database, project_id: int) -> Memos[UsedFiles]:
    return Memos(database, project_id, "system files", dict)
