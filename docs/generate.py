"""Writes the pages of docs/reference/ that come from the code. `make reference` runs it."""

import dataclasses
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from shaderdelta import api, toolchains
from shaderdelta.cli.commands.knobs import as_typed, values_of
from shaderdelta.cli.main import SECTIONS, load_command
from shaderdelta.compiler import limits, pipeline
from shaderdelta.corpus import Shader, files, glsl, opaque, specialisation
from shaderdelta.corpus.fossilize import archive, shaders
from shaderdelta.dashboard.api import PREFIX, openapi_description, routing, runs
from shaderdelta.dashboard.components import widgets
from shaderdelta.dashboard.pages import spread, trend
from shaderdelta.reports.experiments import design
from shaderdelta.reports.metrics import builtin_metrics
from shaderdelta.reports.readers import base, fossilize, layouts, lines
from shaderdelta.reports.rules import EVENTS
from shaderdelta.service.runs import MAX_REMOTE_COMMITS
from shaderdelta.support.text import MAX_SETTINGS_SIZE
from shaderdelta.toolchains.builds.recipe import Recipe
from shaderdelta.toolchains.options import Options
from shaderdelta.toolchains.scripts.knobs import DeclaredKnob
from shaderdelta.tracker.forges.settings import ForgeSettings
from shaderdelta.tracker.reviews import mail, patch_files
from shaderdelta.tracker.settings import Settings

FOLDER = Path(__file__).with_name("reference")
BANNER = "<!-- Written by `make reference`. Change the code or docs/generate.py, not this page. -->"

