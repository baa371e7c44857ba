"""Finds the system programs and shared files that tests need, or skips the test and says why."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def lacking(what, package):
    reason = f"needs {what}: install the package {package}"
    if os.environ.get("SHADERDELTA_TESTS_REQUIRE_PROGRAMS"):
        pytest.fail(reason)
    pytest.skip(reason)


def require_program(*names, package):
    """The path of the first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or lacking(names[0], package)


def require_shared(relative):
    """A path in the reference material that may lie beside the checkout."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, which is not part of this repository")
    return path


def shaderdelta(*arguments, **options):
    """Runs the command as a user would."""
    command = [sys.executable, "-m", "shaderdelta.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
