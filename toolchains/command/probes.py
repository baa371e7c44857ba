"""What identifies the compiler behind a project's commands: shaders to trace it on, or else the programs named."""

import os
import shlex
import shutil
import struct
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...corpus import Shader
from ...corpus.fossilize.archive import EMPTY_ARCHIVE
from .options import CommandOptions

_GLSL = "#version 450\nvoid main() {}\n"
_SHADER_TEST = f"[require]\nGLSL >= 4.50\n[vertex shader]\n{_GLSL}[fragment shader]\n{_GLSL}"
_LLVM_IR = "define void @main() {\n  ret void\n}\n"
# An empty compute shader, after the module's header.
_SPIRV = [
    *(0x20011, 1, 0x3000E, 0, 1, 0x5000F, 5, 1, 0x6E69616D, 0, 0x60010, 1, 17, 1, 1, 1),
    *(0x20013, 2, 0x30021, 3, 2, 0x50036, 2, 1, 0, 3, 0x200F8, 4, 0x100FD, 0x10038),
]


def probes(options: CommandOptions) -> Iterator[Shader]:
    """Yields a trivial shader of each format. Each is new every time, so that no cache of the compiler's has it."""
    nonce = uuid.uuid4().int >> 96
    contents = {
        ".frag": f"{_GLSL}// {nonce}\n".encode(),
        ".shader_test": f"{_SHADER_TEST}// {nonce}\n".encode(),
        ".spv": struct.pack(f"<{5 + len(_SPIRV)}I", 0x07230203, 0x10000, nonce, 5, 0, *_SPIRV),
        ".ll": f"{_LLVM_IR}; {nonce}\n".encode(),
    }
    # A project that lists formats of its own most likely has a compiler that reads no others.
    for extension in (options.extensions or contents) if options.compile else ():
        yield Shader(f"probe{extension}", "probe", "raw", contents.get(extension, b"\n"))
    for extension in options.opaque if options.replay else ():
        yield Shader(f"probe{extension}/0-0", "probe", "opaque", EMPTY_ARCHIVE)


def named_programs(options: CommandOptions) -> list[Path]:
    """Returns the programs that the commands name. Where they cannot be traced, this still shows most upgrades."""
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(f"{options.compile or ''}\n{options.replay or ''}", comments=True)
    paths = (shutil.which(os.path.expanduser(word)) for word in words if "/" not in word or word[0] in "/~")  # noqa: PTH111
    return [Path(path) for path in paths if path]
