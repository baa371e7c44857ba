"""Finds the programs that came out differently when they were compiled again."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..reports.stages import format_label

Row = dict[str, Any]


def unsteady_programs(repeats: Sequence[Sequence[Row]]) -> Iterator[str]:
    """A line for each, such as `sky/1.frag FS: instructions 41, then 43`."""
    first, *later = ({_name(row): row for row in rows} for rows in repeats)
    for name in dict.fromkeys(name for rows in (first, *later) for name in rows):
        differences = (_difference(first.get(name), rows.get(name)) for rows in later)
        if difference := next(filter(None, differences), None):
            yield f"{name}: {difference}"


def _name(row: Row) -> str:
    entry = f"({row['entry']})" if row["entry"] not in (None, "main") else ""
    return " ".join(filter(None, [row["shader"], format_label(row["stage"], row["variant"]), entry]))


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
