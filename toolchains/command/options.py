"""The `[command]` table of shaderdelta.toml."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..mesa.dumps import EMITS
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
    compile: Script | None = Field(
        None, description="Takes `{shaders}` or `{shader}`, and prints any log that `report` reads."
    )
    replay: Script | None = Field(
        None, description="The same for an opaque `{shader}`, perhaps from `{start}` to just before `{stop}`."
    )
    asm: Script | None = Field(
        None, description="Prints the assembly of `{shader}`, when `explain` or `review` needs it."
    )
    ir: Script | None = Field(None, description="Prints its IR, likewise.")
    driver: Literal["mesa"] | None = Field(
        None, description="With `mesa`, the passes and each program's assembly come from the driver's debug output."
    )
    version: Script | None = Field(None, description="Prints the compiler's version, which each run records.")
    count: Script | None = Field(
        None, description="Prints the number of programs in an opaque `{shader}`. A `.foz` needs none."
    )
    extensions: Extensions = Field(
        default_factory=list, description="More kinds of shader file, such as `.hlsl`, passed on as they are."
    )
    opaque: Extensions = Field(
        default_factory=lambda: [".foz"], description="Kinds of file that hold many programs. They need a `replay`."
    )
    shard_size: Annotated[int, Field(ge=1)] = Field(1000, description="Programs for one call of `replay`.")
    memory_limit: Annotated[float, Field(gt=0, le=1e6)] | None = Field(
        None, description="GiB of address space. The default is 4."
    )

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
        return list(EMITS) if self.driver else [key for key in ("asm", "ir") if getattr(self, key)]

    @property
    def emits(self) -> list[str]:
        return [*self.dumps, "times"]

    @property
    def skip_knobs(self) -> list[str]:
        """The knobs that name NIR passes to skip. Only the driver, once it is built, can judge their values."""
        return [name for name, knob in self.knobs.items() if knob.variable == "NIR_SKIP"]

    @property
    def takes_batches(self) -> bool:
        return "shaders" in placeholders(self.compile or "")

    @property
    def takes_ranges(self) -> bool:
        return "start" in placeholders(self.replay or "")
