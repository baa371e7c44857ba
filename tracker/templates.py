"""Writes the commented shaderdelta.toml that a new project starts with."""

import json
from collections.abc import Sequence

_SETTINGS = """\
# A shaderdelta project. Paths start at this file's folder, which need not be in the repository.

# What the dashboard calls it. Projects that share a database need different names.
name = {name}

# The git repository whose commits are measured.
repo = {repo}

# What turns shaders into measurements, and the GPUs that it compiles for.
toolchain = {toolchain}
targets = {targets}  # It offers: {offered}.

# Folders of shaders, read as they are on disk. Without this key, the shaders bundled with shaderdelta are used.
{corpus}

# The passes and their knobs: a file in the repository, read as it was at each commit.
# A commit without it gets the default pipeline.
pipeline = "pipeline.toml"

# If the repository holds the compiler's source, name its folder, and it runs as it was at each commit.
# compiler = "compiler"

# Check that optimising changes no shader's results. It takes longer.
verify = false

# The seconds that one shader may take.
time_limit = 120
"""


def settings_text(
    name: str, repo: str, toolchain: str, targets: Sequence[str], offered: Sequence[str], corpus: Sequence[str]
) -> str:
    return _SETTINGS.format(
        name=toml_value(name),
        repo=toml_value(repo),
        toolchain=toml_value(toolchain),
        targets=toml_value(targets),
        offered=", ".join(offered),
        corpus=f"corpus = {toml_value(corpus)}" if corpus else '# corpus = ["shaders"]',
    )


def toml_value(value: str | int | Sequence[str]) -> str:
    """JSON spells these as TOML does, as long as nothing is escaped as a surrogate pair."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
