"""The HTTP API. routes.py lists what it offers, and docs/guides/http-api.md is its manual."""

from .dispatch import LARGEST_UPLOAD, mount

__all__ = ["LARGEST_UPLOAD", "mount"]
