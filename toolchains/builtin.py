"""The built-in compiler, run as child processes that speak the protocol of docs/internals/protocol.md."""

import base64
import hashlib
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from .. import compiler
from ..compiler.cache import Cache, Ranges, cache_key, intersection
from ..corpus import Shader
from ..support.errors import InputError
from .children import ChildPool, Message
from .convert import Converter, Module
from .faults import OUT_OF_MEMORY, Stopped
from .interface import Configuration, Description, HostError, Knob, Measurement, Settings, Toolchain, ToolchainError
from .threads import map_in_order

PROTOCOL = 1

_ABILITIES = ("verifies", "emits", "metrics", "reports_ranges")  # Optional in a greeting.
_INSTALLED = Path(compiler.__file__).parent

# A configuration's index and a target: the unit that is cached, and that a crash or hang costs.
Candidate = tuple[int, str]


@dataclass(frozen=True)
class _Request:
    """What one call of `measure` wants for each of its shaders."""

    configurations: Sequence[Configuration]
    verify: bool
    emit: list[str]
    keys: dict[Candidate, str]  # Each covers all that decides a result, but the shader and the knobs' values.

    def knobs(self, candidate: Candidate) -> Mapping[str, Any]:
        return self.configurations[candidate[0]].get("knobs") or {}


class _Compiled(NamedTuple):
    """The programs of one module and candidate."""

    programs: list[Message]
    holds_for: Ranges
    seconds: float | None

    def timed(self) -> list[Message]:
        share = None if self.seconds is None else self.seconds / len(self.programs)
        return [program | {"seconds": share, "holds_for": self.holds_for} for program in self.programs]


