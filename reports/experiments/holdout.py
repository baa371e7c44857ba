"""Splits a corpus into the apps that a search looks at, and those that test its choice."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ..measurements import app_of

_WANTED_SHARE, _MAX_SHARE = 1 / 3, 1 / 2


@dataclass(frozen=True)
class Split:
    apps: list[str]
    """The apps that are held out."""
    searched: list[str]
    held_out: list[str]
    """Their shaders, but for those with a look-alike among the searched ones, which the search has in effect seen."""


def split_apps(groups: Mapping[str, str], seed: int) -> Split | None:
    """Takes each shader's group of look-alikes. Returns None where nothing can be held out."""
    shaders = pl.DataFrame(
        [list(groups), list(groups.values())], {"shader": pl.String, "group": pl.String}, orient="col"
    )
    shaders = shaders.with_columns(app=app_of(pl.col("shader")))
    sizes = dict(shaders.group_by("app").agg(pl.col("group").n_unique()).iter_rows())
    whole, held, apps = sum(sizes.values()), 0, []
    for app in sorted(sizes, key=lambda app: hashlib.sha256(f"{seed} {app}".encode()).digest()):
        if held < _WANTED_SHARE * whole and held + sizes[app] <= _MAX_SHARE * whole:
            apps.append(app)
            held += sizes[app]
    searched = shaders.filter(~pl.col("app").is_in(apps))
    unseen = shaders.filter(~pl.col("group").is_in(searched["group"].implode()))
    return Split(sorted(apps), searched["shader"].to_list(), unseen["shader"].to_list()) if unseen.height else None
