"""Takes out of a run's results what a compiler said of private shaders. Numbers stay."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import polars as pl

from ...reports.measurements import FIELDS, Measurements
from ...toolchains import Measurement
from ..project import Tracker
from ..storage.schema import Run
from ..storage.scopes import assembly_key
from .audience import outsiders
from .causes import classify_failure
from .names import name_filter

Traced = dict[str, list[Measurement]]

# The columns in which a compiler gives a name.
_NAMES = [name for name in FIELDS if name not in ("shader", "shader_hash", "target", "error")]
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


def visible_measurements(tracker: Tracker, run: Run, load: Callable[[Run], Measurements]) -> Measurements:
    """Loads a run's measurements, as the current audience may see them."""
    side = load(run)
    if (audience := outsiders()) is None:
        return side
    frame = side.frame
    if rows := frame["error"].is_not_null().arg_true().to_list():
        is_public, failures = audience.public.of_run(run), frame["shader", "status", "error"][rows].iter_rows()
        errors = [error if is_public(shader) else classify_failure(status, error) for shader, status, error in failures]
        frame = frame.with_columns(frame["error"].clone().scatter(rows, errors))
    if run.patch:
        visible = name_filter(tracker, run, lambda base: _names_in(load(base)))
        aliases = {name: alias for name in _names_in(side) if (alias := visible(name)) != name}
        frame = frame.drop(name for name in aliases if name in side.metrics)
        frame = frame.with_columns(pl.col(_NAMES).replace(aliases))
    return replace(side, frame=frame)


def _names_in(side: Measurements) -> Iterator[str]:
    yield from side.metrics
    for column in _NAMES:
        yield from side.frame[column].drop_nulls().unique()


def visible_error(shader: str, shader_hash: str | None, status: str, error: str | None) -> str | None:
    """Returns a program's error, as the current audience may see it."""
    audience = outsiders()
    is_private = audience is not None and not audience.public.have(shader, shader_hash)
    return classify_failure(status, error) if error and is_private else error


def assembly_keys(scope: str, shader: str, shader_hash: str | None, code_hash: str | None) -> list[str]:
    """Returns the keys within a scope under which the current audience may look for a program's assembly."""
    if code_hash is None:
        return []
    keys = [assembly_key(code_hash, is_public) for is_public in ([True, False] if scope else [False])]
    if (audience := outsiders()) is None:
        return keys
    if audience.public.have(shader, shader_hash):
        return keys[:1]
    return keys if audience.counts_code else []


def visible_traces(tracker: Tracker, run: Run, load: Callable[[Run], Traced]) -> Traced:
    """Loads each shader's traced programs, as the current audience may see them."""
    traced = load(run)
    if (audience := outsiders()) is None:
        return traced

    def names_in(base: Run) -> list[str]:
        names = []

        def note(name: str) -> str:
            names.append(name)
            return name

        for program in chain.from_iterable(load(base).values()):
            _counts_of(program, note, keeps_assembly=False)
        return names

    is_public, visible = audience.public.of_run(run), name_filter(tracker, run, names_in)
    return {
        shader: own if is_public(shader) else [_counts_of(each, visible, audience.counts_code) for each in own]
        for shader, own in traced.items()
    }


def _counts_of(program: Measurement, visible: Callable[[str], str], keeps_assembly: bool) -> Measurement:
    """Copies only the fields that are listed here, so that a new one is withheld until somebody has thought of it."""

    def counts(by_name: Mapping[str, int] | None) -> dict[str, int]:
        return {visible(name): int(count) for name, count in (by_name or {}).items()}

    bare = Measurement(
        shader=program.shader,
        configuration=program.configuration,
        target=program.target,
        entry=program.entry,
        stage=program.stage,
        variant=program.variant,
        status=program.status,
        error=program.error and classify_failure(program.status, program.error),
        code_hash=program.code_hash and visible(program.code_hash),
        asm=program.asm if keeps_assembly else None,
    )
    with suppress(*_MALFORMED):
        passes = {
            visible(name): {"fired": int(record["fired"]), "refused": counts(record["refused"])}
            for name, record in (program.passes or {}).items()
        }
        blocks = [
            {"label": visible(block["label"]), **{key: _number(block[key]) for key in ("issue", "stalls", "weight")}}
            for block in program.blocks or ()
        ]
        trace = [
            {key: visible(step[key]) for key in ("name", "hash")}
            | {"tried": [*map(visible, step["tried"])], "ir": None}
            for step in program.trace or ()
        ]
        opcodes, metrics = counts(program.opcodes), counts(program.metrics)
        return replace(bare, metrics=metrics, opcodes=opcodes, passes=passes, blocks=blocks, trace=trace)
    return bare


def _number(value: float | None) -> float | None:
    """Raises TypeError for text."""
    return None if value is None else +value
