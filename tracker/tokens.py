"""Creates, finds and revokes the tokens that the server asks for."""

import hashlib
import secrets
from collections.abc import Collection
from enum import StrEnum

from sqlalchemy import Select, select

from ..support.errors import InputError, unknown_name
from .project import Tracker
from .storage.database import lock_project, now
from .storage.schema import Token

_PREFIX = "sdt_"  # So that people and scanners know a leaked one for what it is.
_MAX_NAME_LENGTH = 100


class Permission(StrEnum):
    READ = "read"  # Every token has it.
    WRITE = "write"
    REVIEW = "review"  # Measuring a patch runs its code, so `write` does not include this.


def create_token(tracker: Tracker, name: str, permissions: Collection[str]) -> str:
    """Returns the secret, which cannot be had again."""
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME_LENGTH):
        raise InputError(f"a token's name must be one line of 1 to {_MAX_NAME_LENGTH} characters")
    for permission in permissions:
        if permission not in list(Permission):
            raise unknown_name("permission", permission, Permission)
    granted = " ".join(each for each in Permission if each in (Permission.READ, *permissions))
    secret = _PREFIX + secrets.token_urlsafe(32)
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        if session.scalar(_valid(tracker).filter_by(name=name)):
            raise InputError(f"there is already a token named '{name}'. Choose another name, or revoke that one.")
        token = Token(project_id=tracker.project_id, name=name, hash=_hash(secret), permissions=granted)
        token.created_at = now(session)
        session.add(token)
    return secret


def find_token(tracker: Tracker, secret: str) -> Token | None:
    """Returns None where the secret is wrong, revoked or another project's."""
    with tracker.database.read() as session:
        return session.scalar(_valid(tracker).filter_by(hash=_hash(secret)))


def allows(token: Token, permission: Permission) -> bool:
    return permission in token.permissions.split()


def list_tokens(tracker: Tracker) -> list[Token]:
    """Lists the tokens, oldest first, with those that were revoked."""
    with tracker.database.read() as session:
        return list(session.scalars(select(Token).filter_by(project_id=tracker.project_id).order_by(Token.id)))


def revoke_token(tracker: Tracker, name: str) -> None:
    with tracker.database.write() as session:
        valid = {token.name: token for token in session.scalars(_valid(tracker))}
        if name not in valid:
            raise unknown_name("token", name, valid)
        valid[name].revoked_at = now(session)


def _valid(tracker: Tracker) -> Select[Token]:
    return select(Token).filter_by(project_id=tracker.project_id, revoked_at=None)


def _hash(secret: str) -> str:
    """Hashes a secret. With 256 random bits there is nothing to guess, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
