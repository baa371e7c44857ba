"""Keeps what was worked out from finished runs, so that a long history costs only its new commits."""

import json
from collections.abc import Callable, Collection
from typing import Any, Generic, TypeVar

import zstandard
from sqlalchemy import select
from sqlalchemy.orm import Session

from .database import Database, in_groups, upsert
from .schema import Memo

T = TypeVar("T")


class Memos(Generic[T]):
    """One kind of answer, each under a hash of all that decides it. So none is ever out of date, and any may be lost.

    An answer is stored as JSON, and `parse` makes it a T. Where either changes its shape, the kind needs a new name.
    """

    def __init__(self, database: Database, project_id: int, kind: str, parse: Callable[[Any], T]) -> None:
        self._database, self._project_id, self._kind, self._parse = database, project_id, kind, parse
        self._known: dict[str, T] = {}

    def fetch(self, bases: Collection[str] | None = None) -> None:
        """Reads these answers from the database, or all."""
        query = select(Memo.basis, Memo.data).filter_by(project_id=self._project_id, kind=self._kind)
        wanted = in_groups({basis for basis in bases or () if basis not in self._known})
        for each in [query] if bases is None else [query.where(Memo.basis.in_(some)) for some in wanted]:
            with self._database.read() as session:
                for basis, data in session.execute(each):
                    self._known[basis] = self._parse(json.loads(zstandard.decompress(data)))

    def get(self, basis: str) -> T | None:
        """Returns an answer that was fetched or kept."""
        return self._known.get(basis)

    def values(self) -> list[T]:
        return list(self._known.values())

    def keep(self, basis: str, answer: Any) -> T:
        with self._database.write() as session:
            store_memo(session, self._project_id, self._kind, basis, answer)
        self._known[basis] = self._parse(json.loads(json.dumps(answer)))
        return self._known[basis]


def store_memo(session: Session, project_id: int, kind: str, basis: str, answer: Any) -> None:
    data = zstandard.compress(json.dumps(answer, separators=(",", ":")).encode())
    row = {"project_id": project_id, "kind": kind, "basis": basis, "data": data}
    session.execute(upsert(session, Memo).on_conflict_do_nothing(), row)
