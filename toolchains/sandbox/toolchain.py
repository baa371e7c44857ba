"""Runs any toolchain in a sandbox. It has no cache there, and gets only the shaders that it is to compile."""

from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import cached_property, partial
from typing import Any

from ...compiler.cache import cache_key
from ...corpus import Shader
from ...support.errors import InputError
from ..interface import BuildError, Configuration, Description, Knob, Measurement, Settings, Toolchain
from ..registry import open_toolchain, toolchain_class
from .bubblewrap import MAX_SCRATCH_BYTES
from .limits import Limits
from .process import NOT_SHOWN, SandboxProcess
from .view import View

# The adapter holds each compile to the time limit. These are for an adapter that the patch has stopped.
_MAX_SECONDS_TO_ANSWER = 300
_MAX_TRIES_OF_A_SHADER = 4


class SandboxedToolchain(Toolchain):
    """`identity` says which compiler this is, since a patch's own word on that would let it pass for a commit."""

    def __init__(self, settings: Settings, name: str, view: View, identity: str) -> None:
        self._settings, self._name = settings, name
        self._fingerprint = sandboxed_fingerprint(identity, view)
        self._versions: dict[str, str] = {}
        self.assembly_is_free = toolchain_class(name).assembly_is_free
        commands = toolchain_class(name).project_commands(settings.options)
        for_each = max(settings.memory_limit, int((commands.memory_limit or 0) * 2**30) if commands else 0)
        inside = partial(_Inside, name, replace(settings, cache_dir=None))
        self._process = SandboxProcess(inside, view, Limits(2 * for_each * settings.jobs, MAX_SCRATCH_BYTES))

    def describe(self) -> Description:
        return self._description

    @cached_property
    def _description(self) -> Description:
        said = self._call("describe")
        described = Description(**said | {"knobs": [Knob(**knob) for knob in said["knobs"]]})
        # A built driver may take more targets than it lists, and `measure` leaves those for it to judge.
        any_target = described.any_target or bool(self._settings.folders)
        return replace(described, fingerprint=self._fingerprint, any_target=any_target)

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        return dict(self._call("configure", dict(knobs), pipeline, pipeline_name))

    def measure(
        self,
        shaders: Iterable[Shader],
        configurations: Sequence[Configuration],
        targets: Sequence[str],
        *,
        verify: bool = False,
        emit: Collection[str] = (),
    ) -> Generator[list[Measurement], None, None]:
        given = [_with_parts(shader) for shader in shaders]
        compiles = len(given) * len(configurations) * len(targets)
        try:
            answered = self._call("measure", given, configurations, targets, verify, list(emit), compiles=compiles)
        except InputError as error:
            raise BuildError(str(error)) from error
        for shader, programs in zip(given, answered, strict=True):
            yield [Measurement(**program | {"shader": shader.name}) for program in programs]

    def version(self, configuration: Configuration) -> str:
        if (key := cache_key(configuration)) not in self._versions:
            self._versions[key] = str(self._call("version", configuration))
        return self._versions[key]

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        with open_toolchain(self._name, self._settings) as installed:
            outside = installed.front_ends(formats)
        if outside and self._call("front_ends", list(formats)) != outside:
            raise BuildError(f"the patch would get other tools than {', '.join(outside.values())}. {NOT_SHOWN}")
        return outside

    def restart(self) -> None:
        self._call("restart")

    def close(self) -> None:
        self._process.close()

    def _call(self, method: str, *arguments: object, compiles: int = 1) -> Any:
        seconds = _MAX_SECONDS_TO_ANSWER + _MAX_TRIES_OF_A_SHADER * compiles * self._settings.time_limit
        return self._process.call(method, *arguments, seconds=seconds)


def sandboxed_fingerprint(identity: str, view: View) -> str:
    """Returns a fingerprint that no compiler outside a sandbox has."""
    return cache_key("sandboxed", identity, view.shown)


class _Inside:
    """The toolchain in the sandbox, with its results as JSON."""

    def __init__(self, name: str, settings: Settings) -> None:
        self._toolchain = toolchain = open_toolchain(name, settings)
        self.configure, self.version = toolchain.configure, toolchain.version
        self.front_ends, self.restart = toolchain.front_ends, toolchain.restart

    def describe(self) -> dict[str, Any]:
        description = self._toolchain.describe()
        common = {field.name: getattr(description, field.name) for field in fields(Description)}
        return common | {"knobs": [asdict(knob) for knob in description.knobs]}

    def measure(
        self,
        shaders: list[Shader],
        configurations: list[Configuration],
        targets: list[str],
        verify: bool,
        emit: list[str],
    ) -> list[list[dict[str, Any]]]:
        measured = self._toolchain.measure(shaders, configurations, targets, verify=verify, emit=emit)
        return [[vars(program) for program in programs] for programs in measured]


def _with_parts(shader: Shader) -> Shader:
    """Returns a shader that carries its parts, since the archive and the database are out of reach."""
    parts = dict(zip(shader.part_names, shader.read_parts(shader.part_names), strict=True))
    return replace(shader, read_parts=partial(_read_parts, parts))


def _read_parts(parts: Mapping[str, bytes], names: Sequence[str]) -> list[bytes]:
    return [parts[name] for name in names]
