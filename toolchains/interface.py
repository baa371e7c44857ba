"""What every toolchain offers: it describes itself, makes configurations and measures shaders."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..compiler.knob_spec import Knob as Knob
from ..corpus import OwnFormats, Shader
from ..support.errors import InputError, UnreachableError, UserError, unknown_name

if TYPE_CHECKING:
    from .command.options import CommandOptions
    from .options import Options

# Plain JSON, with knobs' values under "knobs". The rest is the toolchain's own business.
Configuration = dict[str, Any]


class ToolchainError(UserError):
    """The compiler as a whole cannot be used: it is missing, or it does not start."""


class BuildError(ToolchainError):
    """A commit does not build, or gives no compiler that works. That is a result, and no fault of the worker's."""


class MissingProgramError(ToolchainError):
    """This host lacks something that the project's commands need. Another host may have it."""

    def __init__(self, program: str, message: str) -> None:
        super().__init__(message)
        self.program = program


class NoSandboxError(InputError):
    """A patch needs the sandbox, and none starts on this host. The message says what to install."""


class HostError(UnreachableError):
    """The machine failed, as when its disk is full or a build was deleted in use. That is never a result."""


class CompilerChangedError(ToolchainError):
    """The compiler is no longer the one that `Description.fingerprint` names."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    """Which build of a compiler to run, and within what limits."""

    checkout: Path | None = None  # A tree that holds the compiler. None means the installed one.
    compiler_folder: str = "compiler"  # Where the compiler is in that tree.
    checkout_is_fixed: bool = False  # Whether that tree never changes, so that bytecode may be kept in it.
    cache_dir: Path | None = None  # None turns the cache off.
    jobs: int = field(default_factory=usable_cores)
    time_limit: float = 120  # Seconds for one shader, configuration and target.
    memory_limit: int = 4 << 30  # Bytes of address space for each child.
    options: Mapping[str, Any] = field(default_factory=dict)  # The toolchain's own, from `check_options`.
    folders: Mapping[str, Path] = field(default_factory=dict)  # A build's `source` and `build`.


@dataclass(frozen=True)
class Description:
    fingerprint: str  # Changes whenever the compiler might give other results.
    targets: Sequence[str]  # The first is the default.
    knobs: Sequence[Knob]  # For people to read. Only `configure` decides which names it takes.
    pipeline: str | None = None  # The default pipeline file, where the toolchain has such files.
    version: str = ""  # The compiler's exact version, for people to read.
    any_target: bool = False  # Whether other names than `targets` are left for the compiler to judge.
    verifies: bool = False  # Whether `measure` does anything with `verify`.
    emits: Sequence[str] = ()  # What more it can emit, to explain a change. docs/internals/protocol.md lists the names.
    reusable: bool = True  # False where the fingerprint cannot cover the whole compiler. Nothing is then reused.
    reports_ranges: bool = False  # Whether its measurements have `holds_for`.
    metrics: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By target, where known before any compile.

    def offers(self, target: str) -> bool:
        return self.any_target or target in self.targets

    def check_targets(self, targets: Sequence[str]) -> None:
        if not targets:
            raise InputError("there is no target to compile for")
        for target in targets:
            if not self.offers(target):
                raise unknown_name("target", target, self.targets)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """One program under one configuration. docs/internals/protocol.md describes the fields."""

    shader: str
    configuration: int  # An index into the configurations that were asked for.
    target: str
    entry: str | None = None
    stage: str | None = None
    variant: str | None = None
    status: str
    metrics: Mapping[str, int] = field(default_factory=dict)
    code_hash: str | None = None
    scheduler: str | None = None  # The mode that the driver's scheduler settled on, where it says so.
    verified: str | None = None
    error: str | None = None
    warnings: Sequence[str] = field(default_factory=list)
    fired: Mapping[str, int] = field(default_factory=dict)
    asm: str | None = None
    ir: str | None = None
    whole_file: Mapping[str, str] | None = None  # An `asm` or `ir` that covers all of the shader's programs at once.
    passes: Mapping[str, Mapping[str, Any]] | None = None
    opcodes: Mapping[str, int] | None = None
    blocks: Sequence[Mapping[str, Any]] | None = None
    trace: Sequence[Mapping[str, Any]] | None = None
    # For each knob that was read, the lowest and the highest value that give this same result.
    holds_for: Mapping[str, Sequence[Any]] | None = field(default=None, compare=False)
    transient: bool = False  # The compiler crashed, was killed or ran out of time, which may not happen again.
    cached: bool = field(default=False, compare=False)
    seconds: float | None = field(default=None, compare=False)  # Its share of the time that compiling took.
    retired: int | None = field(default=None, compare=False)  # Its share of the CPU instructions that compiling took.
    pass_seconds: Mapping[str, float] | None = field(default=None, compare=False)  # Its share of each pass's CPU time.


class Toolchain(ABC):
    """A compiler. Any number of threads may use one at once, and together they run at most `Settings.jobs` compiles."""

    options_model: ClassVar["type[Options] | None"] = None
    default_target: ClassVar[str] = "default"  # For a project that names none.
    assembly_is_free = True  # Whether emitting `asm` costs so little that every run should keep it.
    may_emit: ClassVar[Sequence[str]] = ("ir",)  # The most that `Description.emits` lists, for a compiler yet to build.
    can_verify: ClassVar[bool] = False  # Whether it can run the code that it emits. See also `Description.verifies`.
    supports_build: ClassVar[bool] = True  # Whether a `[build]` table can supply its compiler.
    reads_pipeline_files: ClassVar[bool] = True  # Whether `configure` takes a commit's pipeline file.
    has_fixed_metrics: ClassVar[bool] = False  # Whether it reports only the metrics that shaderdelta lists.
    report_style: ClassVar[str | None] = None  # The `--style` that its developers put in commit messages.

    @classmethod
    def project_commands(cls, options: Mapping[str, Any]) -> "CommandOptions | None":
        """Returns the project's own commands, if it runs such. Their knobs are known with no compiler at hand."""
        return None

    @abstractmethod
    def __init__(self, settings: Settings) -> None:
        """Starts nothing yet."""

    @abstractmethod
    def describe(self) -> Description:
        """Raises ToolchainError, as the other methods do, where the compiler does not start."""

    @abstractmethod
    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        """Lays knob values, typed or as text, over the text of a pipeline file. A mistake in either is a UserError."""

    @abstractmethod
    def measure(
        self,
        shaders: Iterable[Shader],
        configurations: Sequence[Configuration],
        targets: Sequence[str],
        *,
        verify: bool = False,
        emit: Collection[str] = (),
    ) -> Generator[list[Measurement], None, None]:
        """Yields one list for each shader, in order, with at least one program for every configuration and target.

        A shader that is bad, or that crashes or hangs the compiler, gets a status and never raises. `emit` may hold
        `asm`, `ir`, and what `Description.emits` lists.
        """

    def version(self, configuration: Configuration) -> str:
        """Returns the exact version of the compiler that this configuration runs. A knob may choose among several."""
        return self.describe().version

    def own_formats(self) -> OwnFormats:
        """Returns the kinds of file that belong to a corpus for this toolchain alone."""
        return OwnFormats()

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        """Returns the installed system tool, or `none`, for each of these shader formats that needs one.

        Results from two machines can be compared only where these agree, as well as the fingerprint.
        """
        return {}

    def restart(self) -> None:  # noqa: B027
        """Ends the processes that it keeps between compiles, so that the next compile has new ones."""

    @abstractmethod
    def close(self) -> None:
        """Ends the toolchain's processes. A `measure` that another thread is running raises ToolchainError."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
