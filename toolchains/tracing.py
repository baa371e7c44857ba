"""Observes, with strace, which files a command and all its children execute, read and test for."""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import source_from_cache
from pathlib import Path

from .faults import SCRATCH_PREFIX

# LeakSanitizer, debuggers and setuid programs do not work in a process that is traced, and say so.
REFUSES_TRACING = re.compile(r"ptrace|^\S*strace: |effective uid|no new privileges", re.I | re.M)

_CALLS = "execve,execveat,?open,openat,?openat2,?creat,?rename,?renameat,renameat2,chdir,connect,sendto"
_TESTS = "?stat,?lstat,?newfstatat,statx,?access,faccessat,?faccessat2"
_CALL = re.compile(r"^\d+ +(?P<name>\w+)\((?P<arguments>.*)\) += (?P<result>-?\d+)", re.M)
# A path, perhaps after the folder that it starts at. Every byte is written as \xNN.
_PATH = re.compile(r'(?:<(?P<folder>[\\x0-9a-f]*)>, )?"(?P<path>[\\x0-9a-f]*)"')
_INTERPRETER = re.compile(rb"#![ \t]*(/\S+)")
# These describe the host or the user. The C library asks the sockets for names, and logs to them.
_HOST_FILE = re.compile(
    r"/(?:proc|sys)/.*|/dev/(?:null|zero|u?random|tty|log|std\w+|fd/\d+)|(?:/var)?/run/(?:nscd|systemd)/.*"
    r"|/var/lib/sss/.*|/usr/(?:lib|share)/(?:.*/)?(?:locale|gconv|zoneinfo|terminfo)/.*"
    r"|/etc/(?:ld\.so\.cache|locale\.alias|localtime|timezone|passwd|group|nsswitch\.conf|hosts?|hostname|machine-id)"
)
# Tools also install whole programs in cache folders.
_CODE = re.compile(r".*\.(?:so[.\d]*|py|js|jar|sh|pl|pm|rb|lua|dll|wasm|bc|a)")


@dataclass
class Trace:
    """What a command touched outside our scratch folders."""

    programs: set[Path] = field(default_factory=set)
    read: set[Path] = field(default_factory=set)
    tested: set[Path] = field(default_factory=set)  # Files that it only asked about.
    sought: set[Path] = field(default_factory=set)  # Folders that it asked about, and paths that are missing.
    listed: set[Path] = field(default_factory=set)  # Folders that it opened.
    written: set[Path] = field(default_factory=set)
    appended: set[Path] = field(default_factory=set)
    has_peer: bool = False  # It talked to a daemon, a device or the network.

    def add(self, other: "Trace") -> None:
        self.programs |= other.programs
        self.read |= other.read
        self.tested |= other.tested
        self.sought |= other.sought
        self.listed |= other.listed
        self.written |= other.written
        self.appended |= other.appended
        self.has_peer |= other.has_peer

    def inputs(self) -> set[Path]:
        """Returns the files that decide its results: no outputs, no caches and no settings of the host."""
        used = (self.read | self.tested) - self.written - self.appended
        return self.programs | {path for path in used if not _is_cache(path)}


def system_program(name: str) -> str | None:
    """Returns the path of one of our own tools, which a project's narrow PATH must not hide."""
    return shutil.which(name) or shutil.which(name, path=os.defpath)


def strace_command(log: Path, *, fast: bool = False, tests: bool = True) -> list[str]:
    """Returns the words that trace the command after them, or none if strace is not installed.

    The command stays our direct child. `fast` stops it only at the traced calls, but breaks a daemon that it starts.
    Without `tests`, it leaves out the calls that only ask about a file.
    """
    strace = system_program("strace")
    calls = f"{_CALLS},{_TESTS}" if tests else _CALLS
    options = ["-DfqqyA", "-xx", "--status=successful,failed", "--signal=none", f"--trace={calls}"]
    return [strace, *options, *["--seccomp-bpf"] * fast, "-o", str(log)] if strace else []


def read_trace(log: Path, started_ns: int) -> Trace | None:
    """Returns None if nothing was traced, as where ptrace is forbidden."""
    calls = list(_CALL.finditer(log.read_text("ascii", "replace"))) if log.exists() else []
    if not any(call["name"] == "execve" and call["result"] == "0" for call in calls):
        return None
    # The log does not say where a process stood for `execve`, so a relative path may start at any folder seen.
    places = [found for call in calls for found in _PATH.finditer(call[0]) if found["folder"] and found["path"]]
    folders = set(map(_path, {found["folder"] for found in places}))
    trace = Trace()
    for call in calls:
        name, arguments = call["name"], call["arguments"]
        found = list(_PATH.finditer(arguments))
        if name in ("connect", "sendto"):
            is_local = "AF_UNIX" in arguments and found and not _is_ignored(_path(found[-1]["path"]))
            trace.has_peer |= bool(is_local or re.search(r"AF_INET|AF_VSOCK", arguments))
        elif found and found[0]["path"]:  # With an empty one, it asks about a file that is open already.
            named = found[-1 if name.startswith("rename") else 0]
            starts = [_path(named["folder"])] if named["folder"] else folders or [Path("/")]
            paths = {start / _path(named["path"]) for start in starts}
            if call["result"] == "-1":
                trace.sought |= paths
                continue
            if name == "chdir":
                folders |= paths
            for path in paths:
                _record(trace, name, arguments, path, started_ns)
    return trace


def _record(trace: Trace, call: str, arguments: str, path: Path, started_ns: int) -> None:
    if _is_ignored(path):
        return
    try:
        status = path.stat()
    except OSError:
        return  # It was a temporary file.
    if stat.S_ISDIR(status.st_mode):
        (trace.listed if "open" in call else trace.sought).add(path)
    elif "stat" in call or "access" in call:
        trace.tested.update([_source_of(path)] if stat.S_ISREG(status.st_mode) else ())
    elif not stat.S_ISREG(status.st_mode):
        trace.has_peer = True
    elif call.startswith("execve"):
        trace.programs.update(_with_interpreters(path))
    elif "O_RDONLY" in arguments or ("O_RDWR" in arguments and status.st_ctime_ns < started_ns):
        trace.read.add(_source_of(path))
    else:
        (trace.appended if "O_APPEND" in arguments else trace.written).add(path)


def _with_interpreters(program: Path) -> Iterator[Path]:
    """Yields the program and the interpreter that the kernel loads for it, which no system call names."""
    yield program
    with suppress(OSError), program.open("rb") as file:
        if line := _INTERPRETER.match(file.read(256)):
            yield from _with_interpreters(Path(os.fsdecode(line[1])))


def _source_of(path: Path) -> Path:
    """Returns the source of Python's bytecode, since only some hosts have the bytecode."""
    with suppress(ValueError):
        return Path(source_from_cache(path))
    return path


def _is_ignored(path: Path) -> bool:
    text = os.path.normpath(path)
    return f"/{SCRATCH_PREFIX}" in text or bool(_HOST_FILE.fullmatch(text))


def _is_cache(path: Path) -> bool:
    in_cache = ".cache" in path.parts or path.is_relative_to("/var/cache")
    return in_cache and not _CODE.fullmatch(path.name) and not os.access(path, os.X_OK)


def _path(escaped: str) -> Path:
    return Path(os.fsdecode(bytes.fromhex(escaped.replace("\\x", ""))))