class BuiltinToolchain(Toolchain):
    default_target = "vega"
    can_verify = True
    supports_build = False
    has_fixed_metrics = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = Cache(settings.cache_dir)
        self._converter = Converter(settings, self._cache)
        self._main = settings.checkout and settings.checkout / settings.compiler_folder / "__main__.py"
        self._children = ChildPool("the compiler", *_command(settings), settings, home=self._main)
        # Not a cached_property, whose instances share one lock in Python 3.11: compilers would start one by one.
        self._description = cache(self._describe)

    def describe(self) -> Description:
        return replace(self._description(), reusable=self._converter.can_identify_tools())

    def _describe(self) -> Description:
        settings = self._settings
        if self._main and not self._main.is_file():
            if settings.checkout and not settings.checkout.exists():
                raise HostError(f"{settings.checkout} was deleted while it was in use")
            raise ToolchainError(
                f"there is no compiler in the checkout: {settings.compiler_folder}/__main__.py is missing"
            )
        greeting = self._children.greeting()
        if greeting.get("protocol") != PROTOCOL:
            raise ToolchainError(
                f"the compiler speaks protocol {greeting.get('protocol')}, and this shaderdelta speaks {PROTOCOL}"
            )
        try:
            knobs = [Knob(**_known_fields(Knob, knob)) for knob in greeting["knobs"]]
            fingerprint = greeting["fingerprint"]
            version = f"builtin {fingerprint[:12]}"
            abilities = {key: greeting[key] for key in _ABILITIES if key in greeting}
            return Description(fingerprint, greeting["targets"], knobs, greeting.get("pipeline"), version, **abilities)
        except (KeyError, TypeError) as error:
            raise ToolchainError(f"the compiler's greeting is incomplete: {error}") from error

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        self.describe()
        request = {"request": "configure", "pipeline": pipeline, "pipeline_name": pipeline_name, "knobs": dict(knobs)}
        try:
            answer = self._children.ask(request)
        except Stopped as stopped:
            raise stopped.as_error("while reading its configuration, ") from None
        if "configuration" not in answer:
            raise InputError(answer.get("error", "the compiler gave no configuration"))
        return dict(answer["configuration"])

    def measure(
        self,
        shaders: Iterable[Shader],
        configurations: Sequence[Configuration],
        targets: Sequence[str],
        *,
        verify: bool = False,
        emit: Collection[str] = (),
    ) -> Generator[list[Measurement], None, None]:
        description = self._description()
        description.check_targets(targets)
        # Commits that differ only in their defaults share results, since a configuration leaves nothing to those.
        code = self._children.greeting().get("fingerprint_without_defaults", description.fingerprint)
        # Another version of shaderdelta may keep other fields of the same answer.
        shared = (code, verify, sorted(emit), [field.name for field in fields(Measurement)])
        keys = {
            (index, target): cache_key(
                shared, configuration | {"knobs": sorted(configuration.get("knobs") or ())}, target
            )
            for index, configuration in enumerate(configurations)
            for target in targets
        }
        request = _Request(configurations, verify, sorted(emit), keys)
        converted = self._converter.convert(shaders)
        return map_in_order(partial(self._measure_shader, request), converted, self._settings.jobs, lookahead=128)

    def version(self, configuration: Configuration) -> str:
        return self._description().version  # `describe` would search the PATH for each tool.

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        return self._converter.front_ends(formats)

    def restart(self) -> None:
        self._children.restart()

    def close(self) -> None:
        self._children.close()
        self._converter.close()
        self._cache.prune()

    def _measure_shader(self, request: _Request, converted: tuple[Shader, list[Module]]) -> list[Measurement]:
        shader, modules = converted
        by_module = [self._programs(request, module) for module in modules]
        return [
            Measurement(**module.with_warnings(program), shader=shader.name, configuration=index, target=target)
            for index, target in request.keys
            for module, programs in zip(modules, by_module, strict=True)
            for program in programs[index, target]
        ]

    def _programs(self, request: _Request, module: Module) -> dict[Candidate, list[Message]]:
        if module.rejection:
            return {candidate: [module.failure()] for candidate in request.keys}
        content = (module.format, hashlib.sha256(module.data).hexdigest())
        keys = {candidate: cache_key(key, content) for candidate, key in request.keys.items()}
        programs = {
            candidate: [program | {"cached": True, "holds_for": cached[0]} for program in cached[1]]
            for candidate, key in keys.items()
            if (cached := self._cache.get_for(key, request.knobs(candidate)))
        }
        missing = [candidate for candidate in keys if candidate not in programs]
        batches = [missing] if missing else []
        while batches:
            batch = batches.pop()
            try:
                compiled = self._compile(request, module, batch)
            except Stopped as stopped:
                # Each gets a try of its own, so that no result depends on what it was compiled together with.
                if len(batch) > 1:
                    batches += [[candidate] for candidate in batch]
                else:
                    programs[batch[0]] = self._unverified(request, module, batch[0], stopped)
                continue
            programs |= {candidate: compiled[candidate].timed() for candidate in batch}
            # Most candidates of a sweep decide alike, and one copy serves them all.
            distinct = {cache_key(keys[candidate], compiled[candidate].holds_for): candidate for candidate in batch}
            for candidate in distinct.values():
                self._cache.put_for(keys[candidate], compiled[candidate].holds_for, compiled[candidate].programs)
        return programs

    def _unverified(self, request: _Request, module: Module, candidate: Candidate, stopped: Stopped) -> list[Message]:
        """Returns the programs of a compile that stopped. If only verifying was too much, they keep their metrics."""
        if request.verify and (stopped.status == "timeout" or OUT_OF_MEMORY.search(str(stopped))):
            with suppress(Stopped):
                programs = self._compile(replace(request, verify=False), module, [candidate])[candidate].timed()
                reason = str(stopped).partition("\n")[0]
                for program in (program for program in programs if program["status"] == "ok"):
                    program["verified"] = "inconclusive"
                    program["warnings"] = [*program.get("warnings", ()), f"the check was inconclusive: {reason}"]
                return programs
        return [module.failure(stopped)]

    def _compile(self, request: _Request, module: Module, batch: list[Candidate]) -> dict[Candidate, _Compiled]:
        indices = list(dict.fromkeys(index for index, _ in batch))
        message = {
            "request": "compile",
            "format": module.format,
            "configurations": [request.configurations[index] for index in indices],
            "targets": list(dict.fromkeys(target for _, target in batch)),
            "verify": request.verify,
            "emit": request.emit,
            "cache": self._cache.folder and str(self._cache.folder.absolute()),
        }
        if self._children.greeting().get("takes_bytes"):
            answer = self._children.ask(message, module.data)
        else:
            answer = self._children.ask(message | {"data": base64.b64encode(module.data).decode()})
        if "error" in answer:
            raise Stopped("failed", str(answer["error"]), transient=True)
        answered = defaultdict(list)
        try:
            for program in answer["programs"]:
                answered[indices[program["configuration"]], program["target"]].append(program)
            if any(candidate not in answered for candidate in batch):
                raise Stopped("failed", "the compiler's answer has no program")
            # Candidates that are compiled together share work, so none of them has a time of its own.
            seconds = float(answer["seconds"]) if len(batch) == 1 and "seconds" in answer else None
            return {candidate: _compiled(answered[candidate], request.knobs(candidate), seconds) for candidate in batch}
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise Stopped("failed", f"the compiler's answer is malformed: {error!r}") from error


def _compiled(answered: list[Message], knobs: Mapping[str, Any], seconds: float | None) -> _Compiled:
    """Reads one candidate's programs. Those without `holds_for` hold for these knob values alone."""
    programs = [_known_fields(Measurement, program) | {"status": program["status"]} for program in answered]
    for program in programs:
        del program["configuration"], program["target"]
        program.pop("holds_for", None)  # The cache keeps one copy for them all.
    if all("holds_for" in program for program in answered):
        return _Compiled(programs, intersection(program["holds_for"] for program in answered), seconds)
    return _Compiled(programs, {name: (value, value) for name, value in knobs.items()}, seconds)


def _command(settings: Settings) -> tuple[list[str], Path | None]:
    if settings.checkout is None:
        # -P: a folder named shaderdelta where the user stands must not replace the installed one.
        return [sys.executable, "-P", *_bytecode_options(_INSTALLED), "-m", "shaderdelta.compiler"], None
    folder = (settings.checkout / settings.compiler_folder).resolve()
    options = [] if settings.checkout_is_fixed else _bytecode_options(folder)
    return [sys.executable, *options, "-m", folder.name], folder.parent


def _bytecode_options(folder: Path) -> list[str]:
    """Returns -B just after an edit. Python dates a source in whole seconds, so bytecode could hide the next one."""
    with suppress(OSError):
        if all(file.stat().st_mtime < time.time() - 2 for file in folder.rglob("*.py")):
            return []
    return ["-B"]


def _known_fields(kind: type[Any], message: Message) -> Message:
    return {name: value for name, value in message.items() if name in kind.__dataclass_fields__}
