"""Finds a build of a Gallium driver."""

import os
from pathlib import Path

from ..interface import ToolchainError
from ..mesa.driver import Driver, library_folders
from .kinds import kind_of

_SUFFIX = "_dri.so"
_LOADER_NAMES = {"freedreno": "msm"}
# As for shader-db, linking compiles at once, and what applications got away with when they were captured is allowed.
_AS_FOR_SHADER_DB = {
    "GALLIUM_THREAD": "0",
    "MESA_DEBUG": "silent",  # Or each of these is announced, in every error.
    "ST_DEBUG": "precompile",
    "shader_precompile": "true",
    "allow_glsl_120_subset_in_110": "true",
    "allow_glsl_builtin_variable_redeclaration": "true",
    "allow_glsl_compat_shaders": "true",
    "allow_glsl_extension_directive_midshader": "true",
}


class GalliumDriver(Driver):
    """`driver` is a name, or the path of NAME_dri.so. `libraries` is the folder that Mesa's were installed in."""

    def __init__(self, driver: str, libraries: str | None) -> None:
        kind = kind_of(Path(driver).name.removesuffix(_SUFFIX))
        self._loader_name = _LOADER_NAMES.get(kind.name, kind.name)
        if "/" in driver:
            module = Path(driver)
            self._libraries = Path(libraries or module.parent.parent)
        else:
            self._libraries = Path(libraries) if libraries else _system_libraries()
            module = self._libraries / "dri" / f"{self._loader_name}{_SUFFIX}"
        self._modules = module.parent
        # Since Mesa 24.2, EGL links one library that holds all the drivers.
        library = max(self._libraries.glob("libgallium-*.so"), key=os.path.getmtime, default=module)
        if not library.is_file():
            raise ToolchainError(
                f"{module} is missing: install the package libgl1-mesa-dri, "
                "or set the toolchain's option `libraries` to the folder that Mesa's are installed in"
            )
        super().__init__(kind, library.resolve())

    def loader_variables(self) -> dict[str, str]:
        searched = filter(None, [str(self._libraries), os.environ.get("LD_LIBRARY_PATH")])
        return {
            "LD_LIBRARY_PATH": ":".join(searched),
            "LIBGL_DRIVERS_PATH": str(self._modules),
            "MESA_LOADER_DRIVER_OVERRIDE": self._loader_name,
            **_AS_FOR_SHADER_DB,
        }

    def shim_folders(self) -> list[Path]:
        return [self._libraries]


def _system_libraries() -> Path:
    folders = library_folders()
    return next((folder for folder in folders if (folder / "dri").is_dir()), folders[-1])
