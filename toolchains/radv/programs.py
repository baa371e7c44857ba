"""Compiles each entry point of a module on a device, and gives the results our names."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from ...compiler.errors import CompileError
from ...reports.metrics import builtin_metrics
from .device import Device, Executable
from .reflection import Reflection

_CODE_CHECKSUM = "Hash"
_NO_DISASSEMBLY = "Shader disassembly is not supported"
_NOT_METRICS = (_CODE_CHECKSUM, "Driver pipeline hash")


def compile_module(device: Device, family: str, spirv: bytes, emit: Collection[str]) -> list[dict[str, Any]]:
    try:
        reflection = Reflection(spirv)
    except CompileError as error:
        return [{"status": error.status, "error": str(error)}]
    programs = []
    for entry in reflection.entry_points:
        program: dict[str, Any] = {"entry": entry.name, "stage": entry.stage}
        try:
            interface = reflection.interface(entry)
            executable = device.compile(spirv, entry.name, interface, with_texts=bool(emit))
            if not executable.texts and _CODE_CHECKSUM not in executable.statistics:
                executable = device.compile(spirv, entry.name, interface, with_texts=True)
        except CompileError as error:
            programs.append(program | {"status": error.status, "error": str(error)})
        else:
            programs.append(program | _results(executable, family, emit))
    return programs


def _results(executable: Executable, family: str, emit: Collection[str]) -> dict[str, Any]:
    statistics, texts, seconds = executable
    table = builtin_metrics()
    metrics = {table[name].name: value for name, value in statistics.items() if name not in _NOT_METRICS}
    # Where LLVM cannot disassemble a family, ACO's final IR is the nearest text.
    assembly = texts.get("Assembly")
    if not assembly or assembly.startswith(_NO_DISASSEMBLY):
        assembly = texts.get("ACO IR")
    # The hash must not depend on whether text was asked for. ACO's checksum has only 32 bits, so the metrics widen it.
    code = statistics.get(_CODE_CHECKSUM, assembly)
    return {
        "status": "ok",
        "metrics": dict(sorted(metrics.items(), key=lambda metric: metric[0] != "instructions")),
        "code_hash": hashlib.sha256(json.dumps([family, code, metrics]).encode()).hexdigest()[:16],
        "seconds": seconds,
        "asm": assembly if "asm" in emit else None,
        "ir": next((text for name, text in texts.items() if name.startswith("NIR")), None) if "ir" in emit else None,
    }
