"""The `[command]` table of shaderdelta.toml."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ..options import Line
from ..scripts.knobs import Script, Scripts
from ..scripts.placeholders import placeholders

_SHARD = ("shader", "start", "stop")
_OWN_PLACEHOLDERS = {
    "compile": ("target", "output", "shader", "shaders"),
    "replay": ("target", "output", *_SHARD),
    "asm": ("target", "output", *_SHARD),
    "ir": ("target", "output", *_SHARD),
    "version": (),
    "count": ("shader",),
}


def _as_extensions(given: Any) -> Any:
    listed = given.split(",") if isinstance(given, str) else given
    if isinstance(listed, list) and all(isinstance(each, str) for each in listed):
        return ["." + each.strip().lstrip("*.").lower() for each in listed]
    return given


Extensions = Annotated[list[Line], BeforeValidator(_as_extensions)]


class CommandOptions(Scripts):
    compile: Script | None = None
    replay: Script | None = None
    asm: Script | None = None
    ir: Script | None = None
    version: Script | None = None
    count: Script | None = None
    extensions: Extensions = Field(default_factory=list)
    opaque: Extensions = Field(default_factory=lambda: [".foz"])
    shard_size: Annotated[int, Field(ge=1)] = 1000
    memory_limit: Annotated[float, Field(gt=0, le=1e6)] | None = None  # GiB of address space.

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if not (self.compile or self.replay):
            raise ValueError("'compile' is missing. It is a command such as \"my-compiler --stats {shaders}\".")
        if self.compile and len(placeholders(self.compile) & {"shader", "shaders"}) != 1:
            raise ValueError("'compile' must have either {shaders}, to take many files at once, or {shader}.")
        if self.replay and len(placeholders(self.replay) & {"start", "stop"}) == 1:
            raise ValueError("'replay' must have both {start} and {stop}, or neither.")
        if self.count and placeholders(self.count) & {"build", "source"}:
            raise ValueError("'count' runs before anything is built, so it cannot use {build} or {source}.")
        return self

    def commands(self) -> dict[str, tuple[str, Collection[str]]]:
        return {key: (command, own) for key, own in _OWN_PLACEHOLDERS.items() if (command := getattr(self, key))}

    def environment_placeholders(self) -> Collection[str]:
        return ("target",)

    def identity(self) -> list[object]:
        return [*super().identity(), self.memory_limit]

    @property
    def dumps(self) -> list[str]:
        return [key for key in ("asm", "ir") if getattr(self, key)]

    @property
    def takes_batches(self) -> bool:
        return "shaders" in placeholders(self.compile or "")

    @property
    def takes_ranges(self) -> bool:
        return "start" in placeholders(self.replay or "")
