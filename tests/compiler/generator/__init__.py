"""Seeded programs that are structured, end, and have no races, to try the passes and the targets on."""

from .programs import generate
from .trials import random_settings, try_program

__all__ = ["generate", "random_settings", "try_program"]
