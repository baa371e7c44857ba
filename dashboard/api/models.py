"""Defines the request and response models that several routes share."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from urllib.parse import urlencode

from flask import request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ...reports.options import MAX_BUDGET
from ...service.values import RunState, Task

Item = TypeVar("Item", bound=BaseModel)
Row = TypeVar("Row")

Line = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f\x7f]*$")]
Lines = Annotated[list[Line], Field(max_length=100)]
Id = Annotated[int, Field(ge=1, lt=2**31)]
Time = Annotated[datetime, BeforeValidator(lambda seconds: datetime.fromtimestamp(seconds, UTC))]
Budget = Annotated[float, Field(gt=0, le=MAX_BUDGET, description="The longest that it may take, in seconds.")]
Style = Literal["json", "markdown", "shader-db", "radeonsi", "fossil"]
Report = Annotated[
    dict[str, Any] | str,
    Field(description="What the command line prints in that style: an object for json, or text."),
]


class Input(BaseModel):
    """Refuses unknown keys, since ignoring a misspelt one would answer another question."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Error(Output):
    error: str
    status: int


class BudgetedTask(Output):
    """What a reduction and a timing have in common."""

    id: int
    before: int
    """A run's id."""
    after: int
    state: RunState
    percent: int
    """How much of its budget it has used, or 100 once it is done."""
    progress: str | None
    error: str | None
    created_at: Time
    finished_at: Time | None


def budgeted_fields(task: Task) -> dict[str, Any]:
    sides = dict(zip(("before", "after"), (run.id for run in task.runs), strict=True))
    return sides | {name: getattr(task, name) for name in BudgetedTask.model_fields if name not in sides}


class Page(Output, Generic[Item]):
    items: list[Item]
    next: str | None
    """The address of the next page, if there is one."""


class Paging(Input):
    limit: Annotated[int, Field(ge=1, le=500)] = 50
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0

    def page(self, fetch: Callable[[int, int], Iterable[Row]], show: Callable[[Row], Item]) -> Page[Item]:
        """Returns the page of rows that `fetch` gives for a limit and an offset."""
        rows = list(fetch(self.limit + 1, self.offset))
        following = urlencode(request.args.to_dict() | {"offset": self.offset + self.limit})
        address = f"{request.script_root}{request.path}?{following}" if len(rows) > self.limit else None
        return Page(items=[show(row) for row in rows[: self.limit]], next=address)
