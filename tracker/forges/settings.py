"""The `[forge]` table of shaderdelta.toml."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from ...support.credentials import FORGE_TOKEN
from ...toolchains.options import Options


def _web_address(address: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w.~%/-]*)?", address, re.ASCII):
        raise ValueError("must be an address such as https://git.example.org")
    return address.rstrip("/")


def _project_path(path: str) -> str:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", path, re.ASCII):
        raise ValueError("must be a path such as owner/name")
    return path.removesuffix(".git")


WebAddress = Annotated[str, AfterValidator(_web_address)]


class ForgeSettings(Options):
    """Where the project's merge requests are."""

    kind: Literal["gitlab", "github", "gitea"] = Field(description="`gitlab`, `github` or `gitea`.")
    url: WebAddress = Field(description="The address of the forge's front page. The token is sent only to this forge.")
    project: Annotated[str, AfterValidator(_project_path)] = Field(description="The repository there: `owner/name`.")
    dashboard: WebAddress | None = Field(
        None, description="The address at which people reach `shaderdelta serve`. Without it, comments have no links."
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_passwords(cls, table: dict[str, Any]) -> dict[str, Any]:
        """Checks the whole table, since the error for one key would quote the password."""
        if any("@" in str(value) for value in table.values()):
            raise ValueError(f"give addresses with no user or password. The token goes in {FORGE_TOKEN}.")
        return table
