"""Defines the table of metrics: names, aliases, units and which direction is better."""

import functools
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

from ..support.errors import InputError
from ..support.text import read_text
from ..support.toml import parse_toml

_DIRECTIONS = {"lower": False, "higher": True}


@dataclass(frozen=True)
class Metric:
    name: str
    aliases: tuple[str, ...] = ()
    unit: str = ""
    higher_is_better: bool = False
    meaning: str = ""
    roles: tuple[str, ...] = ()
    """The roles that metrics.toml explains. Only built-in metrics have any."""


def normalise(spelling: str) -> str:
    """Turns a spelling into a name: `Pre-Sched VGPRs` becomes `pre_sched_vgprs`."""
    return re.sub(r"[\W_]+", "_", spelling.casefold()).strip("_") or spelling


class MetricTable:
    """Finds a metric by any of its spellings. One that the table lacks is better when lower."""

    def __init__(self, metrics: Iterable[Metric] = ()) -> None:
        self._metrics = {metric.name: metric for metric in metrics}
        self._by_spelling = {normalise(alias): metric for metric in self for alias in metric.aliases}
        self._by_spelling.update(self._metrics)

    def __iter__(self) -> Iterator[Metric]:
        return iter(self._metrics.values())

    def __getitem__(self, spelling: str) -> Metric:
        name = normalise(spelling)
        return self._by_spelling.get(name) or Metric(name)

    def extended(self, entries: Mapping[str, object], source: str) -> "MetricTable":
        """Returns this table with TOML entries such as `occupancy = {better = "higher"}` applied."""
        metrics = dict(self._metrics)
        for spelling, entry in entries.items():
            metric = _apply(self[spelling], entry, f"{source}: metric '{spelling}'")
            # The later entry wins an alias, and absorbs a metric that it names as one.
            claimed = {normalise(alias) for alias in metric.aliases}
            metrics = {name: other for name, other in metrics.items() if name not in claimed | {metric.name}}
            metrics[metric.name] = metric
        return MetricTable(metrics.values())


def _apply(metric: Metric, entry: object, place: str) -> Metric:
    if not isinstance(entry, Mapping):
        raise InputError(f'{place} must be a table, such as {{ better = "higher" }}.')
    for key, value in entry.items():
        match key, value:
            case "aliases", list() if all(isinstance(alias, str) for alias in value):
                metric = replace(metric, aliases=(*metric.aliases, *value))
            case "unit", str():
                metric = replace(metric, unit=value)
            case "better", str() if value.casefold() in _DIRECTIONS:
                metric = replace(metric, higher_is_better=_DIRECTIONS[value.casefold()])
            case _:
                raise InputError(
                    f"{place}: cannot use {key} = {value!r}. "
                    'Give aliases (a list of strings), unit (a string) or better ("lower" or "higher").'
                )
    return metric


@functools.cache
def builtin_metrics() -> MetricTable:
    text = resources.files(__package__).joinpath("metrics.toml").read_text(encoding="utf-8")
    metrics = []
    for name, entry in tomllib.loads(text).items():
        metric = Metric(name, meaning=entry.pop("meaning", ""), roles=tuple(entry.pop("roles", ())))
        metrics.append(_apply(metric, entry, f"metrics.toml: metric '{name}'"))
    return MetricTable(metrics)


def _with_role(role: str) -> tuple[str, ...]:
    return tuple(metric.name for metric in builtin_metrics() if role in metric.roles)


HEADLINE_METRICS = _with_role("headline")
SPILL_METRICS = _with_role("spills")
REGISTER_METRICS = _with_role("registers")
OCCUPANCY_METRICS = _with_role("occupancy")


def load_metrics(path: Path | None, base: MetricTable | None = None) -> MetricTable:
    """Returns the built-in table, or `base`, extended by the `[metrics]` table of a user's TOML file."""
    table = base or builtin_metrics()
    if path is None:
        return table
    entries = parse_toml(read_text(path), path).get("metrics")
    if not isinstance(entries, dict):
        raise InputError(f"{path}: there is no [metrics] table.")
    return table.extended(entries, str(path))
