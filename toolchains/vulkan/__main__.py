"""The child process that loads the driver. The environment says which build it is, and how it offers the target.

python -m shaderdelta.toolchains.vulkan TOOLCHAIN TARGET           greets, then answers each JSON line with one
python -m shaderdelta.toolchains.vulkan TOOLCHAIN TARGET SHADER    compiles one shader here, as under a debugger
"""

import base64
import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from ...support.errors import UserError
from ..mesa.serving import Answerer, Message, NoDeviceError, serve
from .kinds import KINDS, VulkanKind

try:
    from .programs import Compiler
except OSError:
    sys.exit("Vulkan's loader is missing: install the package libvulkan1")


def start(kind: VulkanKind, target: str) -> tuple[str, Answerer]:
    compiler = Compiler(kind, target)

    def answer(request: Message) -> Message:
        return {"programs": compiler.compile(request["format"], base64.b64decode(request["data"]), request["emit"])}

    return compiler.device.version, answer


def compile_file(kind: VulkanKind, target: str, path: Path) -> None:
    from ...compiler.cache import NO_CACHE
    from ...corpus import find_shaders
    from ..convert import Converter
    from ..interface import Settings
    from .modules import modules_for_driver

    if path.parent.is_file():  # It names a pipeline in an archive.
        shaders = [shader for shader in find_shaders([path.parent]) if shader.name.endswith(f"/{path.name}")]
    else:
        shaders = find_shaders([path])
    with closing(Converter(Settings(), NO_CACHE)) as converter:
        modules = [module for _, own in modules_for_driver(kind, converter, shaders) for module in own]
    compiler = Compiler(kind, target)
    for module in modules:
        if module.rejection:
            print(module.rejection.reason, file=sys.stderr)
        else:
            for program in compiler.compile(module.format, module.data, ["asm", "ir"]):
                print(json.dumps({key: value for key, value in program.items() if key not in ("asm", "ir")}))


def main() -> None:
    try:
        match sys.argv[1:]:
            case [name, target] if name in KINDS:
                serve(partial(start, KINDS[name], target))
            case [name, target, path] if name in KINDS:
                compile_file(KINDS[name], target, Path(path))
            case _:
                sys.exit(__doc__)
    except (NoDeviceError, UserError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
