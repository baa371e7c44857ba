"""Finds all the packages that a host lacks for a build, before anything is compiled."""

from collections.abc import Callable, Mapping
from typing import Annotated

from pydantic import AfterValidator

from ..interface import MissingProgramError
from ..options import Line
from ..scripts.knobs import FOLDERS, Script
from ..scripts.placeholders import check_placeholders


def _with_known_placeholders(needs: dict[str, str]) -> dict[str, str]:
    for package, test in needs.items():
        check_placeholders(package, test, FOLDERS)
    return needs


Needs = Annotated[dict[Line, Script], AfterValidator(_with_known_placeholders)]
"""For each package, a shell command that fails without it."""


def check_needs(needs: Mapping[str, str], ask: Callable[[str], str | None]) -> None:
    """Raises MissingProgramError with each test's last words. `ask` runs a command in the checkout, for its output."""
    lacking = {}
    for package, test in sorted(needs.items()):
        if said := ask(f'said=$(exec 2>&1\n{test}\n) || echo "${{said:-not found}}"'):
            lacking[package] = said.strip().rpartition("\n")[2]
    if lacking:
        reasons = "".join(f"\n  {package}: {reason}" for package, reason in lacking.items())
        raise MissingProgramError(
            min(lacking), f"the build needs packages that are missing or too old: {' '.join(lacking)}{reasons}"
        )
