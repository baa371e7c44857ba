"""The child process that loads the driver. The environment says which driver, and how it offers the family.

python -m shaderdelta.toolchains.radv FAMILY            greets, then answers each JSON line with one
python -m shaderdelta.toolchains.radv FAMILY SHADER     compiles one shader in this process, as under a debugger
"""

import base64
import gc
import json
import os
import re
import sys
from contextlib import closing
from pathlib import Path

from ...support.errors import UserError

try:
    from .device import Device, NoDeviceError
    from .programs import compile_module
except OSError:
    sys.exit("Vulkan's loader is missing: install the package libvulkan1")


def serve(family: str) -> None:
    # What the driver prints belongs with its errors, and not among our answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    before = _libraries()
    device = Device(family)
    gc.freeze()  # The binding's thousands of objects need not be traced again and again.
    greeting = {"version": device.version, "libraries": sorted(_libraries() - before)}
    print(json.dumps(greeting), file=answers, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        programs = compile_module(device, family, base64.b64decode(request["data"]), request["emit"])
        print(json.dumps({"programs": programs}), file=answers, flush=True)


def _libraries() -> set[str]:
    """Returns the libraries in this process, with those that the driver opened for itself."""
    return set(re.findall(r"^\S+ r-xp [^/\n]*(/.*)$", Path("/proc/self/maps").read_text(), re.M))


def compile_file(family: str, path: Path) -> None:
    from ...compiler.cache import NO_CACHE
    from ...corpus import find_shaders
    from ..convert import Converter
    from ..interface import Settings

    with closing(Converter(Settings(), NO_CACHE)) as converter:
        modules = [module for _, own in converter.convert(find_shaders([path])) for module in own]
    device = Device(family)
    for module in modules:
        if module.rejection:
            print(module.rejection.reason, file=sys.stderr)
        else:
            for program in compile_module(device, family, module.data, ["asm", "ir"]):
                print(json.dumps({key: value for key, value in program.items() if key not in ("asm", "ir")}))


def main() -> None:
    try:
        match sys.argv[1:]:
            case [family]:
                serve(family)
            case [family, path]:
                compile_file(family, Path(path))
            case _:
                sys.exit(__doc__)
    except (NoDeviceError, UserError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
