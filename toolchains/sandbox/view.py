"""Decides which of the host's files a sandbox shows."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...compiler.cache import default_cache_dir
from ...corpus import Shader

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu")
# The rest of /etc may hold passwords and keys.
_IN_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "localtime"),
    *("os-release", "debian_version", "python3", "clang", "drirc", "glvnd", "vulkan"),
)
_OWN_PACKAGES = ("compiler", "corpus", "reports", "support", "toolchains")
# A path below the project, the home folder or a top-level folder. It may follow `=`, `:` or a flag such as `-I`.
_NAMED_PATH = re.compile(r"(?:^|(?<=[\s=:,(])|(?<=-[A-Z]))(\{project\}|~|\$HOME|\$\{HOME\}|/[\w.+-]+)(/[^:,;(){}$*]+)")
_NEVER_NAMED = ("/dev", "/proc", "/sys", "/run", "/var/run")


@dataclass(frozen=True)
class View:
    """What a project adds to the system's programs. Of two paths that hold a file, the longer one decides."""

    shown: Sequence[str] = ()
    hidden: Sequence[str] = ()
    moved: Mapping[str, str] = field(default_factory=dict)  # The host's path for each of these paths inside.
    is_writable: bool = False  # Whether those in `moved` are.
    public: Sequence[str] = ()  # The project's `public`, from which `is_public` follows.
    is_public: Callable[[Shader], bool] = lambda _: False  # Those shaders get a sandbox that sees no others.

    def mounts(self) -> list[str]:
        """Returns bubblewrap's options."""
        hidden = [*map(Path, self.hidden), Path.home(), default_cache_dir(), Path(sys.prefix, "pip.conf")]
        named = {Path(os.path.normpath(path)) for path in (*_programs(), *self.shown) if os.path.exists(path)}  # noqa: PTH110  Path's raises where access is denied.
        masks = {Path(os.path.realpath(path)) for path in hidden if os.path.exists(path)}  # noqa: PTH110
        steps = [(path, True) for path in named | {path.resolve() for path in named}]
        steps += [
            (path / mask.relative_to(real), False)
            for path, _ in steps
            for real in [path.resolve()]
            for mask in masks
            if mask.is_relative_to(real)
        ]
        options: list[str] = []
        visible: dict[Path, bool] = {}
        for path, is_shown in sorted(set(steps), key=lambda step: (len(step[0].parts), not step[1], step[0])):
            if is_shown != next((visible[each] for each in (path, *path.parents) if each in visible), False):
                visible[path] = is_shown
                options += _mount(path, is_shown)
        for inside, outside in self.moved.items():
            options += ["--bind" if self.is_writable else "--ro-bind", outside, inside]
        return options


def named_paths(texts: Iterable[str], project: Path) -> list[str]:
    """Returns the files and folders that commands or options name, but for those that they redirect output to."""
    starts = {"{project}": str(project), **dict.fromkeys(["~", "$HOME", "${HOME}"], str(Path.home()))}
    found = (match for text in texts for word in _words(text) for match in _NAMED_PATH.finditer(word))
    paths = {Path(os.path.normpath(starts.get(match[1], match[1]) + match[2])) for match in found}
    wanted = (path for path in paths if len(path.parts) > 2 and not any(map(path.is_relative_to, _NEVER_NAMED)))
    return sorted(map(str, wanted))


def _words(text: str) -> Iterator[str]:
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    previous = ""
    try:
        for word in lexer:
            if not previous.endswith(">"):
                yield word
            previous = word
    except ValueError:  # A quote is left open, so this is no command.
        yield text


def _mount(path: Path, is_shown: bool) -> list[str]:
    if is_shown and len(path.parts) == 2 and path.is_symlink():  # Files must have the same real paths as outside.
        return ["--symlink", str(path.readlink()), str(path)]
    if is_shown:
        return ["--ro-bind", str(path), str(path)]
    return ["--size", "1048576", "--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]


def _programs() -> Iterator[str | Path]:
    """Yields the system's programs and libraries, and those of this Python."""
    yield from _SYSTEM
    yield from (Path("/etc", name) for name in _IN_ETC)
    yield Path.home() / ".drirc"  # It changes what Mesa compiles for the base too.
    yield from (sys.prefix, sys.base_prefix, *(path for path in sys.path if path.endswith("-packages")))
    yield from (Path(__file__).parents[2] / name for name in _OWN_PACKAGES)
    for variable in ("PATH", "LD_LIBRARY_PATH"):
        for folder in map(Path, os.environ.get(variable, "").split(os.pathsep)):
            if folder.is_relative_to("/opt") and len(folder.parts) > 3:
                yield folder.parent  # The rest of that package.
            elif folder.is_absolute() and not folder.is_relative_to(Path.home()):
                yield folder
