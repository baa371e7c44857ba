import pytest

from shaderdelta.compiler.errors import InvalidIRError
from shaderdelta.compiler.ir import parse_module, validate

VALID = """
fragment shader
var @u: uniform size=4
entry main() {
start:
  %x: f32 = input location=0 interpolation=smooth
  %c = flt %x, 0.0
  if %c {
  then: %a = fadd %x, 1.0
  } else {
  orelse:
  }
  %r: f32 = phi [then: %a], [orelse: %x]
  output %r
}
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("output %r", "output %a", "block b3, `output %2`: the definition of %2 does not dominate"),
        ("then: %a = fadd %x, 1.0", "then: %a = fadd %x, 1.0 precise=false", "fadd has no attribute precise"),
        ("[orelse: %x]", "[orelse: %a]", "does not dominate"),
        (", [orelse: %x]", "", "no input from its predecessor b2"),
        ("[orelse: %x]", "[orelse: %x], [orelse: %x]", "several inputs from one predecessor"),
        ("[orelse: %x]", "[orelse: %x], [start: %x]", "an input from b0, which is not a predecessor"),
        ("[orelse: %x]", "[orelse: 1]", "do not fit phi"),
        ("fadd %x, 1.0", "fadd %x, 1", "the types `f32 i32 -> f32` do not fit fadd"),
        ("if %c", "if %x", "do not fit if"),
        ("output %r", "%wide: i64 = bitcast %r", "do not fit bitcast"),
        ("output %r", "store @u, %r", "do not fit store"),
        ("output %r", "output %r name=nowhere", "no such output"),
        ("output %r", "call function=missing", "no such function"),
        ("output %r", "return %r", "do not fit the function's results"),
        ("location=0 ", "", "the attribute location is missing"),
        ("output %r", "%y = atomic 0:global, %r operation=add", "add cannot combine values of type f32"),
        ("output %r", "%y = atomic 0:global, 1, 2 operation=add", "wrong number or types of arguments"),
        ("output %r", "%y: i32 = argument offset=-8", "the argument lies outside"),
        ("output %r", "%y: f32 = input_at %x, %x, %x location=0", "do not fit input_at"),
        ("output %r", "%y: f32 = fetch @u, 1 dim=1d roles=(image coord)", "an image or a sampler is a resource"),
        ("output %r", "%y: bool = fetch 0:global, 1 dim=1d roles=(image coord)", "numbers of at least 32 bits"),
        ("output %r", "image_store 0:global, 1 dim=1d roles=(image coord)", "stores and atomics take data"),
        ("smooth", "rough", "interpolation cannot be 'rough'"),
        ("orelse:\n", "orelse: output %x\n", "outside any if or loop"),
    ],
)
def test_broken_text(old, new, message):
    with pytest.raises(InvalidIRError, match=message):
        validate(parse_module(VALID.replace(old, new)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda start: start.first.result.uses.clear(), "the use list of %0 does not match"),
        (lambda start: start.last.result.uses.update({start.first: 1}), "the use list of %1 does not match"),
        (lambda start: start.detach(start.first), "the result of a deleted instruction"),
        (lambda start: start.succs[0].preds.clear(), "its predecessors are not"),
        (lambda start: start.last.set_arg(0, start.succs[0].first.result), "%2 does not dominate"),
        (lambda start: start.succs[0].first.set_arg(0, start.succs[0].first.result), "%2 does not dominate"),
        (lambda start: start.succs.pop(), "its successors are not"),
    ],
)
def test_broken_links(damage, message):
    module = parse_module(VALID)
    validate(module)

    damage(module.entry.body.first)

    with pytest.raises(InvalidIRError, match=message):
        validate(module)
