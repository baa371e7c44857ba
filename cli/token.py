"""`shaderdelta token`: creates, lists and revokes the tokens that the dashboard and the HTTP API ask for."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from .context import open_tracker

token = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Create, list and revoke the server's tokens.")

_Name = Annotated[str, typer.Argument(metavar="NAME", help="Who or what holds it, such as ci.")]


@token.command()
def create(
    name: _Name,
    permissions: Annotated[
        list[str] | None,
        typer.Option(
            "--permission",
            metavar="NAME",
            help="read, write (the default), or review, which runs the code of uploaded patches; may repeat.",
        ),
    ] = None,
) -> None:
    """Print a new token. Only its hash is stored."""
    from ..tracker.tokens import Permission, create_token

    chosen = [word.strip().casefold() for words in permissions or [Permission.WRITE] for word in words.split(",")]
    print(create_token(open_tracker(), name, chosen))
    print("Keep it now: it cannot be shown again.", file=sys.stderr)


@token.command("list")
def list_them() -> None:
    """List the project's tokens and their permissions."""
    from ..tracker.tokens import list_tokens

    tokens = list_tokens(open_tracker())
    for each in tokens:
        revoked = f", revoked {_day(each.revoked_at)}" if each.revoked_at else ""
        print(f"{each.name}: {', '.join(each.permissions.split())} (created {_day(each.created_at)}{revoked})")
    if not tokens:
        print("No tokens yet. Try `shaderdelta token create NAME`.")


@token.command()
def revoke(name: _Name) -> None:
    """Revoke a token. The server refuses it from the next request on."""
    from ..tracker.tokens import revoke_token

    revoke_token(open_tracker(), name)
    print(f"Revoked the token '{name}'.")


def _day(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()
