"""A compile that resumes from a checkpoint gives what a cold one does. test_dependencies.py edits the compiler."""

import pickle
from dataclasses import replace

import pytest

from shaderdelta.compiler.cache import Cache
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir import Block, Function, If, Instr, Loop, Module, Region, Value, ops
from shaderdelta.compiler.ir.snapshot import load_module, save_module
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.runner import Runner
from shaderdelta.corpus import bundled_corpus

SHADERS = [path.read_bytes() for path in sorted(bundled_corpus().rglob("*.spv"))[::60]]
PARTS = (Module, Function, Region, Block, If, Loop, Instr, Value)


def graph_of(module):
    """Returns every field of everything that a module reaches, with each part numbered as it is first met."""
    numbers, parts = {module: 0}, [module]

    def plain(item):
        if isinstance(item, PARTS) and not getattr(item, "is_literal", False):
            if item not in numbers:
                numbers[item] = len(parts)
                parts.append(item)
            return type(item), numbers[item]
        if isinstance(item, dict | list | tuple):
            return type(item), [plain(each) for each in (item.items() if isinstance(item, dict) else item)]
        return item

    return [plain(part.__getstate__()) for part in parts]


@pytest.mark.parametrize("passes", [None, "passes = []"])
def test_a_snapshot_keeps_every_field_and_every_order(passes):
    for data in SHADERS[:3]:
        module = read_shader("spirv", data)[0].translate()
        Runner(module, Knobs({})).run(configure(passes).steps)
        assert graph_of(load_module(save_module(module))) == graph_of(module)


def test_a_snapshot_refuses_an_opcode_that_it_could_not_find_again():
    module = Module("vertex", Function("main"))
    module.entry.body.first.insert(Instr(replace(ops.FENCE, cost=9)))
    with pytest.raises(pickle.PicklingError, match="fence is not in the opcode table"):
        save_module(module)


def test_a_snapshot_can_name_nothing_but_the_ir():
    with pytest.raises(pickle.UnpicklingError, match="print is no part of the IR"):
        load_module(pickle.dumps([print]))


@pytest.mark.parametrize(
    ("first", "second", "resumes"),
    [
        ("", "fold_phis.threshold = 20", True),
        ("", "bitcast_phis.enabled = false", True),
        ("pipeline.max_rounds = 1", "pipeline.max_rounds = 1\nlicm.enabled = false", True),
        ("passes = ['inline', ['promote', 'licm']]", "passes = ['inline', ['promote', 'fold_phis', 'cse']]", True),
        ("passes = ['inline', ['promote', 'licm']]", "passes = ['inline', ['promote'], 'licm']", False),
        ("", "cse.enabled = false", False),
    ],
)
def test_resuming_changes_nothing(tmp_path, first, second, resumes):
    def outcome(programs):
        return [(each.status, each.ir, each.record, each.holds_for, each.code.code_hash) for each in programs]

    for data in SHADERS[:2]:
        compile_shader("spirv", data, [configure(first)], ["rdna2"], cache=Cache(tmp_path))
        warm = compile_shader("spirv", data, [configure(second)], ["vega"], cache=Cache(tmp_path))
        assert outcome(warm) == outcome(compile_shader("spirv", data, [configure(second)], ["vega"]))
        assert [program.cached for program in warm] == [resumes]


def test_each_entry_point_has_its_own_checkpoint(tmp_path):
    data = b"define i32 @a(i32 %x) {\n ret i32 %x\n}\ndefine i32 @b(i32 %x) {\n ret i32 7\n}\n"
    cold, warm = (compile_shader("llvm", data, [configure()], ["vega"], cache=Cache(tmp_path)) for _ in range(2))
    assert [(each.entry, each.ir) for each in warm] == [(each.entry, each.ir) for each in cold]
    assert [each.entry for each in warm if each.cached] == ["a", "b"]
