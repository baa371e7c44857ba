"""The templates that build one of Mesa's drivers at each commit. What differs between releases is asked of the tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from string import Template

_TEXT = Template("""\
# $summary
toolchain = "$toolchain"
targets = ["$target"]

[build]
# Assertions let passes be traced and skipped. LLVM is left out where the tree can do without it.
command = '''
${checks}llvm=disabled
${choose_llvm}test -e {build}/build.ninja || meson setup {build} --prefix={build}/install --libdir=lib \\
    -Dbuildtype=plain -Doptimization=2 -Db_ndebug=false -Dplatforms= -Dglx=disabled -Dllvm=$$llvm \\
    --wrap-mode=nofallback $options
meson install -C {build} --only-changed --quiet
$afterwards'''
# A commit that changes none of these is neither built nor measured.
paths = ["VERSION", "bin", "include", "meson.build", "$options_file", "src"]
follows_knobs = true

# Debian's name for each package that the build needs, and a command that fails without it.
[build.needs]
$needs
$measuring""")

# Mesa 24.1 began to write Intel's internal shaders in OpenCL C.
_INTEL_USES_CLANG = "test -d src/intel/shaders"
_RADEONSI_USES_LLVM = "grep -q 'require LLVM: RadeonSI' meson.build"
_HAS_AMD_SHIM = """\
test -e src/amd/drm-shim/amdgpu_noop_drm_shim.c ||
    { echo "error: radeonsi needs the amdgpu drm-shim, which Mesa has had only since 23.1"; exit 1; }
"""


def _at_least(before_version: str, version_command: str) -> str:
    """Returns a command that fails if a package is older than the version that follows this text in meson.build."""
    return rf"""needed=$(sed -n "s/^{before_version}\([0-9.]*\).*/\1/p" meson.build) &&
    found=$({version_command}) &&
    echo "the tree needs $needed, and this is $found" && printf '%s\n' $needed $found | sort -VC"""


def _python_has(module: str) -> str:
    return f"""python3 -c 'import {module}' || ! echo "$(command -v python3) cannot import {module}\""""


_NEEDS = {
    '"g++"': "c++ --version",
    "libdrm-dev": "pkg-config libdrm",
    "libexpat1-dev": "pkg-config expat",
    "meson": _at_least("  meson_version : '>= *", "meson --version"),
    "ninja-build": "ninja --version",
    "pkg-config": "pkg-config --version",
    "python3-mako": _python_has("mako"),
    "python3-yaml": f"! grep -q 'import yaml' meson.build ||\n    {_python_has('yaml')}",
    "zlib1g-dev": "pkg-config zlib",
}
_PARSERS = {"bison": "bison --version", "flex": "flex --version"}
_GLSLANG = {"glslang-tools": "glslangValidator --version"}
_AMD = {"libdrm-dev": _at_least("_drm_amdgpu_ver = '", "pkg-config --modversion libdrm_amdgpu 2>/dev/null")}
_LLVM_CONFIG = "llvm-config --version"
_INTEL = {
    "llvm-dev": f"! {_INTEL_USES_CLANG} || {_LLVM_CONFIG}",
    "libclang-dev": f"! {_INTEL_USES_CLANG} || ls $(llvm-config --includedir)/clang/Config/config.h",
    "libclc-NN-dev": f"! {_INTEL_USES_CLANG} || pkg-config libclc",
    "libllvmspirvlib-NN-dev": f"! {_INTEL_USES_CLANG} || pkg-config LLVMSPIRVLib",
    "spirv-tools": f"! {_INTEL_USES_CLANG} || pkg-config SPIRV-Tools",
}
_RADEONSI = {"libelf-dev": "pkg-config libelf", "llvm-dev": f"! {_RADEONSI_USES_LLVM} || {_LLVM_CONFIG}"}
_OPENGL = "-Degl=enabled -Dgbm=enabled"
_NO_OPENGL = "-Dgallium-drivers= -Dopengl=false"


