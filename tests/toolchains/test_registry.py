"""Finding toolchains, other packages' included, and giving them their options."""

import re

import pytest

from shaderdelta.support.errors import UserError
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain, toolchain_class, toolchain_names
from shaderdelta.tracker.settings import read_settings
from testkit.programs import ROOT

PLUGIN = """
from shaderdelta.toolchains import Description, Toolchain
from shaderdelta.toolchains.options import FilePath, Options

class SdkOptions(Options):
    sdk: FilePath

class Vendor(Toolchain):
    options_model = SdkOptions
    default_target = "chip"

    def __init__(self, settings):
        self.sdk = SdkOptions.read(settings.options).sdk

    def describe(self):
        return Description("1", ["chip"], [], version=self.sdk)

    configure = measure = close = lambda *arguments: None
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "vendor_toolchain.py").write_text(PLUGIN)
    metadata = tmp_path / "vendor_toolchain-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: vendor-toolchain\nVersion: 1\n")
    entries = ["vendor = vendor_toolchain:Vendor", "gone = no_such_module:X", "other = vendor_toolchain:SdkOptions"]
    (metadata / "entry_points.txt").write_text("\n".join(["[shaderdelta.toolchains]", *entries]))
    monkeypatch.syspath_prepend(tmp_path)


def read(folder, text):
    (folder / "shaderdelta.toml").write_text(text)
    return read_settings(folder / "shaderdelta.toml")


def test_another_package_adds_a_toolchain_with_its_own_options_and_target(plugin, tmp_path):
    settings = read(tmp_path, 'toolchain = "vendor"\n[vendor]\nsdk = "sdk/2"\n[llvm]\nopt = "opt-19"')
    assert settings.targets == ["chip"]
    with open_toolchain("vendor", Settings(options=settings.options)) as toolchain:
        assert toolchain.describe().version == f"{tmp_path}/sdk/2"


@pytest.mark.parametrize(("name", "message"), [("gone", "no_such_module"), ("other", "must be a subclass")])
def test_a_broken_entry_point_is_named(plugin, name, message):
    with pytest.raises(ToolchainError, match=message):
        toolchain_class(name)


def test_only_paths_become_absolute(tmp_path):
    settings = read(tmp_path, 'toolchain = "llvm"\n[llvm]\nopt = "opt-19"\nllc = "own/llc"\nbin = "{build}/bin"')
    assert settings.options == {"opt": "opt-19", "llc": f"{tmp_path}/own/llc", "bin": "{build}/bin"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('toolchain = "lvm"', "unknown toolchain 'lvm'. Did you mean 'llvm'?"),
        ('[lvm]\nopt = "x"', "unknown table 'lvm'. Did you mean 'llvm'?"),
        ('[radv]\ndrivr = "x"', "in [radv]: unknown option 'drivr'. Did you mean 'driver'?"),
        ("[llvm]\nopt = 19", "in [llvm]: 'opt' must be a valid string, not 19"),
        ("[builtin]\nfast = true", "the toolchain builtin has no options"),
        ('toolchain = "vendor"', "in [vendor]: 'sdk' is missing"),
    ],
)
def test_a_mistake_names_the_table_and_the_option(plugin, tmp_path, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(tmp_path, text)


def test_every_toolchain_is_in_the_manual():
    manual = (ROOT / "docs/toolchains.md").read_text()
    assert [name for name in toolchain_names() if f"| `{name}` |" not in manual] == []
