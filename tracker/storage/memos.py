"""Keeps what was worked out from finished runs, so that a long history costs only its new commits."""

import json
from collections.abc import Callable, Collection
from typing import Any, Generic, TypeVar

import zstandard
from sqlalchemy import select

from .database import Database, in_groups, upsert
from .schema import Memo

T = TypeVar("T")


class Memos(Generic[T]):
    """One kind of answer, each under a hash of all that decides it. So none is ever out of date, and any may be lost.

    An answer is stored as JSON, and `parse` makes it a T. Where either changes its shape, the kind needs a new name.
    """

    def __init__(self, database: Database, project_id: int, kind: str, parse: Callable[[Any], T]) -> None:
        self._database, self._parse = database, parse
        self._own = {"project_id": project_id, "kind": kind}
        self._known: dict[str, T] = {}

    def fetch(self, bases: Collection[str] | None = None) -> None:
        """Reads these answers from the database, or all."""
        query = select(Memo.basis, Memo.data).filter_by(**self._own)
        wanted = in_groups({basis for basis in bases or () if basis not in self._known})
        for each in [query] if bases is None else [query.where(Memo.basis.in_(some)) for some in wanted]:
            with self._database.read() as session:
                for basis, data in session.execute(each):
                    self._known[basis] = self._parse(json.loads(zstandard.decompress(data)))

    def get(self, basis: str) -> T | None:
        """Knows only what was fetched or kept."""
        return self._known.get(basis)

    def keep(self, basis: str, answer: Any) -> T:
        text = json.dumps(answer, separators=(",", ":")).encode()
        row = {**self._own, "basis": basis, "data": zstandard.compress(text)}
        with self._database.write() as session:
            session.execute(upsert(session, Memo).on_conflict_do_nothing(), row)
        self._known[basis] = self._parse(json.loads(text))
        return self._known[basis]
