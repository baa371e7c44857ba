"""The flags that every command which measures has in common."""

from pathlib import Path
from typing import Annotated

import typer

Targets = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="NAME", help="A GPU to measure for; may repeat. The default is the project's."),
]
Only = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="GLOB", help="Only these shaders, such as 'water/*' or '*.comp'; may repeat."),
]
Affected = Annotated[bool, typer.Option("--affected", help="Only the shaders that changed last time.")]
Cores = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, max=1024, metavar="N", help="Compile N at once. The default is all cores."),
]
BuildDir = Annotated[
    Path | None,
    typer.Option("--build-dir", metavar="DIR", help="A build of your own, to measure as it is in place of WORKTREE."),
]
Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="N", help="The dashboard's port. The default is 8050, or else a free one."),
]
