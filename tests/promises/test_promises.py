"""Scripts are written against these names, so the files beside this one list them. Add lines, and never remove one."""

import dataclasses
import inspect
import json
import typing
from pathlib import Path

import click

from docs import generate
from shaderdelta import api
from shaderdelta.reports.compile_time.analysis import CompileTime
from shaderdelta.reports.reviews.answers import ReviewReport
from shaderdelta.toolchains import open_toolchain
from testkit.projects import command, real_shaders, write_real_project

# The objects whose keys are data, such as the names of metrics.
MAPS = ("metrics", "changes", "knobs", "targets", "without_app", "passes", "whole_file", "refused", "added", "removed")


def assert_promised(file, lines, complete=True):
    promised, lines = set(Path(__file__).with_name(file).read_text().splitlines()), set(lines)
    assert sorted(promised - lines) == [], "These were promised, and are gone."
    if complete:
        assert sorted(lines - promised) == [], f"Add these to {file}, once you are sure of their names."


def test_commands_and_flags():
    def forms(name, command):
        yield name
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        for position, each in enumerate(arguments, 1):
            yield f"{name} argument {position}{'...' * (each.nargs < 0)}{' required' * each.required}"
        for each in (each for each in command.params if each not in arguments):
            yield from (
                f"{name} {flag}{' VALUE' * (not each.is_flag)}{' required' * each.required}" for flag in each.opts
            )

    assert_promised("commands.txt", (form for each in generate.all_commands() for form in forms(*each)))


def test_knobs():
    with open_toolchain("builtin") as compiler:
        knobs = compiler.describe().knobs
    forms = (f"{knob.name} {value}" for knob in knobs for value in knob.choices or [knob.type])
    assert_promised("knobs.txt", forms, complete=False)  # A new pass should not have to come here.


def test_settings():
    models = generate.settings_models().values()
    assert_promised("settings.txt", (f"{model.__name__} {key}" for model in models for key in model.model_fields))


def test_python_names_and_signatures():
    def forms(module, thing):
        if inspect.isfunction(thing):
            yield f"{module}.{generate.signature(thing.__name__, thing)}"
        else:
            yield f"{module}.{thing.__name__}"
            yield from (f"{module}.{thing.__name__}.{form}" for form, _ in generate.members(thing))

    public = {"shaderdelta.api": [getattr(api, name) for name in api.__all__], **generate.TOOLCHAIN_INTERFACE}
    assert_promised(
        "python.txt", (form for module, things in public.items() for thing in things for form in forms(module, thing))
    )


def fields_of(value, path):
    """The path of every key in a document."""
    if isinstance(value, list):
        for item in value:
            yield from fields_of(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            own = f"{path}.{'*' if path.rpartition('.')[2] in MAPS else key}"
            yield own
            yield from fields_of(item, own)


def fields_of_type(kind, path):
    """The same for a dataclass, of which no one example has every field."""
    if dataclasses.is_dataclass(kind):
        for name, inner in typing.get_type_hints(kind).items():
            yield f"{path}.{name}"
            yield from fields_of_type(inner, f"{path}.{name}")
    for inner in typing.get_args(kind):
        yield from fields_of_type(inner, path + {list: "[]", dict: ".*"}.get(typing.get_origin(kind), ""))


def test_json_fields(project):
    def printed(*arguments):
        text = command(*arguments).stdout
        return [json.loads(each) for each in ([text] if "--style" in arguments else text.splitlines())]

    def log(name, cycles, **others):
        rows = [{"shader": f"{index}", "metrics": {"cycles": value, "spills": 0}} for index, value in enumerate(cycles)]
        rows += [{"shader": shader, "metrics": {"cycles": 1, "spills": 0}} | row for shader, row in others.items()]
        project.write({name: "".join(json.dumps({"status": "ok"} | row) + "\n" for row in rows)})
        return name

    before = log("before", [5, 5, 5, 5], lost={}, spills={}, moved={"code_hash": "1"})
    spilling = {"metrics": {"cycles": 1, "spills": 1}}
    after = log("after", [3, 4, 6, 9], lost={"status": "failed"}, gained={}, spills=spilling, moved={"code_hash": "2"})
    documents = {"comparison": printed("report", before, after, "--style", "json")}

    project.write_shaders({f"{app}/{size}.ir": f"size={size}00 arm=3" for app in "ab" for size in range(1, 7)})
    documents["experiment"] = printed("experiment", "--vary", "fold.threshold=4", "--style", "json")

    write_real_project(project)
    documents["explanation"] = printed("explain", "HEAD~1", "HEAD", "huber", "--style", "json")
    documents["first_passes"] = printed("explain", "HEAD~1", "HEAD", "--only", "huber*", "--style", "json")
    documents["measurement"] = [
        line for emit in ("ir", "asm") for line in printed("compile", real_shaders()[0], "--json", "--emit", emit)
    ]
    documents["knob"] = printed("knobs", "--json")

    fields = [field for name, each in documents.items() for document in each for field in fields_of(document, name)]
    review = [field for field in fields_of_type(ReviewReport, "review") if ".answers." not in field]  # as in `series`
    fields += fields_of_type(CompileTime, "comparison.comparisons[].compile_time")
    assert_promised("json.txt", (field for field in [*fields, *review] if not field.endswith("*")))
