"""Small programs that the passes would make huge are refused, or left as they are, before the work is done."""

import pytest

from shaderdelta.compiler import limits
from shaderdelta.compiler.errors import UnsupportedError
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.runner import Runner
from tests.compiler.passes.case_files import build


def optimize(code, **settings):
    module, configuration = build(code), configure(settings=settings)
    runner = Runner(module, Knobs(configuration.knobs))
    runner.run(configuration.steps)
    return module, runner.record


def chain_of_calls(depth, body):
    """`body` has CALL where each function calls the next."""
    bodies = ["barrier", *(body.replace("CALL", f"call %c function=f{level}") for level in range(depth))]
    functions = "".join(f"func f{level}(%c: bool) {{\n{text}\n}}\n" for level, text in enumerate(bodies))
    return f"{functions}-- entry\ncall %c function=f{depth}"


def counted_loop(name, trips, hint, body):
    return f"""
    {name}_before:
    loop {hint} {{
      %{name}: i32 = phi [{name}_before: 0], [{name}_end: %{name}_next]
      %{name}_done = sge %{name}, {trips}
      if %{name}_done {{
        break
      }}
      {body}
      if %c {{
        barrier
      }}
    {name}_end:
      %{name}_next = iadd %{name}, 1
    }}"""


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (chain_of_calls(60, "CALL\nCALL"), "instructions after inlining into f[0-9]+: .* is over the limit of 500,000"),
        (chain_of_calls(501, "CALL"), "levels of calls: 501 is over the limit of 500"),
        (chain_of_calls(21, "if %c {\n" * 100 + "CALL" + "\n}" * 100), "levels of ifs and loops .*: 2,100 is over"),
        ("if %c {\nreturn\n}\nbarrier\n" * 2001, "levels of ifs and loops .*: 2,001 is over the limit of 2,000"),
    ],
    ids=["exponential inlining", "deep calls", "nesting through calls", "early returns"],
)
def test_a_refusal_names_the_limit(code, message):
    with pytest.raises(UnsupportedError, match=message):
        optimize(code)


def test_variables_count_towards_the_inlined_size():
    variables = "".join(f"var @v{number}: private size=4\n" for number in range(100))
    code = chain_of_calls(13, "CALL\nCALL").replace("barrier", variables, 1)
    with pytest.raises(UnsupportedError, match="instructions after inlining"):
        optimize(code)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (counted_loop("k", 2_000_000_000, "unroll", ""), "the trip count is unknown or too high"),
        (counted_loop("k", 1000, "unroll", "barrier\n" * 50), "the program would be too large"),
        (counted_loop("k", "%i", "1000000", ""), "the program would be too large"),
    ],
    ids=["trips", "size", "factor"],
)
def test_a_loop_past_a_limit_stays_whatever_its_hint(code, reason):
    module, record = optimize(code)

    assert len(module.entry.body.loops()) == 1
    assert list(record.refused["unroll"]) == [reason]


def test_an_array_stays_in_memory_if_its_ladders_would_not_fit():
    elements = 4096
    stores = limits.MAX_UNROLLED_INSTRUCTIONS // (4 * elements) + 1
    code = "".join(f"%q{n} = ptradd @a, %n{n}\nstore %q{n}, {n}:i8\n" for n in range(stores))
    indices = "".join(f"%n{n}: i32 = load %p offset={4 * n}\n" for n in range(stores))
    reading = "%v: i8 = load @a\nstore %p, %v"

    module, record = optimize(
        f"var @a: private size={elements}\n{indices}{code}{reading}", **{"lower_indirect.max_bytes": elements}
    )

    assert not module.entry.body.ifs()
    assert list(record.refused["lower_indirect"]) == ["the program would be too large"]
