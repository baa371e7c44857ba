"""Reads a pipeline file and knob settings into a configuration."""

import difflib
import re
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
    """Names, and nested lists of the same."""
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
    """`settings` override the file, which overrides the default pipeline, which overrides each knob's own default."""
    usual = _usual_configuration(default_pipeline())
    passes, from_file = _PipelineFile(pipeline or "", file_name).read()
    overrides = dict(_parse_setting(name, value) for name, value in (settings or {}).items())
    return Configuration(usual.passes if passes is None else passes, usual.knobs | from_file | overrides)


@cache
def _usual_configuration(pipeline: str) -> Configuration:
    name = "the compiler's pipeline.toml"
    passes, from_file = _PipelineFile(pipeline, name).read()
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


class _PipelineFile:
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._name = name

    def read(self) -> tuple[list[Any] | None, dict[str, KnobValue]]:
        if len(self._text) > MAX_FILE_SIZE:
            raise ConfigurationError(f"{self._name}: a pipeline file may have at most {MAX_FILE_SIZE:,} characters")
        try:
            entries = list(_flatten(tomllib.loads(self._text), []))
        except tomllib.TOMLDecodeError as error:
            raise ConfigurationError(f"{self._name}: not valid TOML: {error}") from error
        except RecursionError as error:
            raise ConfigurationError(f"{self._name}: lists or tables are nested too deeply") from error
        passes, knobs = None, {}
        for path, value in entries:
            if len(path) == 1 and _normalize(path[0]) == "passes":
                passes = self._passes(value, depth=0)
                continue
            try:
                if isinstance(value, list):
                    raise ConfigurationError("the only list is `passes`, which must come before the first table")
                name, parsed = _parse_setting(".".join(path), value)
                if name in knobs:
                    raise ConfigurationError(f"{name} is set twice")
            except ConfigurationError as error:
                raise self._error(error, *path) from error
            knobs[name] = parsed
        return passes, knobs

    def _passes(self, group: object, depth: int) -> list[Any]:
        if not isinstance(group, list):
            raise self._error(f"`passes` takes a list of names and lists, not {group!r}", "passes")
        if depth > MAX_GROUP_DEPTH:
            raise self._error(f"`passes` may be nested at most {MAX_GROUP_DEPTH} deep", "passes")
        return [self._pass(item) if isinstance(item, str) else self._passes(item, depth + 1) for item in group]

    def _pass(self, name: str) -> str:
        try:
            return _look_up("pass", name, PASSES)
        except ConfigurationError as error:
            raise self._error(error, name) from error

    def _error(self, problem: object, *words: str) -> ConfigurationError:
        """The TOML reader keeps no positions, so this looks for the words, one after another."""
        code = re.sub(r"#.*", "", self._text)
        position = 0
        for word in words:
            found = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])", re.IGNORECASE).search(code, position)
            position = found.end() if found else position
        line = code.count("\n", 0, position) + 1
        return ConfigurationError(f"{self._name}:{line}: {problem}")


def _flatten(table: dict[str, Any], path: list[str]) -> Iterator[tuple[list[str], object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, [*path, key])
        else:
            yield [*path, key], value