# What a package needs in order to add a toolchain, by the module to import it from.
TOOLCHAIN_INTERFACE = {
    "shaderdelta.toolchains": [
        toolchains.Toolchain,
        toolchains.Settings,
        toolchains.Description,
        toolchains.Knob,
        toolchains.Measurement,
        toolchains.ToolchainError,
    ],
    "shaderdelta.toolchains.options": [Options],
    "shaderdelta.corpus": [Shader],
}


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    joined = [" | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) for row in (heading, *rows)]
    return "\n".join([f"| {joined[0]} |", "|---" * len(heading) + "|", *(f"| {line} |" for line in joined[1:])])


def code(text: object) -> str:
    return f"`{text}`" if text != "" else ""


def all_commands() -> Iterator[tuple[str, click.Command]]:
    """Each command and sub-command, with the words that call it."""
    for name in (name for names in SECTIONS.values() for name in names):
        yield name, (command := load_command(name))
        if isinstance(command, click.Group):
            yield from ((f"{name} {word}", each) for word, each in command.commands.items())


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "`shaderdelta COMMAND --help` prints the same. [The reference](../reference.md) explains REV, RANGE and SIDE."
    yield table(
        ("For", "Commands"),
        ((title, ", ".join(f"[`{name}`](#{name})" for name in names)) for title, names in SECTIONS.items()),
    )
    for name, command in all_commands():
        context = click.Context(command)
        yield f"{'###' if ' ' in name else '##'} {name}"
        yield f"```text\n{' '.join(['shaderdelta', name, *command.collect_usage_pieces(context)])}\n```"
        yield inspect.cleandoc(command.help or "")
        if records := [record for parameter in command.params if (record := parameter.get_help_record(context))]:
            yield table(("Argument or flag", "Meaning"), ((code(form), _flag_meaning(text)) for form, text in records))
    yield "## Rules"
    yield "`--fail-on`, an experiment's `--constraint` and a project's `rules` take these."
    limit = (
        "`METRIC>N`, `METRIC>N%`",
        "The metric's total gets worse by more than that, whichever way is worse",
    )
    events = ((code(name), event.meaning) for name, event in EVENTS.items())
    time = ("`compile-time`, `compile-time>N%`", "[Compile time](../compile-time.md) is measurably worse, by over N%")
    yield table(("Rule", "Fires when"), [limit, *events, time])
    yield (
        "Events take limits too (`lost>5`, `hurt>1%`), and `>=` works. On AMD logs `spills` watches spilled SGPRs and\n"
        "VGPRs. A rule about a metric that the sides do not share is an error. With no shared programs, it fires."
    )


def _flag_meaning(text: str) -> str:
    """Without Click's notation for a range, and with quoted words as code."""
    text = re.sub(r"(; )?[\d.]+<=x<=[\d.]+", "", text).replace("[]", "")
    return re.sub(r"(?<!\w)('[^']+')", r"`\1`", text)


def knobs_page() -> Iterator[str]:
    yield "# Knobs of the built-in compiler"
    yield (
        "Set them with `--set`, `--vary`, `REV:knob=value` or [a pipeline file](../internals/passes.md).\n"
        "`shaderdelta knobs` lists those of your project's toolchain."
    )
    with toolchains.open_toolchain("builtin") as compiler:
        knobs = sorted(compiler.describe().knobs, key=lambda knob: knob.name)
    switches = [knob for knob in knobs if knob.name.endswith(".enabled")]
    yield "## Thresholds and choices"
    yield table(
        ("Knob", "Default", "Values", "Meaning"),
        (
            (code(knob.name), code(as_typed(knob.default)), values_of(knob), knob.help)
            for knob in knobs
            if knob not in switches
        ),
    )
    yield "## Turning passes off"
    yield table(
        ("Knob", "Default", "The pass"),
        ((code(knob.name), code(as_typed(knob.default)), knob.help) for knob in switches),
    )


def metrics_page() -> Iterator[str]:
    yield "# Metrics"
    yield (
        "Every toolchain and log uses one name for one thing, so a driver that renames a column still compares\n"
        "with its older logs. Spellings match without regard to case or punctuation: `Code Size` is `code_size`. Any\n"
        "spelling works in a flag. Text reports print the log's own, while JSON and the database use the name."
    )
    yield (
        "A metric that is not listed is named after its spelling, and is better when lower. You can\n"
        "[add your own](../shader-db.md#adding-a-metric). The pages of [`vega`](../internals/amd.md) and\n"
        "[`gen9`](../internals/gen9.md) say which metrics those targets report, and how they count them."
    )
    yield table(
        ("Name", "Meaning", "Unit", "Better", "Other spellings"),
        (
            (
                code(each.name),
                each.meaning,
                each.unit,
                "higher" if each.higher_is_better else "lower",
                ", ".join(each.aliases),
            )
            for each in builtin_metrics()
        ),
    )


def settings_models() -> dict[str, type[BaseModel]]:
    """By their headings."""
    own = {
        f"`[{name}]`": toolchains.toolchain_class(name).options_model
        for name in ("command", "llvm", "gl", "radv", "anv")
    }
    return {
        "The top level": Settings,
        "`[build]`": Recipe,
        "`[forge]`": ForgeSettings,
        **{heading: model for heading, model in own.items() if model},
        "A knob under `[build.knobs]` or `[command.knobs]`": DeclaredKnob,
    }


def settings_page() -> Iterator[str]:
    yield "# shaderdelta.toml"
    yield (
        "Paths start at the folder of this file. The manual explains [builds](../builds.md),\n"
        "[commands](../own-compiler.md), [toolchains](../toolchains.md) and [the bot](../merge-requests.md#the-bot)."
    )
    for heading, model in settings_models().items():
        yield f"## {heading}"
        fields = sorted(model.model_fields.items(), key=lambda item: item[0] not in model.__annotations__)
        yield table(
            ("Key", "Default", "Meaning"), ((code(key), _default(field), field.description) for key, field in fields)
        )


def _default(field: FieldInfo) -> str:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    return "" if default in (None, "", [], {}) else code(json.dumps(default))


COMPILER_LIMITS = {
    "MAX_NESTING": "Nesting of control flow, calls, types or constants",
    "MAX_OPTIMIZED_NESTING": "Nesting after inlining and unrolling. Each early return or unrolled exit adds a level.",
    "MAX_INSTRUCTIONS": "Scalar instructions, as read and after inlining",
    "MAX_AGGREGATE_SCALARS": "Scalars in one value or array",
    "MAX_SCALARS": "Scalars in all values, or in all variables",
    "MAX_PRIVATE_BYTES": "A private variable",
    "MAX_INITIALIZED_BYTES": "All initial values",
    "MAX_VARIABLE_BYTES": "Any other variable",
    "MAX_WORKGROUP_LANES": "Lanes in a workgroup",
    "MAX_UNROLLED_TRIPS": "Trips of a loop that is unrolled",
    "MAX_UNROLLED_INSTRUCTIONS": "Instructions in a program after unrolling",
}


def size(byte_count: int) -> str:
    """Writes a number of bytes in the largest unit that divides it."""
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if byte_count % (1 << shift) == 0:
            return f"{byte_count >> shift:,} {unit}"
    return f"{byte_count:,} bytes"


def _limits_section(heading: str, rows: dict[str, int | str]) -> str:
    cells = ((what, f"{limit:,}" if isinstance(limit, int) else limit) for what, limit in rows.items())
    return f"## {heading}\n\n{table(('What', 'Limit'), cells)}"


def limits_page() -> Iterator[str]:
    yield "# Limits"
    yield (
        "Input past a limit is refused, with a message that names the limit. A shader gets the status `unsupported`,\n"
        "and the others go on. Any other input is an error."
    )
    yield from _shader_limits()
    yield from _other_limits()


def _shader_limits() -> Iterator[str]:
    defaults = toolchains.Settings()
    yield _limits_section(
        "Shaders",
        {
            "A shader, or a GLSL shader with its includes": size(files.MAX_FILE_SIZE),
            "A Fossilize archive": size(archive.MAX_ARCHIVE_SIZE),
            "Entries in an archive": archive.MAX_ENTRIES,
            "One entry of an archive, after decompression": size(files.MAX_FILE_SIZE),
            "All the entries that one pipeline needs": size(shaders.MAX_PIPELINE_SIZE),
            "An opaque file of another kind": size(opaque.MAX_OPAQUE_SIZE),
            "Sets of specialisation constants from `--spec`": specialisation.MAX_SETS,
            "`#include` lines in a shader and its includes": glsl.MAX_INCLUDES,
            "Time for one shader, configuration and target": f"{defaults.time_limit} s",
            "Memory for one compiler process": size(defaults.memory_limit),
        },
    )
    yield (
        "Past the last two, the status is `timeout` or `failed`. If that happens only during verification, the shader\n"
        "keeps its metrics and is `inconclusive`. `time_limit` and `compile --timeout` change the time."
    )
    yield _limits_section(
        "The built-in compiler",
        {
            what: size(getattr(limits, name)) if name.endswith("_BYTES") else getattr(limits, name)
            for name, what in COMPILER_LIMITS.items()
        },
    )
    yield (
        "The last two refuse nothing. A loop that would pass them stays a loop, and an array stays in memory.\n"
        "A target also refuses what its GPU cannot hold, such as over 64 KiB of shared memory."
    )


def _other_limits() -> Iterator[str]:
    yield _limits_section(
        "Logs",
        {
            "A log, after decompression": size(lines.MAX_LOG_LENGTH),
            "Lines in a log": lines.MAX_LINES,
            "A line": size(lines.MAX_LINE_LENGTH),
            "A driver's message": size(layouts.MAX_MESSAGE_LENGTH),
            "Metrics": base.MAX_METRICS,
            "Columns of a CSV file": fossilize.MAX_COLUMNS,
            "Different layouts of message or header": base.MAX_LAYOUTS,
        },
    )
    yield "A compressed log, or one from a pipe, is refused only when that much has been read."
    yield _limits_section(
        "Reviews and experiments",
        {
            "Patches or commits in a review": patch_files.MAX_PATCHES,
            "Their size, after decompression": size(patch_files.MAX_INPUT_SIZE),
            "Messages in their mail": mail.MAX_MESSAGES,
            "Candidates in an experiment, a search or an exact curve": design.MAX_CANDIDATES,
        },
    )
    yield _limits_section(
        "Settings",
        {
            "`shaderdelta.toml`, or a metrics file": size(MAX_SETTINGS_SIZE),
            "Characters in a pipeline file": pipeline.MAX_FILE_SIZE,
            "Nesting of lists in `passes`": pipeline.MAX_GROUP_DEPTH,
        },
    )
    yield _limits_section(
        "The HTTP API",
        {
            "A JSON body": size(routing.MAX_JSON_SIZE),
            "An upload, as sent": size(routing.MAX_UPLOAD_SIZE),
            "An uploaded log, after decompression": size(runs.MAX_LOG_SIZE),
            "Commits in a range to run": MAX_REMOTE_COMMITS,
        },
    )
    yield "Past twice the limit for an upload, the refusal is in plain text. `shaderdelta import` takes larger logs."
    yield _limits_section(
        "The dashboard",
        {
            "Lines of a listing": widgets._MAX_ROWS,
            "Programs in a scatter plot, which shows the largest changes": spread._MAX_POINTS,
            "Commits in a trend at one time": trend._MAX_POINTS,
        },
    )
    yield "These limit only what a page shows. A form also limits the size of its files, and says so."


def http_api_page() -> Iterator[str]:
    yield "# HTTP routes"
    yield (
        f"These are under `{PREFIX}`. [The guide](../http-api.md) has examples.\n"
        f"`{PREFIX}/openapi.json` has every parameter and field. `read` needs a token only in a private project."
    )
    rows = [
        _route_row(f"{method.upper()} {path.removeprefix(PREFIX)}", operation)
        for path, operations in openapi_description()["paths"].items()
        for method, operation in operations.items()
    ]
    yield table(("Route", "Needs", "Does", "Takes"), rows)


def _route_row(route: str, operation: dict[str, Any]) -> tuple[str, ...]:
    query = ", ".join(code(each["name"]) for each in operation["parameters"] if each["in"] == "query")
    takes = [f"query: {query}"] if query else []
    match operation.get("requestBody"):
        case {"content": {"application/json": {"schema": {"$ref": reference}}}}:
            model = openapi_description()["components"]["schemas"][reference.rpartition("/")[2]]
            takes.append(f"body: {', '.join(map(code, model['properties']))}")
        case {"content": _}:
            takes.append("body: a file")
    permission = operation["security"][-1]["token"][0] if operation["security"] else ""
    return code(route), code(permission), operation["summary"], "; ".join(takes)


def signature(name: str, function: Callable[..., Any]) -> str:
    """As it is written in the source."""
    header = re.search(r"def \w+(\(.*?\)(?: -> [^\n]*?)?):(?:\n|  #)", inspect.getsource(function), re.DOTALL)
    assert header
    text = re.sub(r",? \)", ")", " ".join(header[1].split()).replace("( ", "("))
    return name + re.sub(r'(?<=[:>] )"(\w+)"', r"\1", re.sub(r"^\(self(, )?", "(", text))


def members(cls: type) -> Iterator[tuple[str, str]]:
    """The public fields, properties and methods, each with its docstring."""
    if dataclasses.is_dataclass(cls):
        yield from ((f"{field.name}: {_type_name(field.type)}", "") for field in dataclasses.fields(cls))
        return
    for name, member in vars(cls).items():
        getter = (
            member.fget
            if isinstance(member, property)
            else member.func
            if isinstance(member, cached_property)
            else None
        )
        if getter:
            yield signature(name, getter).replace("() ->", ":"), inspect.getdoc(member) or ""
        elif inspect.isfunction(member) and not name.startswith("_"):
            yield signature(name, member), inspect.getdoc(member) or ""


def _type_name(annotation: object) -> str:
    return re.sub(r"\b(?:\w+\.)+", "", inspect.formatannotation(annotation))


def _described(thing: Any, level: str) -> Iterator[str]:
    yield f"{level} {thing.__name__}"
    if inspect.isfunction(thing):
        yield f"```text\n{_wrapped(signature(thing.__name__, thing))}\n```"
    elif issubclass(thing, Exception):
        yield f"A kind of `{thing.__base__.__name__}`."
    if not (summary := inspect.getdoc(thing) or "").startswith(f"{thing.__name__}("):  # A dataclass makes one up.
        yield summary
    if inspect.isclass(thing) and (found := list(members(thing))):
        if dataclasses.is_dataclass(thing):
            yield "```text\n" + "\n".join(form for form, _ in found) + "\n```"
        else:
            yield table(("Member", "Meaning"), ((code(form), meaning) for form, meaning in found))


def _wrapped(header: str) -> str:
    """A long signature gets a line for each parameter."""
    if len(header) <= 110:
        return header
    start, parameters, end = re.fullmatch(r"(\w+\()(.*)(\) -> .*)", header).groups()
    return "\n".join([start, *(f"    {each}," for each in re.split(r", (?=\*|\w+: )", parameters)), end])


def python_api_page() -> Iterator[str]:
    yield "# The Python API"
    for paragraph in inspect.getdoc(api).split("\n\n"):
        yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph
    yield "## `shaderdelta.api`"
    yield "`StrPath` is a string or a path. Only the functions make a `Project`, `Measurements` or `Comparison`."
    for name in api.__all__:
        yield from _described(getattr(api, name), "###")
    yield "## For adding a toolchain"
    yield "These are public too, for [adding a toolchain](../own-compiler.md#writing-a-toolchain-in-python)."
    for module, classes in TOOLCHAIN_INTERFACE.items():
        yield f"### `{module}`"
        for cls in classes:
            yield from _described(cls, "####")


PAGES = {
    "commands.md": commands_page,
    "knobs.md": knobs_page,
    "metrics.md": metrics_page,
    "settings.md": settings_page,
    "limits.md": limits_page,
    "http-api.md": http_api_page,
    "python-api.md": python_api_page,
}


def text_of(page: str) -> str:
    return "\n\n".join([BANNER, *PAGES[page]()]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (FOLDER / page).write_text(text_of(page), encoding="utf-8")
