"""Derives the short names by which reports and `--apps` know apps."""

import re

import polars as pl

from .measurements import Measurements, app_of


def short_app_names(*sides: Measurements) -> dict[str, str]:
    """Maps each app to its name without the common directory, and without as many database suffixes as can go."""
    shader = pl.col("shader")
    # A shader's programs mostly stand together, and finding the folder is what takes the time.
    folder = app_of(shader.filter(shader.ne_missing(shader.shift()))).unique()
    folders = pl.concat([side.frame.select(folder) for side in sides]).to_series()
    names = {folder: folder for folder in folders.unique().sort()}
    if all(name.endswith(".foz") for name in names):
        while True:
            shorter = {app: re.sub(r"(?<=[^/\\])\.[^./\\]*$", "", name) for app, name in names.items()}
            if shorter == names or len(set(shorter.values())) < len(names):
                break
            names = shorter
    start = len(common_directories(min(names.values(), default=""), max(names.values(), default=""))[-1])
    return {app: name[start:] for app, name in names.items()}


def common_directories(first: str, last: str) -> list[str]:
    """Returns the directories, from "" inwards, that hold every path which sorts between these two."""
    directories = [""]
    for end, (one, other) in enumerate(zip(first, last, strict=False)):
        if one != other:
            break
        if one in "/\\":
            directories.append(first[: end + 1])
    return directories


def short_app(names: dict[str, str]) -> pl.Expr:
    """Returns an expression for each row's short app name."""
    return app_of(pl.col("shader")).replace(names).alias("app")
