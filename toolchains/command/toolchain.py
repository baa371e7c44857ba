"""Measures shaders with the project's commands. Nothing is cached, since we cannot know all that they read."""

import os
import re
import shlex
import shutil
import tempfile
import threading
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ...compiler.cache import cache_key
from ...corpus import Rejection, Shader
from ...corpus.opaque import OwnFormats, count_pipelines
from ...support.errors import InputError, UserError
from ..interface import Configuration, Description, Measurement, Settings, Toolchain, ToolchainError
from ..scripts.knobs import file_hashes
from ..scripts.placeholders import placeholders
from ..scripts.shell import Shell
from ..threads import in_batches, map_in_order
from .calls import Caller
from .files import file_name, write_shader
from .options import CommandOptions
from .outputs import Program

_BATCH_SIZE = 48


class CommandToolchain(Toolchain):
    options_model = CommandOptions
    assembly_is_free = False
    reads_pipeline_files = False

    @classmethod
    def project_commands(cls, options: Mapping[str, Any]) -> CommandOptions:
        return CommandOptions.read(options)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = CommandOptions.read(settings.options)
        self._shell = Shell()
        self._turns = threading.Semaphore(settings.jobs)

    def describe(self) -> Description:
        return self._description

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        if pipeline is not None:
            raise InputError(f"{pipeline_name}: the command toolchain has no pipeline files. Declare knobs instead.")
        return {"knobs": self._options.knob_values(knobs)}

    def own_formats(self) -> OwnFormats:
        options = self._options
        return OwnFormats(
            single=tuple(options.extensions),
            opaque=tuple(options.opaque) if options.replay else (),
            shard_size=options.shard_size,
            count=self._count if options.takes_ranges else lambda path, data: 1,
        )

    def measure(
        self,
        shaders: Iterable[Shader],
        configurations: Sequence[Configuration],
        targets: Sequence[str],
        *,
        verify: bool = False,
        emit: Collection[str] = (),
    ) -> Generator[list[Measurement], None, None]:
        self.describe().check_targets(targets)
        dumps = [key for key in self._options.dumps if key in emit]
        batches = in_batches(shaders, _BATCH_SIZE if self._options.takes_batches else 1)
        measure_batch = partial(self._measure_batch, configurations, targets, dumps)
        for batch in map_in_order(measure_batch, batches, self._settings.jobs, lookahead=4):
            yield from batch

    def close(self) -> None:
        self._shell.close()

    @cached_property
    def _description(self) -> Description:
        options = self._options
        for folder in sorted({"build", "source"}.difference(self._settings.folders)):
            if any(folder in placeholders(text) for text in options.texts()):
                raise ToolchainError(f"{{{folder}}} needs a project with a [build] table")
        version = ""
        if options.version:
            with self._caller() as caller:
                version = " ".join(caller.answer("version").split())[:200]
        programs = _named_programs(options.compile or "") + _named_programs(options.replay or "")
        fingerprint = cache_key(options.identity(), version, file_hashes(programs))
        version = version or f"command {fingerprint[:12]}"
        return Description(
            fingerprint,
            [self.default_target],
            options.described_knobs(),
            None,
            version,
            any_target=True,
            emits=options.dumps,
        )

    def _measure_batch(
        self, configurations: Sequence[Configuration], targets: Sequence[str], dumps: list[str], shaders: list[Shader]
    ) -> list[list[Measurement]]:
        measured: list[list[Measurement]] = [[] for _ in shaders]
        with self._turns, self._scratch() as scratch:
            for shader in {file_name(shader): shader for shader in shaders if not shader.rejection}.values():
                write_shader(shader, scratch / "corpus")
            for index, configuration in enumerate(configurations):
                for target in targets:
                    caller = Caller(self._options, self._settings, self._shell, scratch, configuration["knobs"], target)
                    for shader, programs, own in zip(shaders, self._programs(caller, shaders), measured, strict=True):
                        texts = {} if shader.rejection else {key: caller.dump(key, shader) for key in dumps}
                        common: Program = {"shader": shader.name, "configuration": index, "target": target, **texts}
                        own += [Measurement(**program | common) for program in programs]
        return measured

    def _programs(self, caller: Caller, shaders: list[Shader]) -> Iterator[list[Program]]:
        plain = [shader for shader in shaders if shader.format not in ("rejected", "opaque")]
        compiled = iter(caller.compile(plain) if plain and self._options.compile else ())
        for shader in shaders:
            if rejection := shader.rejection:
                yield [{"status": rejection.status, "error": rejection.reason}]
            elif shader.format == "opaque":
                yield caller.replay(shader)
            else:
                yield next(compiled, [{"status": "unsupported", "error": "the project has no compile command"}])

    def _count(self, path: Path, data: bytes) -> int:
        if not self._options.count:
            return count_pipelines(path, data)
        try:
            with self._caller() as caller:
                answer = caller.answer("count", shader=str(path.absolute()))
        except ToolchainError:
            raise
        except UserError as error:
            raise Rejection("failed", str(error)) from error
        if not re.fullmatch(r"[0-9]{1,7}", answer):
            raise Rejection("failed", f"the count command must print a number below 10 million, not '{answer[:80]}'")
        return int(answer)

    @contextmanager
    def _caller(self) -> Iterator[Caller]:
        """For the commands that concern no configuration or target."""
        with self._scratch() as scratch:
            knobs = self._options.knob_values({})
            yield Caller(self._options, self._settings, self._shell, scratch, knobs, self.default_target)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="shaderdelta-command-", ignore_cleanup_errors=True) as folder:
            yield Path(folder).resolve()


def _named_programs(command: str) -> list[Path]:
    """The installed files that a command names, so that upgrading its compiler is noticed even with no `version`."""
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(command, comments=True)
    words = [word for word in words if "=" not in word and word not in ("exec", "env")]
    absolute = {word: Path(word).expanduser() for word in words if word.startswith(("/", "~/"))}
    # The second word may be an interpreter's script. Any other plain file may be a log that the command writes.
    paths = [path for word, path in absolute.items() if word in words[:2] or os.access(path, os.X_OK)]
    on_path = shutil.which(words[0]) if words and "/" not in words[0] else None
    return [Path(on_path), *paths] if on_path else paths
