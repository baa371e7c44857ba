"""Reads a pipeline file and knob settings into a configuration."""

import difflib
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

from .errors import ConfigurationError
from .knobs import Knob, KnobValue
from .passes import all_passes
from .runner import MAX_ROUNDS, STALE_PHI_SOURCES, Steps
from .targets import TARGETS

MAX_FILE_SIZE = 100_000
MAX_GROUP_DEPTH = 8


def _by_name(*knobs: Knob[Any]) -> dict[str, Knob[Any]]:
    found: dict[str, Knob[Any]] = {}
    for knob in knobs:
        if found.setdefault(knob.name, knob) is not knob:
            raise ImportError(f"two knobs are named {knob.name}")
    return found


PASSES = all_passes()
KNOBS = _by_name(
    *(knob for step in PASSES.values() for knob in (step.enabled, *step.knobs)),
    *(knob for target in TARGETS.values() for knob in target.knobs),
    MAX_ROUNDS,
    STALE_PHI_SOURCES,
)


@dataclass(frozen=True)
class Configuration:
    passes: list[Any]
    """Pass names, and nested lists of them."""
    knobs: dict[str, KnobValue]
    """A value for every knob."""

    @property
    def steps(self) -> Steps:
        return _steps(self.passes)


@cache
def default_pipeline() -> str:
    return resources.files(__package__).joinpath("pipeline.toml").read_text(encoding="utf-8")


def configure(
    pipeline: str | None = None, settings: Mapping[str, object] | None = None, file_name: str = "pipeline.toml"
) -> Configuration:
    """Returns a complete configuration.

    `settings` override the file, which overrides the default pipeline, which overrides each knob's own default.
    """
    defaults = _default_configuration(default_pipeline())
    passes, from_file = _read_file(pipeline or "", file_name)
    overrides = dict(_parse_setting(name, value) for name, value in (settings or {}).items())
    return Configuration(defaults.passes if passes is None else passes, defaults.knobs | from_file | overrides)


@cache
def _default_configuration(pipeline: str) -> Configuration:
    name = "the compiler's pipeline.toml"
    passes, from_file = _read_file(pipeline, name)
    if passes is None:
        raise ConfigurationError(f"{name} has no list `passes`")
    return Configuration(passes, {knob.name: knob.default for knob in KNOBS.values()} | from_file)


def _steps(names: list[Any]) -> Steps:
    return [PASSES[name] if isinstance(name, str) else _steps(name) for name in names]


def _normalize(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _look_up(kind: str, name: str, known: Collection[str]) -> str:
    if _normalize(name) in known:
        return _normalize(name)
    with_that_ending = [other for other in known if other.endswith("." + _normalize(name))]
    nearest = difflib.get_close_matches(_normalize(name), known, n=1) or with_that_ending[:1]
    advice = f"Did you mean '{nearest[0]}'?" if nearest else "`shaderdelta knobs` lists them."
    raise ConfigurationError(f"unknown {kind} '{name}'. {advice}")


def _parse_setting(name: str, value: object) -> tuple[str, KnobValue]:
    knob = KNOBS[_look_up("knob", name, KNOBS)]
    return knob.name, knob.parse(value)


def _read_file(text: str, name: str) -> tuple[list[Any] | None, dict[str, KnobValue]]:
    """Returns a pipeline file's list of passes, if it has one, and its knob values."""
    if len(text) > MAX_FILE_SIZE:
        raise ConfigurationError(f"{name}: a pipeline file may have at most {MAX_FILE_SIZE:,} characters")
    try:
        entries = list(_flatten(tomllib.loads(text), []))
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"{name}: not valid TOML: {error}") from error
    passes, knobs = None, {}
    try:
        for key, value in entries:
            if _normalize(key) == "passes":
                passes = _parse_passes(value, depth=0)
            elif isinstance(value, list):
                raise ConfigurationError(f"{key} is a list, but the only list is `passes`, above the first table")
            else:
                knob, parsed = _parse_setting(key, value)
                if knob in knobs:
                    raise ConfigurationError(f"{knob} is set twice")
                knobs[knob] = parsed
    except ConfigurationError as error:
        raise ConfigurationError(f"{name}: {error}") from error
    return passes, knobs


def _parse_passes(group: object, depth: int) -> list[Any]:
    if not isinstance(group, list):
        raise ConfigurationError(f"`passes` takes a list of names and lists, not {group!r}")
    if depth > MAX_GROUP_DEPTH:
        raise ConfigurationError(f"`passes` may be nested at most {MAX_GROUP_DEPTH} deep")
    return [
        _look_up("pass", item, PASSES) if isinstance(item, str) else _parse_passes(item, depth + 1) for item in group
    ]


def _flatten(table: dict[str, Any], path: list[str]) -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, [*path, key])
        else:
            yield ".".join([*path, key]), value
