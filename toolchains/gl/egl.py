"""OpenGL contexts that only compile. This loads the driver into the process, so only the child imports it."""

import ctypes
import re
from collections.abc import Callable
from ctypes import CFUNCTYPE, byref, c_char_p, c_int, c_uint, c_void_p
from functools import cache
from typing import Any

from ..mesa.serving import NoDeviceError

_PLATFORM_SURFACELESS = 0x31DD
_OPENGL_ES_API, _OPENGL_API = 0x30A0, 0x30A2
_MAJOR_VERSION, _MINOR_VERSION, _END = 0x3098, 0x30FB, 0x3038
# Each profile's API, and the versions to ask for in turn. Mesa gives the latest that is compatible.
_PROFILES = {
    "core": (_OPENGL_API, [(3, 2), (3, 1)]),
    "compatibility": (_OPENGL_API, [(1, 0)]),
    "es": (_OPENGL_ES_API, [(2, 0)]),
}

_RENDERER, _VERSION, _EXTENSIONS, _GLSL_VERSION, _NUM_EXTENSIONS = 0x1F01, 0x1F02, 0x1F03, 0x8B8C, 0x821D
_DEBUG_OUTPUT, _DEBUG_OUTPUT_SYNCHRONOUS = 0x92E0, 0x8242
_ANY_MESSAGE = (0x1100,) * 3
_STATISTICS = (0x8248, 0x8251, 0x826B)  # From the shader compiler, of the type "other", and a notification.
_DebugCallback = CFUNCTYPE(None, c_uint, c_uint, c_uint, c_uint, c_int, c_char_p, c_void_p)


@cache
def function(name: str, result: Any = c_int) -> Callable[..., Any]:
    """Returns a function of EGL or OpenGL. A pointer must be passed to it as a ctypes value."""
    try:
        address_of = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    except OSError as error:
        raise NoDeviceError(f"EGL cannot be loaded: {error}. Install the packages libegl1 and libegl-mesa0.") from None
    address_of.restype = c_void_p
    return CFUNCTYPE(result)(address_of(name.encode()))


def string(name: int) -> str:
    return bytes(function("glGetString", c_char_p)(name) or b"").decode(errors="replace")


class Display:
    """The driver's screen, with a context for each profile. `messages` gathers what the compiler reports."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        self._callback = _DebugCallback(self._note)
        self._handle = c_void_p(function("eglGetPlatformDisplayEXT", c_void_p)(_PLATFORM_SURFACELESS, None, None))
        self._contexts: dict[str, Context | None] = {}
        self._current = ""
        if not function("eglInitialize")(self._handle, None, None) or not self.use("compatibility"):
            raise NoDeviceError("the driver offers no device")
        self.renderer = string(_RENDERER)
        self.version = "Mesa " + string(_VERSION).partition("Mesa ")[2]

    def use(self, profile: str) -> "Context | None":
        """Makes a profile's context the current one. Returns None where the driver has no such profile."""
        if profile != self._current:
            function("eglBindAPI")(_PROFILES[profile][0])
            if profile not in self._contexts:
                self._contexts[profile] = self._create(profile)
            elif context := self._contexts[profile]:
                self._make_current(context.handle)
            self._current = profile
        return self._contexts[profile]

    def close(self) -> None:
        self._make_current(None)
        function("eglTerminate")(self._handle)

    def _create(self, profile: str) -> "Context | None":
        for major, minor in _PROFILES[profile][1]:
            attributes = (c_int * 5)(_MAJOR_VERSION, major, _MINOR_VERSION, minor, _END)
            if handle := c_void_p(function("eglCreateContext", c_void_p)(self._handle, None, None, attributes)):
                self._make_current(handle)
                self._listen()
                return Context(handle, profile)
        return None

    def _make_current(self, context: c_void_p | None) -> None:
        if not function("eglMakeCurrent")(self._handle, None, None, context):
            raise NoDeviceError("the driver cannot use its context")

    def _listen(self) -> None:
        function("glEnable")(_DEBUG_OUTPUT)
        function("glEnable")(_DEBUG_OUTPUT_SYNCHRONOUS)
        function("glDebugMessageControl")(*_ANY_MESSAGE, 0, None, False)
        function("glDebugMessageControl")(*_STATISTICS, 0, None, True)
        function("glDebugMessageCallback")(self._callback, None)

    def _note(self, *arguments: Any) -> None:
        self.messages.append(arguments[-2].decode(errors="replace").rstrip("\n"))


class Context:
    """What the current context offers."""

    def __init__(self, handle: c_void_p, profile: str) -> None:
        self.handle = handle
        version = re.search(r"(\d)\.(\d+)", string(_GLSL_VERSION))
        self.glsl = int(f"{version[1]}{version[2]:0<2}") if version else 0
        if profile == "core":
            function("glGetIntegerv")(_NUM_EXTENSIONS, byref(count := c_int()))
            named = function("glGetStringi", c_char_p)
            self.extensions = {named(_EXTENSIONS, index).decode() for index in range(count.value)}
        else:
            self.extensions = set(string(_EXTENSIONS).split())
