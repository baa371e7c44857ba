"""Connects to a project's forge. Each forge's library is an optional extra, and is imported only here."""

import re

from ...support.credentials import FORGE_TOKEN, credential
from ...support.errors import InputError
from .interface import Forge
from .settings import ForgeSettings


def open_forge(settings: ForgeSettings) -> Forge:
    """Returns the forge without making a request."""
    if (token := credential(FORGE_TOKEN)) is None:
        raise InputError(f"[forge] needs a token for {settings.url} in the environment variable {FORGE_TOKEN}")
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{FORGE_TOKEN} must hold the token alone, with no space or line break in it")
    try:
        return _forge_class(settings.kind)(settings, token)
    except ModuleNotFoundError as error:
        raise InputError(f"[forge] needs a library: install shaderdelta with the extra [{settings.kind}]") from error


def _forge_class(kind: str) -> type[Forge]:
    if kind == "gitlab":
        from .gitlab import GitLab

        return GitLab
    from .gitea import Gitea
    from .github import GitHub

    return Gitea if kind == "gitea" else GitHub
