"""Implements the child's side of the protocol in docs/internals/protocol.md."""

import base64
import gc
import json
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from .cache import NO_CACHE, Cache
from .counters import Counter
from .dependencies import defaults_read, hide_late_passes
from .driver import Program, compile_shader
from .errors import ConfigurationError
from .fingerprints import own_fingerprints
from .history import history_of
from .pipeline import KNOBS, Configuration, configure, default_pipeline
from .sources import own_sources_have_changed
from .targets import TARGETS
from .timers import timing_passes

PROTOCOL = 1

Message = dict[str, Any]

_NEVER_REUSED = {"a default was read": (True, True)}
"""No configuration has this knob, so a result that lists it in `holds_for` matches none."""


def serve() -> None:
    answers = sys.stdout
    sys.stdout = sys.stderr  # so that a `print` in a pass under development cannot break the protocol
    # Unrolled exits and inlined calls nest far deeper than any source does.
    sys.setrecursionlimit(20_000)
    # The IR is full of cycles and lives until its shader is done, so frequent collections find nothing.
    gc.freeze()
    gc.set_threshold(100_000, 10, 10)
    own_fingerprints()  # They cover the defaults that were read on import, but not those that the greeting reads.
    print(json.dumps(greeting()), file=answers, flush=True)
    defaults_read.clear()
    hide_late_passes()
    requests = sys.stdin.buffer
    for line in requests:
        attached = None
        if line.strip().isdigit():
            attached, line = requests.read(int(line)), requests.readline()
        print(json.dumps(answer(line, attached)), file=answers, flush=True)
        gc.collect(1)  # Freeing a shader's IR while it is still in the CPU's cache takes a third of the time.


def greeting() -> Message:
    knobs = [knob.describe() for knob in KNOBS.values()]
    with suppress(ConfigurationError):  # `configure` reports a mistake in the default pipeline.
        defaults = configure().knobs
        knobs = [knob | {"default": defaults[knob["name"]]} for knob in knobs]
    return {
        "protocol": PROTOCOL,
        "fingerprint": own_fingerprints().whole,
        "fingerprint_without_defaults": own_fingerprints().without_defaults,
        "targets": list(TARGETS),
        "metrics": {name: target.metrics for name, target in TARGETS.items()},
        "pipeline": default_pipeline(),
        "verifies": True,
        "reports_ranges": True,
        "takes_bytes": True,
        "emits": ["passes", "blocks", "trace", "annotations", "times"],
        "knobs": knobs,
    }


def answer(line: bytes, attached: bytes | None = None) -> Message:
    try:
        request = json.loads(line) | {"attached": attached}
        return _HANDLERS[request["request"]](request)
    except ConfigurationError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": "the compiler ran out of memory"}
    except (ValueError, LookupError, TypeError) as error:
        return {"error": f"the compiler cannot serve this request: {error!r}"}


def _configure(request: Message) -> Message:
    configuration = configure(request.get("pipeline"), request.get("knobs"), request.get("pipeline_name") or "pipeline")
    return {"configuration": asdict(configuration)}


def _compile_if_unchanged(request: Message) -> Message:
    """Compiles a shader, unless the compiler's source has changed since it was hashed.

    A file that was saved between hashing and importing it would put its results under the old fingerprint.
    """
    if not _has_changed("start"):
        compiled = _compile(request)
        if not _has_changed(len(sys.modules), request["format"]):
            return compiled
    return {"changed": True}


@cache
def _has_changed(*occasion: object) -> bool:
    """Returns whether the source has changed, looking once for each occasion.

    A format's first shader is one, since its front end may fail to import.
    """
    return own_sources_have_changed()


def _compile(request: Message) -> Message:
    defaults = configure().knobs
    configurations = [Configuration(each["passes"], defaults | each["knobs"]) for each in request["configurations"]]
    data = base64.b64decode(request["data"]) if request["attached"] is None else request["attached"]
    verify = bool(request.get("verify"))
    kept = Cache(Path(request["cache"])) if request.get("cache") else NO_CACHE
    emit = request.get("emit", ())
    with Counter("times" in emit) as counter, timing_passes("times" in emit) as passes:
        start = time.process_time()
        programs = compile_shader(request["format"], data, configurations, request["targets"], verify, kept)
        seconds = time.process_time() - start
    messages = [_describe(program, emit) for program in programs]
    if "times" in emit:  # The programs share their work, so the first stands for all.
        messages[0] |= {"retired": counter.count(seconds), "pass_seconds": passes}
    if "passes" in emit or "trace" in emit:
        histories = _histories(programs, configurations, "trace" in emit)
        messages = [message | history for message, history in zip(messages, histories, strict=True)]
    return {"programs": messages, "seconds": seconds}


def _histories(programs: list[Program], configurations: list[Configuration], trace: bool) -> Iterator[Message]:
    """Yields each program's history. The variants of a program share one."""
    known: dict[object, Message] = {}
    for program in programs:
        key = (program.translate, program.configuration, program.target)
        if program.translate and key not in known:
            configuration = configurations[program.configuration]
            known[key] = vars(history_of(program.translate, configuration, program.target, trace))
        yield known.get(key, {})


_HANDLERS = {"configure": _configure, "compile": _compile_if_unchanged}


def _describe(program: Program, emit: Collection[str]) -> Message:
    code = program.code
    message = {
        "configuration": program.configuration,
        "target": program.target,
        "entry": program.entry,
        "stage": program.stage,
        "variant": code and code.variant,
        "status": program.status,
        "metrics": code.metrics if code else {},
        "code_hash": code and code.code_hash,
        "verified": program.verified,
        "error": program.error,
        "warnings": program.record.warnings,
        "fired": program.record.fired,
        "holds_for": _NEVER_REUSED if defaults_read else program.holds_for,
        "cached": program.cached,
    }
    if "asm" in emit:
        message["asm"] = code and (code.annotated_assembly() if "annotations" in emit else code.assembly)
    if "ir" in emit:
        message["ir"] = program.ir
    if "blocks" in emit:
        message["blocks"] = code and [block._asdict() for block in code.breakdown]
    return message
