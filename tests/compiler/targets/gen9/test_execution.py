"""The instructions beside arithmetic, run at every width, with a full register file and with a tiny one."""

import pytest

from shaderdelta.compiler.ir import ops
from shaderdelta.compiler.ir.interface import SYSTEM_VALUES
from tests.compiler.targets.gen9.compiling import shader, verified

COMPUTE = "compute shader workgroup=(44 1 1)"
KERNEL = "compute shader"
OWN_WORD = """
%lane: i32 = system name=local_id
%byte: i32 = shl %lane, 2
"""


def outputs(*names):
    return "\n" + "\n".join(f"output %{name} index={index}" for index, name in enumerate(names))


def system_values():
    values = [
        (name, known, component) for name, known in SYSTEM_VALUES.items() for component in range(known.components)
    ]
    lines = [
        f"%{name}{component}: {known.type} = system name={name} component={component}"
        for name, known, component in values
    ]
    return "\n".join(lines) + outputs(*(f"{name}{component}" for name, _, component in values))


FRAGMENT_BODIES = {
    "system values": system_values(),
    "derivatives": """
        %a: f32 = ddx %x
        %b: f32 = ddy %x
        %c: f32 = ddx %y fine=true
        %d: f32 = ddy %y fine=true
        """
    + outputs(*"abcd"),
    "interpolation": """
        %a: f32 = input location=2 interpolation=noperspective sampling=centroid
        %b: f32 = input_at %x, %y location=0
        %c: f64 = input location=3 interpolation=flat
        """
    + outputs(*"abc"),
    "discard in a loop": """
        loop {
        head:
          %n: i32 = phi [start: 0], [end: %m]
          %m: i32 = iadd %n, 1
          %bits: i32 = and %i, 7
          %gone: bool = ieq %m, %bits
          discard %gone
          %done: bool = ieq %m, 3
          if %done {
            break
          }
        end:
        }
        output %x
        output %y name=depth
        """,
    "a demoted lane serves derivatives and stores only to its own memory": """
        %lane: i32 = system name=vertex_index
        %byte: i32 = shl %lane, 2
        %mine: buffer = ptradd @data, %byte
        %gone: bool = flt %x, %y
        demote %gone
        store %mine, %i
        store @own, %y
        %kept: f32 = load @own
        %a: f32 = ddx %kept
        output %a
        """,
    "a vote after a demote": """
        %gone: bool = flt %x, 0.9
        demote %gone
        %votes: i64 = ballot true
        %first: f32 = read_first %y
        """
    + outputs("x", "votes", "first"),
    "textures": """
        %third: resource = element @texture, 2
        %bits: i32 = and %i, 3
        %any: resource = element @texture, %bits
        %a: f32, %b: f32 = sample %third, %x, %y, -8, 7 dim=2d roles=(image coord coord offset offset)
        %c: f32 = sample %any, %third, %x, %x, 0.0 dim=2d roles=(image sampler coord coord lod)
        %d: f32 = sample @texture, %x, %y, %y, %x, 1.0, %y dim=2d roles=(image coord coord ddx ddx ddy ddy)
        %e: f32, %f: f32 = gather @texture, %x, %y, %i, 20 dim=2d roles=(image coord coord offset offset) component=2
        %g: i32 = fetch @texture, %i, 0, 0 dim=1d roles=(image coord lod offset)
        %h: f32, %k: f32 = query_lod @texture, %x dim=1d roles=(image coord)
        %l: i32 = image_size @texture, 0 dim=1d roles=(image lod)
        %m: i32 = image_levels %any dim=1d roles=(image)
        %n: i32 = image_samples @texture dim=2d roles=(image)
        """
    + outputs(*"bcdfgklmn"),
    "continue": """
        loop {
        head:
          %n: i32 = phi [start: 0], [skip: %m], [end: %m]
          %a: f32 = phi [start: %x], [skip: %b], [end: %b]
          %b: f32 = phi [start: %y], [skip: %a], [end: %sum]
          %m: i32 = iadd %n, 1
          %bits: i32 = and %i, 3
          %early: bool = ult %n, %bits
          if %early {
          skip:
            continue
          }
          %sum: f32 = fadd %a, %b
          %done: bool = ult 4, %m
          if %done {
            break
          }
        end:
        }
        """
    + outputs("a", "sum"),
}

