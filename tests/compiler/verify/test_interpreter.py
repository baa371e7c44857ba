"""What the interpreter computes, against values worked out in plain Python."""

import numpy as np
import pytest

from shaderdelta.compiler.ir.types import F32, I32, TYPES, UNIFORM
from shaderdelta.compiler.verify import Execution, InconclusiveError, SeededInputs, run_module
from shaderdelta.compiler.verify.decoding import DecodedModule
from shaderdelta.compiler.verify.input_selection import select_inputs
from shaderdelta.compiler.verify.interpreter import interpret
from shaderdelta.compiler.verify.noise import DEFAULT_SEEDS

from .modules import shader

LANES = range(64)


def outputs(body, outside="", **options):
    return run_module(shader(body, outside), **options).outputs["location", 0, 0].tolist()


def test_each_lane_leaves_a_loop_with_its_own_values():
    body = """
    loop {
      %n = phi [start: 0], [skip: %next], [latch: %next]
      %sum = phi [start: 0], [skip: %sum], [latch: %more]
      %next = iadd %n, 1
      %done = sge %n, %lane
      if %done {
        break
      }
      %third = urem %n, 3
      %skips = ieq %third, 0
      if %skips {
        skip: continue
      }
      latch: %more = iadd %sum, %n
    }
    output %sum
    """
    assert outputs(body) == [sum(n for n in range(lane) if n % 3) for lane in LANES]


def test_phis_swap_at_once():
    body = """
    loop {
      %a = phi [start: 1], [latch: %b]
      %b = phi [start: 2], [latch: %a]
      %n = phi [start: 0], [latch: %next]
      %done = sge %n, %lane
      if %done {
        break
      }
      latch: %next = iadd %n, 1
    }
    output %a
    """
    assert outputs(body) == [1 + lane % 2 for lane in LANES]


def test_a_return_from_a_loop_gives_several_results():
    callee = """
    func root(%square: i32, %calls: private) -> i32, i32 {
      first: store %calls, 100
      loop {
        %n = phi [first: 0], [latch: %next]
        %next = iadd %n, 1
        %above = imul %next, %next
        %found = slt %square, %above
        if %found {
          return %n, %above
        }
        latch:
      }
    }
    """
    body = """
    var @calls: private size=4
    %root: i32, %above: i32 = call %lane, @calls function=root
    %extra: i32 = load @calls
    %both = iadd %root, %above
    %sum = iadd %both, %extra
    output %sum
    """
    assert outputs(body, callee) == [int(lane**0.5) + (int(lane**0.5) + 1) ** 2 + 100 for lane in LANES]


def test_a_generic_pointer_leads_each_lane_to_its_own_space():
    body = """
    var @mine: private size=4
    %slot = ptradd @tile, %word
    store @mine, 7
    store %slot, 20
    %to_mine: generic = spacecast @mine
    %to_slot: generic = spacecast %slot
    %pointer = select %odd, %to_mine, %to_slot
    %old: i32 = atomic %pointer, %lane operation=add
    %new: i32 = load %pointer
    %sum = iadd %old, %new
    output %sum
    """
    assert outputs(body) == [2 * (7 if lane % 2 else 20) + lane for lane in LANES]


@pytest.mark.parametrize("place", ["%own", "@mine"])
def test_memory_is_plain_bytes_at_any_alignment(place):
    body = f"""
    var @mine: private size=64
    store {place}, 0x04030201, 0x0605:i16, 0x07:i8 offset=29
    %first: i8, %rest: i32 = load {place} offset=30
    output %rest
    """
    assert outputs(body) == [0x06050403] * 64


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("store @mine, 0x11:i8 offset=5", lambda lane: 0x08071105),
        ("store @mine, 0x0102030405060708:i64", lambda lane: 0x01020304),
        ("store @mine, 1.0 offset=4", lambda lane: 0x3F800000),
        ("if %odd {\nstore @mine, 9 offset=4\n}", lambda lane: 9 if lane % 2 else 0x08070605),
        ("if %odd {\nstore @mine, 9:i16 offset=4\n}", lambda lane: 0x08070009 if lane % 2 else 0x08070605),
        ("%at = shl %bit, 2\n%p = ptradd @mine, %at\nstore %p, 9", lambda lane: 9 if lane % 2 else 0x08070605),
        (
            "%at = shl %bit, 2\n%p = ptradd @mine, %at\nstore %p, 9\nif %odd {\nstore %p, 7\n}",
            lambda lane: 7 if lane % 2 else 0x08070605,
        ),
    ],
)
def test_a_private_word_shows_every_later_store_that_overlaps_it(later, expected):
    body = f"var @mine: private size=8\nstore @mine, 0x08070605 offset=4\n{later}\n%r: i32 = load @mine offset=4"
    assert outputs(f"{body}\noutput %r") == list(map(expected, LANES))


