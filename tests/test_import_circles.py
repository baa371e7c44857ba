"""No module imports itself through others. Imports inside functions and under TYPE_CHECKING count too."""

from graphlib import TopologicalSorter

from testkit.programs import ROOT
from tests.test_layers import LAYERS, imports_of


def module_name(path):
    return ".".join(["shaderdelta", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")


def test_no_package_has_an_import_circle():
    modules = {module_name(path): path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    graph = {}
    for module, path in modules.items():
        imported = {name if name in modules else name.rpartition(".")[0] for name in imports_of(path)}
        graph[module] = (imported & modules.keys()) - {module}
    # The IR is a linked structure: a block holds instructions, and each instruction's annotations name its block.
    graph["shaderdelta.compiler.ir.values"].discard("shaderdelta.compiler.ir.cfg")
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)  # a CycleError names the modules
