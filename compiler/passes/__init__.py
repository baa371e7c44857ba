"""The target-independent passes. `pipeline.toml`, beside this package, gives their usual order.

A pass needs no registering: `all_passes` finds it in any file of this folder.
"""

from importlib import import_module
from pkgutil import iter_modules

from ..runner import Pass


def all_passes() -> dict[str, Pass]:
    """Returns the passes that a pipeline may name, in order of name."""
    found: dict[str, Pass] = {}
    for file in iter_modules(__path__):
        for step in vars(import_module(f".{file.name}", __name__)).values():
            if isinstance(step, Pass) and not step.required and found.setdefault(step.name, step) is not step:
                raise ImportError(f"two passes are named {step.name}, and one is in {file.name}.py")
    return dict(sorted(found.items()))
