"""Parses the TOML that users write."""

import tomllib
from typing import Any

from .errors import InputError


def parse_toml(text: str, name: object) -> dict[str, Any]:
    """Parses TOML text. `name` is what an error calls the file."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid TOML: {error}") from error
