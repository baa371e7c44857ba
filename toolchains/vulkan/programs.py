"""Compiles what the toolchain sends, and gives the driver's executables and statistics our names."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ...compiler.errors import CompileError, UnsupportedError
from ...corpus import Rejection
from ...corpus.fossilize import Pipeline
from ...corpus.fossilize.pipeline import blaming
from ...reports.metrics import builtin_metrics
from ...reports.stages import parse_label
from .device import Device, Executable
from .kinds import VulkanKind
from .linking import linked
from .partners import OWN_VARYINGS, graphics_partner
from .reflection import Reflection, Varyings
from .replay import Compiled, replay
from .stages import RAY_STAGES, STAGES
from .standalone import Linking, Subject, standalone_pipeline
from .structures import Json

Program = dict[str, Any]
"""Fields of a Measurement."""

_CODE_CHECKSUM = "Hash"
_NO_DISASSEMBLY = "Shader disassembly is not supported"
_INLINED = "the driver inlines this shader, so the figures include its ray traversal code"


class Compiler:
    def __init__(self, kind: VulkanKind, target: str) -> None:
        self._kind = kind
        self._target = target
        self._application: Json = {}
        self.device = Device(kind, target, self._application)
        self._has_checksums = True  # Until the driver gives statistics without one.
        self._linking = self._find_linking() if kind.exports_constants else Linking.PLAIN

    def compile(self, format: str, data: bytes, emit: Collection[str]) -> list[Program]:
        try:
            match format:
                case "pipeline":
                    return self._compile_recorded(Pipeline.unpack(data), emit)
                case "linked":
                    return self._compile_subjects(_link(json.loads(data)), emit)
                case _:
                    return self._compile_module(Reflection(data), emit)
        except CompileError as error:
            return [_failure(error)]
        except Rejection as rejection:
            return [{"status": rejection.status, "error": rejection.reason}]

    def _find_linking(self) -> Linking:
        """Tries whether the driver folds a constant varying, however our partner reads it."""
        vertex = Reflection(graphics_partner("vertex", Varyings(()), OWN_VARYINGS, (), False))
        subjects = [Subject(vertex, vertex.entry_points[0])]
        pipeline = standalone_pipeline(self.device, subjects, Linking.KEEPING_CONSTANTS)
        *_, partner = replay(self.device, pipeline, with_texts=True).executables
        is_folded = "load_interpolated_input" not in (_text(partner, "NIR") or "")
        return (
            Linking.NONE if is_folded and "graphicsPipelineLibrary" in self.device.offer else Linking.KEEPING_CONSTANTS
        )

    def _compile_module(self, module: Reflection, emit: Collection[str]) -> list[Program]:
        programs = []
        for entry in module.entry_points:
            try:
                programs += self._compile_subjects([Subject(module, entry)], emit)
            except CompileError as error:
                programs.append({"entry": entry.name, "stage": entry.stage, **_failure(error)})
        return programs

    def _compile_subjects(self, subjects: Sequence[Subject], emit: Collection[str]) -> list[Program]:
        self._become({})
        executables, seconds = self._replay(standalone_pipeline(self.device, subjects, self._linking), emit)
        named = list(_name_by_subjects(executables, subjects))
        return [names | self._results(executable, emit, seconds / len(named)) for names, executable in named]

    def _compile_recorded(self, pipeline: Pipeline, emit: Collection[str]) -> list[Program]:
        with blaming(pipeline.key):
            self._become({key: pipeline.state.get(key, {}) for key in ("applicationInfo", "physicalDeviceFeatures")})
            executables, seconds = self._replay(pipeline, emit)
        if not executables:
            raise UnsupportedError(
                "the driver reports no code for this pipeline, as for a library that it has yet to link"
            )
        return [
            names | self._results(executable, emit, seconds / len(executables))
            for names, executable in _name_as_fossilize(executables)
        ]

    def _become(self, application: Json) -> None:
        if application != self._application:
            previous, self.device = self.device, Device(self._kind, self._target, application)
            self._application = application
            previous.close()

    def _replay(self, pipeline: Pipeline, emit: Collection[str]) -> Compiled:
        """Asks for text only if it is to be emitted, or if the code's hash must be taken from it."""
        if self._has_checksums and not emit:
            compiled = replay(self.device, pipeline, with_texts=False)
            self._has_checksums = all(_CODE_CHECKSUM in each.statistics for each in compiled.executables)
            if self._has_checksums:
                return compiled
        return replay(self.device, pipeline, with_texts=True)

    def _results(self, executable: Executable, emit: Collection[str], seconds: float) -> Program:
        statistics, texts, table = executable.statistics, executable.texts, builtin_metrics()
        metrics = {table[name].name: value for name, value in statistics.items() if "hash" not in name.lower().split()}
        # Where LLVM cannot disassemble a family, ACO's final IR is the nearest text.
        assembly = _text(executable, "Assembly")
        if not assembly or assembly.startswith(_NO_DISASSEMBLY):
            assembly = texts.get("ACO IR")
        # The hash must not depend on whether text was asked for. ACO's checksum has 32 bits, so the metrics widen it.
        code = statistics.get(_CODE_CHECKSUM, assembly)
        return {
            "status": "ok",
            "metrics": dict(sorted(metrics.items(), key=lambda metric: metric[0] != "instructions")),
            "code_hash": hashlib.sha256(json.dumps([self._target, code, metrics]).encode()).hexdigest()[:16],
            "seconds": seconds,
            "asm": assembly if "asm" in emit else None,
            "ir": _text(executable, "NIR") if "ir" in emit else None,
        }


