"""`shaderdelta token`: creates, lists and revokes the tokens that the dashboard and the HTTP API ask for."""

from collections.abc import Sequence
from datetime import UTC, datetime

import click

from ..context import open_project
from ..output import show, tell

_name_argument = click.argument("name", help="Who or what holds it, such as ci.")


@click.group()
def token() -> None:
    """Create, list and revoke the server's tokens."""


@token.command()
@_name_argument
@click.option(
    "--permission",
    "permissions",
    multiple=True,
    metavar="NAME",
    help="read, write (the default), or review, which runs the code of uploaded patches; may repeat.",
)
def create(name: str, permissions: Sequence[str]) -> None:
    """Print a new token. Only its hash is stored."""
    from ...service.tokens import Permission, create_token

    chosen = [word.strip().casefold() for words in permissions or [Permission.WRITE] for word in words.split(",")]
    show(create_token(open_project(), name, chosen))
    tell("Keep it now: it cannot be shown again.")


@token.command("list")
def list_them() -> None:
    """List the project's tokens and their permissions."""
    from ...service.tokens import list_tokens

    tokens = list_tokens(open_project())
    for each in tokens:
        revoked = f", revoked {_day(each.revoked_at)}" if each.revoked_at else ""
        show(f"{each.name}: {', '.join(each.permissions.split())} (created {_day(each.created_at)}{revoked})")
    if not tokens:
        show("No tokens yet. Try `shaderdelta token create NAME`.")


@token.command()
@_name_argument
def revoke(name: str) -> None:
    """Revoke a token. The server refuses it from the next request on."""
    from ...service.tokens import revoke_token

    revoke_token(open_project(), name)
    show(f"Revoked the token '{name}'.")


def _day(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()
