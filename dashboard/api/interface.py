"""What handlers are written with: the route, the call, and the models that several of them share."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Generic, Literal, TypeVar, get_type_hints
from urllib.parse import urlencode

from flask import request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ...tracker.project import Tracker
from ...tracker.tokens import Permission
from ..launcher import Launcher

PREFIX = "/api/v1"

Item = TypeVar("Item", bound=BaseModel)
Row = TypeVar("Row")

Line = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f\x7f]*$")]
Lines = Annotated[list[Line], Field(max_length=100)]
Id = Annotated[int, Field(ge=1, lt=2**31)]
Time = Annotated[datetime, BeforeValidator(lambda seconds: datetime.fromtimestamp(seconds, UTC))]
Style = Literal["json", "markdown", "shader-db", "radeonsi", "fossil"]
Report = Annotated[
    dict[str, Any] | str, Field(description="What the command line prints in that style: an object for json, or text.")
]


@dataclass(frozen=True)
class Call:
    tracker: Tracker
    launcher: Launcher
    token_name: str | None


@dataclass(frozen=True)
class Route:
    """The handler's signature is the route's schema, for checking requests and for describing them alike.

    After the `Call`, it may take `query` and `body` (models), `upload` (bytes), and the parameters in the path.
    """

    method: Literal["GET", "POST"]
    path: str
    handler: Callable[..., BaseModel | dict[str, Any]]
    permission: Permission | None
    """None: open to all, even in a private project."""
    status: int = 200

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.handler)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""


class Input(BaseModel):
    """A misspelt key is an error, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Error(Output):
    error: str
    status: int


class Page(Output, Generic[Item]):
    items: list[Item]
    next: str | None
    """The address of the next page, if there is one."""


class Paging(Input):
    limit: Annotated[int, Field(ge=1, le=500)] = 50
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0

    def page(self, fetch: Callable[[int, int], Iterable[Row]], show: Callable[[Row], Item]) -> Page[Item]:
        """`fetch` takes a limit and an offset."""
        rows = list(fetch(self.limit + 1, self.offset))
        following = urlencode(request.args.to_dict() | {"offset": self.offset + self.limit})
        address = f"{request.path}?{following}" if len(rows) > self.limit else None
        return Page(items=[show(row) for row in rows[: self.limit]], next=address)