def test_lanes_exchange_values_across_a_barrier():
    body = """
    %mine = ptradd @tile, %word
    %mirror = isub 252, %word
    %theirs = ptradd @tile, %mirror
    store %mine, %lane
    barrier
    %got: i32 = load %theirs
    output %got
    """
    assert outputs(body) == [63 - lane for lane in LANES]


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("%r = ddx %x fine=true", [1, 1, 6, 6]),
        ("%r = ddx %x", [1, 1, 1, 1]),
        ("%r = ddy %x fine=true", [3, 8, 3, 8]),
        ("%r = ddy %x", [3, 3, 3, 3]),
    ],
)
def test_derivatives(operation, expected):
    assert outputs(f"{operation}\noutput %r", inputs={(0, 0): [1, 2, 4, 10]}) == expected * 16


@pytest.mark.parametrize("size", [8, 32, 64])
def test_subgroup_operations_see_only_active_lanes_of_their_subgroup(size):
    body = """
    %id: i32 = system name=local_id
    if %odd {
      %votes = ballot true
      %count = bit_count %votes
      %first = read_first %id
      %third = read_lane %id, 3
      %a = iadd %count, %first
      then: %b = iadd %a, %third
    } else {
      else:
    }
    %r = phi [then: %b], [else: 0]
    output %r
    """
    expected = [size // 2 + 2 * (lane - lane % size) + 4 if lane % 2 else 0 for lane in LANES]
    assert outputs(body, subgroup_size=size) == expected


@pytest.mark.parametrize("kill", ["discard", "demote"])
def test_a_killed_lane_writes_nothing_more(kill):
    module = shader(f"store %own, 1\n{kill} %odd\nstore %own, 2", stage="fragment")
    results = run_module(module, {(0, 0): np.zeros((64, 16), np.int32)})
    assert results.buffers[0, 0][:, 0].tolist() == [2, 1] * 32
    assert results.discarded.tolist() == [False, True] * 32


def test_workgroups_share_buffers_and_take_arguments():
    body = """
    %total: global = argument offset=8
    %step: i32 = argument offset=0
    %group: i32 = system name=workgroup_id
    %amount = imul %group, %step
    %old: i32 = atomic %total, %amount operation=add
    """
    results = run_module(shader(body), {8: np.array([5], np.int32)}, {0: np.int32(3)}, workgroups=(3, 1, 1))
    assert results.buffers[8].tolist() == [5 + 64 * 3 * (0 + 1 + 2)]


def test_a_storage_image_keeps_what_was_stored():
    body = """
    image_store @image, %lane, 5, 0, %lane dim=2d roles=(image coord coord data data)
    %r: i32, %g: i32 = image_load @image, %lane, 5 dim=2d roles=(image coord coord)
    output %g
    """
    assert outputs(body) == list(LANES)


def test_a_run_stops_at_the_limit():
    with pytest.raises(InconclusiveError, match="did not end within 20 steps"):
        run_module(shader("loop {\n}"), step_limit=20)


def test_memory_suits_its_first_type_and_then_stays_the_same():
    run = select_inputs(shader("%count: i32, %scale: f32 = load @u\nstore %own, %count, %scale"))[0]
    inputs, lane = run.inputs, np.arange(1)
    later = Execution(inputs, 8)
    start = inputs.address(next(variable for variable in shader("").variables if variable.name == "u"))
    scale_bits, count = later.load(UNIFORM, lane, start + 4, I32), later.load(UNIFORM, lane, start, F32).view(np.int32)
    assert 1 <= count[0] <= 100
    assert 0.01 < scale_bits.view(np.float32)[0] < 100


def test_seeded_inputs_ignore_the_order_of_variables():
    body = "%a: f32 = load @u\n%b: f32 = load @other\n%sum = fsub %a, %b\noutput %sum"
    module, shuffled = shader(body), shader(body)
    shuffled.variables.reverse()
    first, second = (
        interpret(DecodedModule(each), SeededInputs(each, 3)).outputs["location", 0, 0] for each in (module, shuffled)
    )
    assert first.tolist() == second.tolist()


def test_the_selection_finds_a_launch_that_has_no_race():
    body = """
    %column: i32 = system name=local_id
    %row: i32 = system name=local_id component=1
    %at = shl %column, 2
    %p = ptradd @out, %at
    %value = imul %row, 0x01010101
    store %p, %value
    """
    assert [run.inputs.workgroup_size for run in select_inputs(shader(body))] == [(64, 1, 1)]


def test_the_selection_finds_a_branch_that_needs_one_value():
    module = shader("%mode: i32 = load @u\n%rare = ieq %mode, 57\nstore %own, 1\nif %rare {\nstore %own, 2\n}")
    assert set().union(*(run.blocks_run for run in select_inputs(module))) == set(module.entry.body.blocks())


@pytest.mark.parametrize("seed", range(DEFAULT_SEEDS + 2))
@pytest.mark.parametrize("limit", ["%x", "0.5", "0x7f800000:f32", "1e30"])
def test_every_seed_gives_varied_values_of_every_type(seed, limit):
    inputs = SeededInputs(shader(f"%c = flt %x, {limit}"), seed)
    for type in TYPES.values():
        values = inputs.input(0, 0, type)
        assert values.dtype == type.dtype
        assert not np.isnan(values).any()
        assert len(set(values.tolist())) > 1
