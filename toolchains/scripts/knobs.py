"""The knobs that a project declares for its own commands, and what else those commands have in common."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, StrictStr, ValidationInfo, model_validator

from ...compiler.knob_spec import Knob
from ...compiler.knob_spec import KnobValue as KnobValue
from ...support.errors import InputError, unknown_name
from ..knob_values import parse_knob
from ..options import FilePath, Options
from .placeholders import InFolder, Value, check_placeholders, fill, placeholders

FOLDERS = {"build": "BUILD", "source": "SOURCE", "project": "PROJECT"}
"""The placeholder of each folder, and the shell variable that it becomes."""

FOLDERS_FOR_REPRODUCING = "CORPUS=$PWD PROJECT=$PWD OUTPUT=/dev/stdout"
"""How a failed command is shown to start. A project knows better, and puts its own folders in place of these."""

_RESERVED = (*FOLDERS, "target", "shader", "shaders", "output", "start", "stop", "entry", "pipeline")
_PROJECT_FILE = re.compile(r"(>\s*)?[\"']?\{project\}[\"']?/([^\s\"';|&<>(){}]+)")


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or name in (*FOLDERS.values(), "CORPUS", "OUTPUT"):
        raise ValueError("must be a name for an environment variable, other than those of the folders")
    return name


def _knob_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) or name in _RESERVED:
        raise ValueError("must be a word that is not a placeholder already")
    return name


def _by_name(table: dict[str, str]) -> dict[str, str]:
    """Sorts a table, whose order means nothing and does not survive being stored with a job."""
    return dict(sorted(table.items()))


KnobName = Annotated[str, AfterValidator(_knob_name)]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Script = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=32_000)]
Variable = Annotated[str, AfterValidator(_variable_name)]


class DeclaredKnob(Options):
    """Its type is that of its default."""

    default: StrictBool | StrictInt | StrictStr = Field(
        description="A whole number, boolean or string, which also gives the knob's type."
    )
    help: str = Field("", description="What `shaderdelta knobs` says of it.")
    variable: Variable | None = Field(
        None, description="An environment variable that gets the value. Without one, use `{NAME}` in a command."
    )
    choices: list[str] | None = Field(None, description="The values that a string may have.")
    minimum: int | None = Field(None, description="The least that a number may be.")
    maximum: int | None = Field(None, description="The most that a number may be.")

    def named(self, name: str) -> Knob:
        return Knob(name, type(self.default).__name__, **self.model_dump(exclude={"variable"}))


class Scripts(Options):
    """A table of shell commands, with their environment and knobs."""

    project: FilePath = Field(".", description="What `{project}` stands for.")
    environment: Annotated[dict[Variable, Text], AfterValidator(_by_name)] = Field(
        default_factory=dict, description="Fixed variables, whose values may hold placeholders."
    )
    knobs: dict[KnobName, DeclaredKnob] = Field(
        default_factory=dict, description="The knobs that it declares, by name."
    )

    @model_validator(mode="before")
    @classmethod
    def _with_project(cls, table: Any, info: ValidationInfo) -> Any:
        """Sets `project`. Only what is set reaches a worker, which has no other way to find the project's folder."""
        return {"project": "."} | table if isinstance(table, dict) else table

    @model_validator(mode="after")
    def _check_commands(self) -> Self:
        everywhere = [*FOLDERS, *self.knobs]
        for key, (command, own) in self.commands().items():
            check_placeholders(key, command, [*everywhere, *own])
        for name, text in self.environment.items():
            check_placeholders(f"environment.{name}", text, [*everywhere, *self.environment_placeholders()])
        used = {name for text in self.texts() for name in placeholders(text)}
        for name, knob in self.knobs.items():
            if name not in used and not knob.variable:
                raise ValueError(f"the knob {name} would do nothing. Give it a `variable`, or use {{{name}}}.")
            try:
                parse_knob(knob.named(name), knob.default)
            except InputError as error:
                raise ValueError(f"a default is wrong: {error}") from error
        return self

    def commands(self) -> dict[str, tuple[str, Collection[str]]]:
        """Returns each command that is set, by its key, with the placeholders that only it may use."""
        raise NotImplementedError

    def environment_placeholders(self) -> Collection[str]:
        return ()

    def texts(self) -> list[str]:
        return [*(command for command, _ in self.commands().values()), *self.environment.values()]

    def described_knobs(self) -> list[Knob]:
        return [knob.named(name) for name, knob in self.knobs.items()]

    def knob_values(self, given: Mapping[str, object]) -> dict[str, KnobValue]:
        """Returns every knob's value. A mistake is a UserError."""
        for name in given:
            if name not in self.knobs:
                raise unknown_name("knob", name, self.knobs)
        return {knob.name: parse_knob(knob, given.get(knob.name, knob.default)) for knob in self.described_knobs()}

    def script(self, command: str, knobs: Mapping[str, KnobValue], **values: Value) -> str:
        """Returns the command as it is run, without the folders' variables, so that it is the same on every host."""
        texts = {name: str(int(value) if isinstance(value, bool) else value) for name, value in knobs.items()}
        variables = {knob.variable: f"{{{name}}}" for name, knob in self.knobs.items() if knob.variable}
        folders = {name: InFolder(variable) for name, variable in FOLDERS.items()}
        return fill(command, {**folders, **texts, **values}, self.environment | variables)

    def identity(self) -> list[object]:
        """Returns what in this table decides results, the content of the project's own scripts included."""
        knobs = {name: (knob.variable, knob.default) for name, knob in self.knobs.items()}
        named = [match for text in self.texts() for match in _PROJECT_FILE.findall(text)]
        written = {name for redirection, name in named if redirection}
        files = (Path(self.project, name) for _, name in named if name not in written)
        return [self.texts(), list(self.environment), knobs, file_hashes(files)]


def file_hashes(paths: Iterable[Path]) -> list[str]:
    """Returns the hashes of those paths that are files."""
    hashes = []
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes
