"""Turns files and folders into shaders: joins each source with its `.spv`, and leaves out include files."""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ..support.text import decode
from .files import format_of, has_shader_extension, path_text, read_bytes
from .glsl import gather
from .opaque import OwnFormats
from .records import RECORDS_FILE, file_hash, read_records
from .shader import Format, Rejection, Shader
from .walk import Found, walk

_SPIRV_MAGIC = bytes.fromhex("03022307")
_SPIRV_SOURCES = ("glsl", "spvasm")


def find_shaders(paths: Iterable[Path | str], base: Path = Path(), own: OwnFormats | None = None) -> list[Shader]:
    """The shaders in these files and folders, sorted by name.

    A name is the path as reached from its argument, and relative arguments start at `base`. A path that does not exist
    is a UserError. Any other fault becomes that shader's `rejection`.
    """
    own = own or OwnFormats()
    reached = [found for found in walk(map(Path, paths), base, own.claims) if found.path.name != RECORDS_FILE]
    unread = [
        shader for found in reached if own.claims(found.path) for shader in own.shaders(found.path, *_names(found))
    ]
    files = [_read(found) for found in reached if not own.claims(found.path)]
    included = {path for file in files for path in file.includes}
    files = [file for file in files if _is_shader(file, file.found.real in included)]
    binaries = _Binaries()
    shaders = [(file.found.real, binaries.shader_for(file)) for file in files]
    read = [shader for real, shader in shaders if real not in binaries.joined]
    return sorted([*read, *unread], key=lambda shader: shader.name)


@dataclass
class _File:
    found: Found
    shader: Shader
    includes: list[Path] = field(default_factory=list)
    has_main: bool = False


def _names(found: Found) -> tuple[str, str]:
    """The shader's and its app's."""
    app = Path(os.path.abspath(found.path)).parent.name  # noqa: PTH100 (keeps the names of links)
    return path_text(found.name), path_text(app)


def _read(found: Found) -> _File:
    name, app = _names(found)
    try:
        format, data = _content(found.path)
        if format != "glsl":
            return _File(found, Shader(name, app, format, data))
        source, includes = gather(found.path, data.decode())
        return _File(found, Shader(name, app, format, source.pack()), includes, source.has_main())
    except Rejection as rejection:
        return _File(found, Shader.rejected(name, app, rejection))


def _content(path: Path) -> tuple[Format, bytes]:
    """The file's format and its data, in the one spelling that all ways of saving it share."""
    data = read_bytes(path)
    if data.startswith(_SPIRV_MAGIC):
        return "spirv", data
    if data.startswith(_SPIRV_MAGIC[::-1]) and len(data) % 4 == 0:
        words = array("I", data)
        words.byteswap()
        return "spirv", words.tobytes()
    format = format_of(path)
    if format is None:
        raise Rejection("unsupported", "not a known kind of shader file, such as .vert, .frag, .comp, .spv or .ll")
    if format not in ("spirv", "bitcode"):
        # Shaders captured from a running program often keep the end of their C string.
        data = decode(data).rstrip("\0").encode()
    if not data.strip():
        raise Rejection("failed", "the file is empty")
    return format, data


def _is_shader(file: _File, included: bool) -> bool:
    path = file.found.path
    if included:
        return file.has_main and has_shader_extension(path)
    if file.found.named_by_user or file.has_main or has_shader_extension(path) or file.shader.format == "spirv":
        return True
    # What could not be read may have been a shader, and must not vanish.
    return file.shader.rejection is not None and not os.access(path, os.R_OK)


class _Binaries:
    """Finds the `.spv` beside a source, and decides whether it still stands for that source."""

    def __init__(self) -> None:
        self.joined: set[Path] = set()
        self._pairs = cache(_pairs)
        self._records = cache(read_records)

    def shader_for(self, file: _File) -> Shader:
        source = file.found.path
        binary = self._pairs(source.parent).get(source.name) if format_of(source) in _SPIRV_SOURCES else None
        if binary is None or (real := Path(os.path.realpath(binary))) == file.found.real:
            return file.shader
        self.joined.add(real)
        # Where the binary cannot be read, the source is all there is.
        with suppress(Rejection, OSError):
            format, data = _content(binary)
            if self._is_fresh(file, binary, data):
                return Shader(file.shader.name, file.shader.app, format, data)
        return file.shader

    def _is_fresh(self, file: _File, binary: Path, data: bytes) -> bool:
        record = self._records(binary.parent).get(binary.name)
        # A record of some other binary is out of date itself: the shader has been rebuilt by hand since.
        if record and record.derived_hash == file_hash(data):
            return record.source_hash == file_hash(file.shader.data)
        built = binary.stat().st_mtime_ns
        return all(path.stat().st_mtime_ns <= built for path in [file.found.path, *file.includes])


def _pairs(folder: Path) -> dict[str, Path]:
    """The binary of each source in a folder: `a.frag.spv`, or else `a.spv` where only one source is named `a`."""
    try:
        paths = sorted(folder.iterdir())
    except OSError:
        return {}
    by_name: dict[str, list[Path]] = defaultdict(list)
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        if format_of(path) in _SPIRV_SOURCES:
            by_name[path.name.lower()].append(path)
            by_stem[path.stem.lower()].append(path)
    binaries = [path for path in paths if format_of(path) == "spirv"]
    pairs: dict[str, Path] = {}
    for binary in sorted(binaries, key=lambda path: path.stem.lower() not in by_name):
        sources = by_name.get(binary.stem.lower()) or by_stem.get(binary.stem.lower(), [])
        # `A.frag` and `a.frag` may both exist.
        sources = [path for path in sources if binary.stem in (path.name, path.stem)] or sources
        # `a.glsl` beside `a.frag` is its include file.
        sources = [path for path in sources if has_shader_extension(path)] or sources
        if len(sources) == 1:
            pairs.setdefault(sources[0].name, binary)
    return pairs