def _failure(error: CompileError) -> Program:
    return {"status": error.status, "error": str(error)}


def _text(executable: Executable, word: str) -> str | None:
    return next((text for name, text in executable.texts.items() if word in name), None)


def _link(stages: Sequence[Json]) -> list[Subject]:
    modules: list[Reflection] = []
    for stage in stages:
        module = Reflection(base64.b64decode(stage["spirv"]))
        modules.append(linked(modules[-1], module, stage["placed"]) if modules else module)
    return [Subject(module, module.entry_points[0]) for module in modules]


def _name_by_subjects(
    executables: list[Executable], subjects: Sequence[Subject]
) -> Iterator[tuple[Program, Executable]]:
    """Yields the executables that hold a subject. One that holds two, as AMD's merged stages do, has both names."""
    found = [
        (each, [entry for _, entry in subjects if each.stage_bits & STAGES[entry.stage].bit]) for each in executables
    ]
    first = subjects[0].entry
    if first.stage in RAY_STAGES and executables and not any(entries for _, entries in found):
        # It is part of the traversal shader, which counts as an intersection shader, or of the pipeline's only one.
        traversal = next((each for each in executables if each.stage_bits & STAGES["intersection"].bit), executables[0])
        yield {"entry": first.name, "stage": first.stage, "warnings": [_INLINED]}, traversal
        return
    if not any(entries for _, entries in found):
        raise UnsupportedError(f"the driver makes no code for this {first.stage} shader")
    counts: Counter[tuple[str, str | None]] = Counter()
    for executable, entries in found:
        if entries:
            label_stage, variant = parse_label(executable.name)
            stage = " + ".join(entry.stage for entry in entries)
            name = (stage, "copy" if label_stage == "geometry copy" else variant)
            counts[name] += 1
            yield {"entry": entries[0].name, "stage": stage, "variant": _numbered(name[1], counts[name])}, executable


def _name_as_fossilize(executables: list[Executable]) -> Iterator[tuple[Program, Executable]]:
    """Yields each executable with the names that a row of Fossilize's CSV gets when it is imported."""
    counts: Counter[str] = Counter()
    for executable in executables:
        stage, variant = parse_label(executable.name)
        counts[executable.name] += 1
        yield {"stage": stage, "variant": _numbered(variant, counts[executable.name])}, executable


def _numbered(variant: str | None, place: int) -> str | None:
    return variant if place == 1 else " ".join(filter(None, (variant, f"#{place}")))
