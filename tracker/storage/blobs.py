"""Content that is stored once, compressed, under its hash: what workers need, and the assembly that they emit."""

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import Any

import zstandard
from sqlalchemy import select
from sqlalchemy.orm import Session

from .database import in_groups, upsert
from .schema import Assembly, Blob

Store = type[Blob] | type[Assembly]


def content_hash(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def canonical_json(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def value_hash(*values: Any) -> str:
    return content_hash(canonical_json(values))


def missing(session: Session, store: Store, hashes: Collection[str]) -> set[str]:
    absent = set(hashes)
    for some in in_groups(hashes):
        absent.difference_update(session.scalars(select(store.hash).where(store.hash.in_(some))))
    return absent


def put(session: Session, store: Store, contents: Mapping[str, bytes]) -> None:
    # Sorted, so that two transactions with hashes in common cannot each wait for the other.
    absent = sorted(missing(session, store, contents))
    if rows := [{"hash": name, "data": zstandard.compress(contents[name])} for name in absent]:
        session.execute(upsert(session, store).on_conflict_do_nothing(), rows)


def get(session: Session, store: Store, hashes: Collection[str]) -> dict[str, bytes]:
    """Returns the contents that are stored under any of these hashes."""
    return {
        name: zstandard.decompress(data)
        for some in in_groups(hashes)
        for name, data in session.execute(select(store.hash, store.data).where(store.hash.in_(some)))
    }
