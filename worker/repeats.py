"""Finds the programs that came out differently when they were compiled again."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..reports.diffs.explanation import ProgramKey

Row = Mapping[str, Any]


def nondeterministic_programs(repeats: Sequence[Sequence[Row]]) -> list[str]:
    """Returns a line for each, such as `sky/1.frag FS: instructions 41, then 43`."""
    first, *later = ({ProgramKey(*(row[name] for name in ProgramKey._fields)): row for row in rows} for rows in repeats)
    keys = dict.fromkeys(key for rows in (first, *later) for key in rows)
    found = {
        key: next(filter(None, (_difference(first.get(key), rows.get(key)) for rows in later)), "") for key in keys
    }
    return [f"{key.name}: {difference}" for key, difference in found.items() if difference]


def _difference(first: Row | None, second: Row | None) -> str | None:
    statuses = [row["status"] if row else "absent" for row in (first, second)]
    if statuses[0] != statuses[1]:
        return f"{statuses[0]}, then {statuses[1]}"
    if first is None or second is None:
        return None
    for metric in first["metrics"] | second["metrics"]:
        if (old := first["metrics"].get(metric)) != (new := second["metrics"].get(metric)):
            return f"{metric} {old}, then {new}"
    return "other code, with the same metrics" if first["code_hash"] != second["code_hash"] else None
