"""Compiles and links a program in the child, and returns what the driver's compiler reported."""

import re
import time
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_uint, create_string_buffer
from typing import Any

from ...corpus import Rejection
from ..mesa.kinds import DriverKind
from ..mesa.serving import Message, NoDeviceError
from .egl import Display, function, string

Program = dict[str, Any]
"""Fields of a `programs.Program`."""

_SHADER_TYPES = {
    "vertex": 0x8B31,
    "tess_control": 0x8E88,
    "tess_evaluation": 0x8E87,
    "geometry": 0x8DD9,
    "fragment": 0x8B30,
    "compute": 0x91B9,
}
_ASSEMBLY_TYPES = {"vertex": 0x8620, "fragment": 0x8804}
_ASSEMBLY_FORMAT, _ASSEMBLY_ERROR = 0x8875, 0x8874
_COMPILE_STATUS, _LINK_STATUS, _SEPARABLE = 0x8B81, 0x8B82, 0x8258
_MAX_LOG_BYTES = 4000

_PLACE = re.compile(r"^0:(\d+)\(\d+\)(?=: )", re.M)
_ONLY_IN_VULKAN = re.compile(
    r"\b(?:push_constant|constant_id|gl_VertexIndex|gl_InstanceIndex|subpassInput\w*|set(?=\s*=\s*\d+\s*[,)]))\b"
)
_BEYOND_THE_DRIVER = re.compile(r"extension `\w+' unsupported.*|GLSL [\w. ]+ is not supported")


class Linker:
    def __init__(self, kind: DriverKind, target: str) -> None:
        self._device = f"{kind.title} on {target}"
        self._display = Display()
        self.version = self._display.version
        # EGL falls back on a software driver, and a shim on its first GPU. This machine may have one of its own, too.
        renderer = self._display.renderer
        if re.match("llvmpipe|softpipe|zink", renderer) or not re.search(
            kind.device_name.format(target.upper()), renderer
        ):
            raise NoDeviceError(f"the driver offers {renderer}, and not {target}")

    def restart(self) -> None:
        """Makes the driver forget earlier programs. It prints no dump of a shader that it has compiled before."""
        self._display.close()
        self._display = Display()

    def link(self, program: Program) -> Message:
        """Returns the compiler's `messages` and the `seconds` that it took, or else a `status` and an `error`."""
        try:
            self._use_context_for(program)
            self._display.messages.clear()
            start = time.process_time()
            with ExitStack() as cleanup:
                (_load_assembly if program["is_assembly"] else _link_glsl)(program, cleanup)
        except Rejection as rejection:
            return {"status": rejection.status, "error": rejection.reason}
        return {"messages": self._display.messages, "seconds": time.process_time() - start}

    def _use_context_for(self, program: Program) -> None:
        context = self._display.use(program["profile"])
        if context is None or context.glsl < program["glsl"]:
            language = "GLSL ES" if program["profile"] == "es" else "GLSL"
            raise Rejection("unsupported", f"{self._device} lacks {language} {program['glsl'] / 100:.2f}")
        if missing := [name for name in program["extensions"] if name not in context.extensions]:
            raise Rejection("unsupported", f"{self._device} lacks {missing[0]}")


def _link_glsl(program: Program, cleanup: ExitStack) -> None:
    handle = function("glCreateProgram")()
    cleanup.callback(function("glDeleteProgram"), handle)
    if program["is_separable"]:
        function("glProgramParameteri")(handle, _SEPARABLE, True)
    for stage, lines_before, text in program["sources"]:
        if not (shader := stage in _SHADER_TYPES and function("glCreateShader")(_SHADER_TYPES[stage])):
            raise Rejection("unsupported", f"the driver has no {stage} shaders")
        function("glAttachShader")(handle, shader)
        function("glDeleteShader")(shader)  # It lasts as long as the program.
        function("glShaderSource")(shader, 1, byref(c_char_p(text.encode())), None)
        function("glCompileShader")(shader)
        if (log := _failure("Shader", shader, _COMPILE_STATUS)) is not None:
            raise _compile_error(stage, lines_before, text, log)
    for name, location in program["attributes"].items():
        function("glBindAttribLocation")(handle, location, name.encode())
    function("glLinkProgram")(handle)
    if (log := _failure("Program", handle, _LINK_STATUS)) is not None:
        raise Rejection("failed", f"the program does not link: {log}")


def _failure(kind: str, handle: int, status: int) -> str | None:
    """Returns the errors of a `Shader` or `Program`, unless it is good."""
    function(f"glGet{kind}iv")(handle, status, byref(is_good := c_int()))
    if is_good.value:
        return None
    log = create_string_buffer(_MAX_LOG_BYTES)
    function(f"glGet{kind}InfoLog")(handle, len(log), None, log)
    lines = log.value.decode(errors="replace").strip().splitlines()
    return "\n".join([line for line in lines if "warning: " not in line] or lines)


def _compile_error(stage: str, lines_before: int, text: str, log: str) -> Rejection:
    if word := _ONLY_IN_VULKAN.search(text):
        return Rejection("unsupported", f"it is written for Vulkan: OpenGL has no `{word[0]}`")
    if lack := _BEYOND_THE_DRIVER.search(log):
        return Rejection("unsupported", lack[0])
    located = _PLACE.sub(lambda place: f"line {int(place[1]) + lines_before}", log)
    return Rejection("failed", f"the {stage} shader does not compile: {located}")


def _load_assembly(program: Program, cleanup: ExitStack) -> None:
    for stage, _, text in program["sources"]:
        type, code = _ASSEMBLY_TYPES[stage], text.encode()
        function("glGenProgramsARB")(1, handle := byref(name := c_uint()))
        cleanup.callback(function("glDeleteProgramsARB"), 1, handle)
        function("glBindProgramARB")(type, name)
        function("glGetError")()  # Forgets any of an earlier shader's.
        function("glProgramStringARB")(type, _ASSEMBLY_FORMAT, len(code), code)
        if function("glGetError")():
            raise Rejection("failed", f"the {stage} program does not compile: {string(_ASSEMBLY_ERROR).strip()}")
