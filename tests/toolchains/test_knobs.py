"""Every toolchain reads a knob's value in the same way."""

import pytest

from shaderdelta.support.errors import InputError
from shaderdelta.toolchains import Settings, open_toolchain
from testkit.programs import require_program

DECLARED = {"compile": "true {shader} {fast}", "knobs": {"fast": {"default": True}}}


@pytest.mark.parametrize(
    ("name", "options", "knob"),
    [("builtin", {}, "licm.enabled"), ("command", DECLARED, "fast"), ("llvm", {"llc": "llc-19"}, "enable-misched")],
)
def test_a_boolean_has_the_same_spellings_everywhere(name, options, knob):
    if name == "llvm":
        require_program("llc-19", package="llvm-19")
    with open_toolchain(name, Settings(options=options, jobs=1)) as toolchain:
        assert toolchain.configure({knob: "on"})["knobs"][knob] is True
        assert toolchain.configure({knob: " No"}) == toolchain.configure({knob: False})
        with pytest.raises(InputError, match=f"{knob} must be true or false, not 'maybe'"):
            toolchain.configure({knob: "maybe"})
