"""Runs any toolchain in a sandbox. It has no cache there, and gets only the shaders that it is to compile."""

from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import cache, partial
from typing import Any

from ...compiler.cache import cache_key
from ...corpus import Shader
from ...support.errors import InputError, UserError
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
        limits = Limits(2 * for_each * settings.jobs, MAX_SCRATCH_BYTES)
        # What a patch says of a public shader gets posted, so it must not have seen a private one.
        self._process, self._private = SandboxProcess(inside, view, limits), SandboxProcess(inside, view, limits)
        self._is_public, self._has_private = view.is_public, False
        self._description = cache(self._describe)

    def describe(self) -> Description:
        return self._description()

    def _describe(self) -> Description:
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
        publicity = [self._is_public(shader) for shader in given]
        answers = {}
        for is_public in set(publicity):
            own = [shader for shader, each in zip(given, publicity, strict=True) if each == is_public]
            request = (own, configurations, targets, verify, list(emit))
            compiles = len(own) * len(configurations) * len(targets)
            try:
                answered = (self._call if is_public else self._call_private)("measure", *request, compiles=compiles)
            except InputError as error:
                raise BuildError(str(error)) from error
            answers[is_public] = iter([programs for _, programs in zip(own, answered, strict=True)])
        for shader, is_public in zip(given, publicity, strict=True):
            yield [Measurement(**program | {"shader": shader.name}) for program in next(answers[is_public])]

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
        if self._has_private:
            self._call_private("restart")

    def close(self) -> None:
        self._process.close()
        self._private.close()

    def _call(self, method: str, *arguments: object, compiles: int = 1) -> Any:
        return self._process.call(method, *arguments, seconds=self._seconds_for(compiles))

    def _call_private(self, method: str, *arguments: object, compiles: int = 1) -> Any:
        self._has_private = True
        try:
            return self._private.call(method, *arguments, seconds=self._seconds_for(compiles))
        except UserError as error:  # Its words must not pass for a build's log, which is posted.
            raise type(error)(f"while compiling, {error}") from error

    def _seconds_for(self, compiles: int) -> float:
        return _MAX_SECONDS_TO_ANSWER + _MAX_TRIES_OF_A_SHADER * compiles * self._settings.time_limit


def sandboxed_fingerprint(identity: str, view: View) -> str:
    """Returns a fingerprint that no compiler outside a sandbox has."""
    return cache_key("sandboxed", identity, view.shown, view.public)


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