@dataclass(frozen=True, kw_only=True)
class _MesaTemplate:
    summary: str
    toolchain: str
    target: str
    options: str  # Meson's.
    needs: Mapping[str, str]
    measuring: str  # The toolchain's table.
    checks: str = ""
    uses_llvm: str = ""  # A command that succeeds in a tree that needs it.
    afterwards: str = ""


def _gl_table(driver: str) -> str:
    return f'[gl]\ndriver = "{driver}"\nlibraries = "{{build}}/install/lib"\n'


TEMPLATES = {
    "iris": _MesaTemplate(
        summary="iris as it was at each commit of Mesa, on .shader_test files and GLSL, with no GPU.",
        toolchain="gl",
        target="skl",
        options=f"-Dgallium-drivers=iris -Dvulkan-drivers= {_OPENGL} -Dtools=drm-shim,intel",
        needs=_PARSERS | _INTEL,
        measuring=_gl_table("iris"),
        uses_llvm=_INTEL_USES_CLANG,
    ),
    "radeonsi": _MesaTemplate(
        summary="radeonsi as it was at each commit of Mesa, on .shader_test files and GLSL, with no GPU.",
        toolchain="gl",
        target="navi21",
        options=f"-Dgallium-drivers=radeonsi -Dvulkan-drivers= {_OPENGL} -Dtools=drm-shim",
        needs=_PARSERS | _AMD | _RADEONSI,
        measuring=_gl_table("radeonsi"),
        checks=_HAS_AMD_SHIM,
        uses_llvm=_RADEONSI_USES_LLVM,
    ),
    "anv": _MesaTemplate(
        summary="ANV as it was at each commit of Mesa, on SPIR-V, GLSL and Fossilize archives, with no GPU.",
        toolchain="anv",
        target="skl",
        options=f"-Dvulkan-drivers=intel {_NO_OPENGL} -Dtools=drm-shim,intel",
        needs=_PARSERS | _GLSLANG | _INTEL,
        measuring='[anv]\ndriver = "{build}/install"\n',
        uses_llvm=_INTEL_USES_CLANG,
    ),
    "radv": _MesaTemplate(
        summary="RADV as it was at each commit of Mesa, on SPIR-V, GLSL and Fossilize archives, with no GPU.",
        toolchain="radv",
        target="navi21",
        options=f"-Dvulkan-drivers=amd {_NO_OPENGL} -Dtools=drm-shim",
        needs=_GLSLANG | _AMD,
        measuring='[radv]\ndriver = "{build}/install"\n',
    ),
    "mesa": _MesaTemplate(
        summary="radeonsi under shader-db's `run`, and RADV under `fossilize-replay`, at each commit of Mesa.",
        toolchain="command",
        target="navi21",
        options=f"-Dgallium-drivers=radeonsi -Dvulkan-drivers=amd {_OPENGL} -Dtools=drm-shim",
        needs=_PARSERS
        | _GLSLANG
        | _AMD
        | _RADEONSI
        | {"libepoxy-dev": "pkg-config epoxy", "libgbm-dev": "pkg-config gbm"},
        measuring=resources.files(__package__).joinpath("shader_db.txt").read_text(encoding="utf-8"),
        checks=_HAS_AMD_SHIM,
        uses_llvm=_RADEONSI_USES_LLVM,
        afterwards='cc -O2 -fopenmp -o {build}/run "$SHADER_DB/run.c" -lepoxy -lgbm\n',
    ),
}


def template_text(name: str, options_file: str) -> str:
    template = TEMPLATES[name]
    needs = sorted({**_NEEDS, **template.needs}.items(), key=lambda need: need[0].strip('"'))
    return _TEXT.substitute(
        vars(template),
        choose_llvm=f"if {template.uses_llvm}; then llvm=enabled; fi\n" if template.uses_llvm else "",
        needs="".join(f"{package} = {_literal(test)}\n" for package, test in needs),
        options_file=options_file,
    )


def _literal(command: str) -> str:
    return f"'''{command}'''" if "'" in command or "\n" in command else f"'{command}'"
