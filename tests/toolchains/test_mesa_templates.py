"""A Mesa template from `init` to `compare`. A small tree with Mesa's options installs links to the system's iris."""

import os
import sys
from pathlib import Path

import pytest

from testkit.programs import require_program
from testkit.projects import GitFolder, command
from tests.toolchains.test_gl import PAIR

LISTS = ("gallium-drivers", "vulkan-drivers", "platforms", "tools")
OPTIONS = "".join(
    [
        *(f"option('{name}', type : 'array', value : [])\n" for name in LISTS),
        *(f"option('{name}', type : 'feature')\n" for name in ("egl", "gbm", "glx", "llvm")),
    ]
)
PROJECT = """project('mesa', 'c',
  meson_version : '>= {meson}',
)
_drm_amdgpu_ver = '{libdrm}'
assert(get_option('b_ndebug') == 'false' and get_option('llvm').disabled())
if get_option('tools') == ['drm-shim', 'intel']
  shared_library('intel_noop_drm_shim', 'src/shim.c', install : true)
endif
install_symlink('dri', pointing_to : '{modules}', install_dir : 'lib')
"""


@pytest.fixture
def mesa(tmp_path, monkeypatch, installed_iris):
    for program, package in [("meson", "meson"), ("bison", "bison"), ("flex", "flex"), ("pkg-config", "pkg-config")]:
        require_program(program, package=package)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")  # Our own Python has Mako.
    (tmp_path / "project/shaders").mkdir(parents=True)
    (tmp_path / "project/shaders/1.shader_test").write_text(f"[require]\nGLSL >= 1.20\n{PAIR}")
    monkeypatch.chdir(tmp_path / "project")
    repository = GitFolder(tmp_path / "mesa")
    files = {
        "meson.build": PROJECT.format(meson="99.1", libdrm="99.2", modules=installed_iris.library.parent),
        "meson_options.txt": OPTIONS,
        "src/shim.c": Path(__file__).with_name("intel_shim.c").read_text(),
    }
    repository.commit("Start", files | dict.fromkeys(["VERSION", "bin/empty", "include/empty"], ""))
    return repository


def allow_this_host(mesa):
    text = (mesa.folder / "meson.build").read_text()
    mesa.commit("Need less", {"meson.build": text.replace("99.1", "0.61").replace("99.2", "2.4")})


def test_iris_is_built_and_compared_with_the_template_as_it_is(mesa):
    allow_this_host(mesa)
    command("init", "--repo", mesa.folder, "--template", "iris")
    assert "ok      Compiler    iris, Mesa " in command("doctor").stdout
    compared = command("compare", "HEAD", "HEAD:INTEL_DEBUG=nocompact", "--style", "shader-db").stdout
    assert "total instructions in shared programs" in compared
    assert "code_size HURT" in compared


def test_doctor_names_the_packages_and_the_shim_that_are_missing(mesa):
    command("init", "--repo", mesa.folder, "--template", "radeonsi")
    settings = Path("shaderdelta.toml")
    settings.write_text(settings.read_text().replace("pkg-config libelf", "true"))
    findings = command("doctor", expect=2).stdout
    assert "missing or too old: libdrm-dev meson\n" in findings
    assert "meson: the tree needs 99.1, and this is " in findings
    assert "libdrm-dev: the tree needs 99.2, and this is " in findings

    allow_this_host(mesa)
    assert "radeonsi needs the amdgpu drm-shim" in command("doctor", expect=2).stdout
