"""Writes the commented shaderdelta.toml of a new project. A template is a TOML file here, or in mesa.py."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from ...support.errors import unknown_name
from ...toolchains import toolchain_class
from ...tracker.git import Repository, Revision
from ...tracker.settings import DEFAULT_RULES
from . import mesa

_HEAD = """\
# A shaderdelta project. Paths start at this file's folder, which need not be in the repository.

# What the dashboard calls it. Projects that share a database need different names.
name = {name}

# The git repository whose commits are measured.
repo = {repo}

# Folders of shaders, read as they are on disk. Without this key, the shaders bundled with shaderdelta are used.
{corpus}

# The seconds that one shader may take.
time_limit = 120

# The branches that `shaderdelta watch` follows, and the --fail-on rules by which a commit on them is a regression.
# branches = ["main"]
# rules = {rules}

"""

_TOOLCHAIN = """\
# What turns shaders into measurements, and the GPUs that it compiles for.
toolchain = {toolchain}
targets = {targets}{offered}
"""

_PIPELINE = """
# The passes and their knobs: a file in the repository, read as it was at each commit.
# A commit without it gets the default pipeline.
pipeline = "pipeline.toml"
"""

_BUILTIN = """
# If the repository holds the compiler's source, name its folder, and it runs as it was at each commit.
# compiler = "compiler"

# Programs whose code changed are run, to check their results. `true` checks all programs, and "never" none.
# verify = true
"""

_MAX_TARGETS_LISTED = 6


def head_text(name: str, repo: str, corpus: Sequence[str]) -> str:
    """Returns the keys that every project has. `toolchain_text` or `template_text` follows them."""
    folders = f"corpus = {toml_value(corpus)}" if corpus else '# corpus = ["shaders"]'
    return _HEAD.format(name=toml_value(name), repo=toml_value(repo), corpus=folders, rules=toml_value(DEFAULT_RULES))


def toolchain_text(
    toolchain: str,
    targets: Sequence[str],
    offered: Sequence[str],
    has_pipeline: bool = True,
    tables: Mapping[str, Mapping[str, str]] | None = None,
) -> str:
    listed = f"  # It offers: {', '.join(offered)}." if 1 < len(offered) <= _MAX_TARGETS_LISTED else ""
    text = _TOOLCHAIN.format(toolchain=toml_value(toolchain), targets=toml_value(targets), offered=listed)
    text += (_PIPELINE if has_pipeline else "") + (_BUILTIN if toolchain_class(toolchain).can_verify else "")
    for name, table in (tables or {}).items():
        if table:
            keys = "".join(f"{_toml_key(key)} = {toml_value(value)}\n" for key, value in table.items())
            text += f"\n[{_toml_key(name)}]\n{keys}"
    return text


def template_text(name: str, targets: Sequence[str], corpus: Sequence[Path], repository: Repository) -> str:
    """Returns a template, with `targets` in place of its own if there are any."""
    files = {file.name.removesuffix(".toml"): file for file in resources.files(__package__).iterdir()}
    known = {stem: file for stem, file in files.items() if file.name.endswith(".toml")}
    if name in mesa.TEMPLATES:
        is_renamed = repository.find("HEAD") and repository.folder_id(Revision("HEAD"), "meson.options")
        text = mesa.template_text(name, "meson.options" if is_renamed else "meson_options.txt")
    elif name in known:
        text = known[name].read_text(encoding="utf-8")
    else:
        raise unknown_name("template", name, [*mesa.TEMPLATES, *known])
    found = {"targets": targets, "SHADER_DB": _shader_db(corpus)}
    for key, value in found.items():
        if value:
            line = f"{key} = {toml_value(value)}"
            text = re.sub(rf"(?m)^{key} = .*", line.replace("\\", r"\\"), text)
    return text


def _shader_db(corpus: Sequence[Path]) -> str | None:
    """Finds the checkout of shader-db that the corpus is in."""
    folders = (folder for path in corpus for folder in (path.resolve(), *path.resolve().parents))
    return next((str(folder) for folder in folders if (folder / "run.c").is_file()), None)


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml_value(key)


def toml_value(value: str | int | Sequence[str]) -> str:
    """Writes a TOML value. JSON spells these alike, as long as nothing is escaped as a surrogate pair."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