COMPUTE_BODIES = {
    "reductions in a loop that lanes leave one by one": """
        loop {
        head:
          %n: i32 = phi [start: 0], [end: %next]
          %sum: f32 = phi [start: %x], [end: %scanned]
          %least: i32 = reduce %i combine=umin
          %scanned: f32 = reduce %sum combine=fadd scan=inclusive
          %done: bool = ieq %least, %i
          if %done {
            break
          }
        end:
          %product: i32 = reduce %i combine=imul cluster=4
          %next: i32 = iadd %n, %product
        }
        """
    + outputs("n", "scanned"),
    "across lanes": """
        %c: bool = flt %x, %y
        %d: bool = not %c
        if %d {
        arm:
          %e: bool = ult %i, 5
          %f: bool = not %e
          %votes: i64 = ballot %f
          %first: f32 = read_first %x
        } else {
        other:
        }
        %a: i64 = phi [arm: %votes], [other: 0:i64]
        %b: f32 = phi [arm: %first], [other: %y]
        %lane: i32 = system name=lane_id
        %partner: i32 = xor %lane, 3
        %g: f32 = read_lane %y, %partner
        %h: i32 = read_lane %i, 2
        """
    + outputs(*"abgh"),
    "shared memory and a barrier": OWN_WORD
    + """
        %mine: shared = ptradd @tile, %byte
        store %mine, %x
        barrier
        fence
        %mirror: i32 = isub 172, %byte
        %theirs: shared = ptradd @tile, %mirror
        %a: f32 = load %theirs
        output %a
        """,
    "private memory": """
        %byte: i32 = and %i, 4
        %place: private = ptradd @own, %byte
        store @own, %x offset=8
        store @own, %x offset=12
        store %place, %y offset=8
        %a: f32 = load @own offset=12
        %b: i16 = load %place offset=10
        """
    + outputs(*"ab"),
    "buffers and atomics": OWN_WORD
    + """
        %mine: buffer = ptradd @data, %byte
        %a: i32 = atomic %mine, %i operation=smax
        %b: i32 = atomic %mine, 7, %a operation=compare_exchange
        %size: i32 = buffer_size @data
        %setting: uniform = ptradd @settings, %byte
        %c: f32 = load %setting offset=4
        %d: i8 = load @settings offset=3
        %e: i16 = load @settings offset=6002
        store %mine, %d offset=1025
        """
    + outputs("size", *"abce"),
    "storage images": OWN_WORD
    + """
        image_store @texture, %lane, 1, %i, 5 dim=2d roles=(image coord coord data data)
        %a: i32 = image_atomic @texture, %lane, 1, 3 dim=2d roles=(image coord coord data) operation=add
        %b: i32, %c: i32 = image_load @texture, %lane, 1 dim=2d roles=(image coord coord)
        """
    + outputs(*"abc"),
    "kernel arguments and global memory": OWN_WORD
    + """
        %base: global = argument offset=24
        %flag: bool = argument offset=33
        %short: i16 = argument offset=34
        %packed: i64 = argument offset=61
        %straddling: i16 = argument offset=71
        %image: constant = argument offset=40
        %wide: i64 = zext %byte
        %step: i64 = shl %wide, 3
        %mine: global = ptradd %base, %step
        %a: i64 = atomic %mine, %wide operation=add offset=8
        %b: f64 = load %mine
        store %mine, %short offset=16
        %c: f32 = sample %image, %x, 1.0 dim=1d roles=(image coord lod)
        """
    + outputs("flag", "packed", "straddling", *"abc"),
}

CASES = [
    *(pytest.param(body, "fragment shader", id=name) for name, body in FRAGMENT_BODIES.items()),
    *(
        pytest.param(body, header, id=f"{name} {kind}")
        for name, body in COMPUTE_BODIES.items()
        for kind, header in (("in a workgroup", COMPUTE), ("in a kernel", KERNEL))
        if "barrier" not in name or header is COMPUTE
    ),
]


@pytest.mark.parametrize("registers", [128, 16])
@pytest.mark.parametrize(("body", "header"), CASES)
def test_runs(body, header, registers):
    assert verified(shader(body, header), registers=registers)


def test_these_cases_cover_every_opcode_beside_arithmetic():
    used = {instr.op for case in CASES for instr in shader(*case.values).entry.body.instrs()}
    lowered_away = {ops.SPACECAST, ops.CALL, ops.RETURN}
    assert {op for op in ops.OPS.values() if op.function is None} - used == lowered_away
