"""docs/limits.md gives the limits that the code has."""

import re

from shaderdelta.compiler import limits, pipeline
from shaderdelta.corpus import files, glsl, opaque, specialisation
from shaderdelta.corpus.fossilize import archive, shaders
from shaderdelta.dashboard.api import routing, runs
from shaderdelta.reports.experiments import design
from shaderdelta.reports.readers import base, fossilize, layouts, lines
from shaderdelta.service import runs as service_runs
from shaderdelta.support import text
from shaderdelta.toolchains import interface
from shaderdelta.tracker import patched_trees, settings
from shaderdelta.tracker.reviews import mail, patch_files
from testkit.programs import ROOT

UNITS = {"": 1, "s": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
COMPILER = {
    "Nesting of control flow, calls, types or constants": "MAX_NESTING",
    "Nesting after inlining and unrolling, where each early return or unrolled exit adds a level": (
        "MAX_OPTIMIZED_NESTING"
    ),
    "Scalar instructions, as read and after inlining": "MAX_INSTRUCTIONS",
    "Scalars in one value or array": "MAX_AGGREGATE_SCALARS",
    "Scalars in all values, or in all variables": "MAX_SCALARS",
    "A private variable": "MAX_PRIVATE_BYTES",
    "All initial values": "MAX_INITIALIZED_BYTES",
    "Any other variable": "MAX_VARIABLE_BYTES",
    "Lanes in a workgroup": "MAX_WORKGROUP_LANES",
    "Trips of a loop that is unrolled": "MAX_UNROLLED_TRIPS",
    "Instructions in a program after unrolling": "MAX_UNROLLED_INSTRUCTIONS",
}
OTHERS = {
    "A shader, or a GLSL shader with its includes": files.MAX_FILE_SIZE,
    "A Fossilize archive": archive.MAX_ARCHIVE_SIZE,
    "Entries in an archive": archive.MAX_ENTRIES,
    "One entry of an archive, after decompression": files.MAX_FILE_SIZE,
    "All the entries that one pipeline needs": shaders.MAX_PIPELINE_SIZE,
    "An opaque file of another kind": opaque.MAX_OPAQUE_SIZE,
    "Sets of specialisation constants from `--spec`": specialisation.MAX_SETS,
    "`#include` lines in a shader and its includes": glsl.MAX_INCLUDES,
    "Time for one shader, configuration and target": settings.Settings.model_fields["time_limit"].default,
    "Memory for one compiler process": interface.Settings().memory_limit,
    "A log, after decompression": lines.MAX_LOG_LENGTH,
    "Lines in a log": lines.MAX_LINES,
    "A line": lines.MAX_LINE_LENGTH,
    "A driver's message": layouts.MAX_MESSAGE_LENGTH,
    "Metrics": base.MAX_METRICS,
    "Columns of a CSV file": fossilize.MAX_COLUMNS,
    "Different layouts of message or header": base.MAX_LAYOUTS,
    "Patches or commits in a review": patch_files.MAX_PATCHES,
    "Their size, after decompression": patch_files.MAX_INPUT_SIZE,
    "Messages in their mail": mail.MAX_MESSAGES,
    "Candidates in an experiment": design.MAX_CANDIDATES,
    "`shaderdelta.toml`, or a metrics file": text.MAX_SETTINGS_SIZE,
    "Characters in a pipeline file": pipeline.MAX_FILE_SIZE,
    "Nesting of lists in `passes`": pipeline.MAX_GROUP_DEPTH,
    "A JSON body": routing.MAX_JSON_SIZE,
    "An upload, as sent": routing.MAX_UPLOAD_SIZE,
    "An uploaded log, after decompression": runs.MAX_LOG_SIZE,
    "Commits in a range to run": service_runs.MAX_REMOTE_COMMITS,
}


def test_the_page_agrees_with_the_code():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| ([^|]+) \| (under )?([\d,]+) ?(\w*) \|$", page)
    stated = {what: int(number.replace(",", "")) * UNITS[unit] - bool(under) for what, under, number, unit in rows}
    assert stated == OTHERS | {what: getattr(limits, name) for what, name in COMPILER.items()}


def test_every_limit_of_the_compiler_is_on_the_page():
    assert {name for name in vars(limits) if name.isupper()} == set(COMPILER.values())


def test_a_limit_that_two_parts_keep_is_the_same_in_both():
    assert patched_trees.MAX_DIFF_SIZE == patch_files.MAX_INPUT_SIZE
    assert interface.Settings().time_limit == settings.Settings.model_fields["time_limit"].default
