"""Imports point down the list of layers, and the compiler stands alone."""

import ast
from importlib.util import resolve_name

import pytest

from testkit.programs import ROOT

LAYERS = [
    "cli",
    "api",
    "dashboard",
    "service",
    "worker",
    "tracker",
    "toolchains",
    "reports",
    "compiler",
    "corpus",
    "migrations",
    "support",
]


def imports_of(path):
    package = ".".join(["shaderdelta", *path.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    allowed = [layer] if layer == "compiler" else LAYERS[LAYERS.index(layer) :]
    files = list((ROOT / layer).rglob("*.py"))
    upward = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in files
        for name in imports_of(path)
        if name.startswith("shaderdelta.") and name.split(".")[1] not in allowed
    ]
    assert files
    assert upward == []


@pytest.mark.parametrize("face", ["cli", "api", "dashboard"])
def test_a_face_reaches_the_schema_the_queue_and_the_toolchains_only_through_the_service(face):
    hidden = ("shaderdelta.worker", "shaderdelta.tracker", "shaderdelta.toolchains", "shaderdelta.migrations")
    direct = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in (ROOT / face).rglob("*.py")
        for name in imports_of(path)
        if name.startswith((*hidden, "sqlalchemy", "celery"))
    ]
    assert direct == []


@pytest.mark.parametrize(
    ("folder", "others"), [("tests", ["benchmarks"]), ("benchmarks", ["tests"]), ("testkit", ["tests", "benchmarks"])]
)
def test_tests_and_benchmarks_share_only_the_testkit(folder, others):
    imported = {name.partition(".")[0] for path in (ROOT / folder).rglob("*.py") for name in imports_of(path)}
    assert imported.isdisjoint(others)
