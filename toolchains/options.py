"""A toolchain's own options: its table in shaderdelta.toml, or `--option` on the command line."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from ..support.errors import InputError, unknown_name

_PLAINER_CAUSES = {
    "extra_forbidden": "is not an option",
    "missing": "is missing",
    "string_pattern_mismatch": "must be one line of text",
    "too_short": "must not be empty",
}


def _absolute(path: str, info: ValidationInfo) -> str:
    if path.startswith("{"):  # It starts at a folder that is filled in later, such as {build}.
        return path
    folder: Path = info.context or Path()
    return str((folder / os.path.expanduser(path)).absolute())  # noqa: PTH111  Path's raises for an unknown user.


def _absolute_unless_bare(program: str, info: ValidationInfo) -> str:
    return _absolute(program, info) if "/" in program else program


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Line = Annotated[str, Field(pattern=r"^[^\x00\n]+$")]
Lines = Annotated[list[Line], BeforeValidator(as_list), Field(min_length=1)]
# These two are made absolute, since a worker stands in another folder.
FilePath = Annotated[Line, AfterValidator(_absolute)]
Program = Annotated[Line, AfterValidator(_absolute_unless_bare)]


class Options(BaseModel):
    """A toolchain subclasses this with one field for each option."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls, table: Mapping[str, Any], folder: Path = Path()) -> Self:
        """Validates a table, whose relative paths start at `folder`. A mistake is a UserError."""
        for key in table:
            if key not in cls.model_fields:
                raise unknown_name("option", key, cls.model_fields)
        try:
            return cls.model_validate(table, context=folder)
        except ValidationError as error:
            raise InputError(first_mistake(error)) from error


def first_mistake(error: ValidationError) -> str:
    first = error.errors()[0]
    wanted = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if first["type"] == "value_error" and not first["loc"]:  # A check of the whole table says it all.
        return wanted
    cause = _PLAINER_CAUSES.get(first["type"], f"{wanted}, not {first['input']!r}")
    key = ".".join(part for part in first["loc"] if isinstance(part, str))
    return f"'{key}' {cause}" if key else wanted
