"""Observes which knob defaults the compiler reads, and which modules its back end and early passes import.

The fingerprints leave out the other defaults and modules. If the compiler uses one of those later, it shows up here,
and from then on the process caches nothing under a fingerprint that lacks it.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from .knobs import Knob

defaults_read: set[str] = set()
"""The names of the knobs whose default has been read."""

late_imports: set[str] = set()
"""The modules that the back end imported while it ran, although its fingerprint leaves them out."""

_PASSES, _FRONT_ENDS, _PIPELINE = (f"{__package__}.{name}" for name in ("passes.", "frontends", "pipeline"))
_hidden_for_good: set[str] = set()


def is_trusted() -> bool:
    """Returns whether the fingerprints cover all that the compiler has used so far."""
    return not (defaults_read or late_imports) and sys.modules.keys().isdisjoint(_hidden_for_good)


def watch_defaults() -> None:
    """Records every read of a knob's default from now on. Call it before any pass is imported."""

    def read(knob: Knob[Any]) -> Any:
        defaults_read.add(knob.name)
        return vars(knob)["default"]

    def initialize(knob: Knob[Any], value: Any) -> None:
        vars(knob)["default"] = value

    Knob.default = property(read, initialize)  # type: ignore[misc]


@cache
def back_end_modules() -> frozenset[str]:
    """Imports the back end, and returns the names of all loaded modules. Call it before the pipeline is imported."""
    import_module(".back_end", __package__)
    return frozenset(sys.modules)


@cache
def early_modules() -> frozenset[str]:
    """Does the same for the early passes. Call it next."""
    import_module(".early_passes", __package__)
    return frozenset(sys.modules)


@cache
def is_outside_back_end(module: str) -> bool:
    """Returns whether a module is a front end or a pass that the back end did not load."""
    return module.startswith((_PASSES, _FRONT_ENDS)) and module not in back_end_modules()


def is_late(module: str) -> bool:
    """Returns whether a module is a pass that neither the back end nor the early passes loaded."""
    return module.startswith(_PASSES) and module not in early_modules()


def hide_late_passes() -> None:
    """Hides the late passes for good, and the pipeline that holds them, so that importing one has to load it anew."""
    _hidden_for_good.update(_hide([*filter(is_late, sys.modules), _PIPELINE])[0])


@contextmanager
def watch_back_end_imports() -> Iterator[None]:
    """Hides the modules outside the back end, so that any form of import has to load one anew and is seen."""
    hidden, attributes = _hide(list(filter(is_outside_back_end, sys.modules)))
    try:
        yield
    finally:
        late_imports.update(filter(is_outside_back_end, sys.modules))
        sys.modules.update(hidden)
        for package, name, module in attributes:
            setattr(package, name, module)


def _hide(names: list[str]) -> tuple[dict[str, ModuleType], list[tuple[ModuleType, str, ModuleType]]]:
    """Takes modules out of `sys.modules` and out of their packages, and returns what it took from each."""
    hidden = {name: sys.modules.pop(name) for name in names}
    splits = (name.rpartition(".") for name in hidden)
    attributes = [(sys.modules[package], name) for package, _, name in splits if package in sys.modules]
    return hidden, [(package, name, vars(package).pop(name)) for package, name in attributes]
