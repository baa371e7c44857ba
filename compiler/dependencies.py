"""Observes which knob defaults the compiler reads, and which modules its back end imports.

The fingerprints leave out the other defaults and modules. If the compiler uses one of those later, it shows up here,
and from then on the process caches nothing under a fingerprint that lacks it.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from .knobs import Knob

defaults_read: set[str] = set()
"""The names of the knobs whose default has been read."""

late_imports: set[str] = set()
"""The modules that the back end imported while it ran, although its fingerprint leaves them out."""

_RUN_BEFORE_BACK_END = (f"{__package__}.frontends", f"{__package__}.passes.")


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


def is_outside_back_end(module: str) -> bool:
    """Returns whether a module is a front end or a pass that the back end did not load."""
    return module.startswith(_RUN_BEFORE_BACK_END) and module not in back_end_modules()


@contextmanager
def watch_back_end_imports() -> Iterator[None]:
    """Hides the modules outside the back end, so that any form of import has to load one anew and is seen."""
    hidden = {name: sys.modules.pop(name) for name in list(filter(is_outside_back_end, sys.modules))}
    splits = (name.rpartition(".") for name in hidden)
    attributes = [(sys.modules[package], name) for package, _, name in splits if package in sys.modules]
    saved = [(package, name, vars(package).pop(name)) for package, name in attributes]
    try:
        yield
    finally:
        late_imports.update(filter(is_outside_back_end, sys.modules))
        sys.modules.update(hidden)
        for package, name, module in saved:
            setattr(package, name, module)
