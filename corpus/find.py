"""Turns files and folders into shaders: joins each source with its `.spv`, and leaves out include files."""

import os
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..support.text import decode
from .files import (
    SPIRV_COMMANDS,
    foreign_language,
    foreign_source,
    format_of,
    has_shader_extension,
    path_text,
    read_bytes,
)
from .fossilize.shaders import is_archive, read_archive
from .glsl import gather
from .opaque import OwnFormats
from .records import RECORDS_FILE, Record, file_hash, read_records, write_records
from .shader import Format, Rejection, Shader
from .specialisation import marked_if_widened
from .walk import Found, walk

_SPIRV_MAGIC = bytes.fromhex("03022307")
_SPIRV_SOURCES = ("glsl", "spvasm")


class Corpus(NamedTuple):
    shaders: list[Shader]  # Sorted by name.
    notes: list[str]  # What was left out, and why.


def read_corpus(paths: Iterable[Path | str], base: Path = Path(), own: OwnFormats | None = None) -> Corpus:
    """Reads the shaders in these files and folders.

    A name is the path as reached from its argument, and relative arguments start at `base`. A path that does not exist
    is a UserError. Any other fault becomes that shader's `rejection`.
    """
    own = own or OwnFormats()
    shaders: list[Shader] = []
    notes, plain, foreign = [], [], []
    for found in walk(map(Path, paths), base, lambda path: own.claims(path) or _is_of_note(path)):
        if own.takes_whole(path := found.path):
            shaders += own.shaders(path, *_names(found))
        elif is_archive(path):
            pipelines, remarks = read_archive(path, *_names(found))
            shaders += pipelines
            notes += remarks
        elif foreign_language(path) and not found.named_by_user:
            foreign.append(path)
        else:
            plain.append(found)
    binaries = _Binaries()
    read = [(file.found.real, binaries.shader_for(file, own.reads_spirv)) for file in _shader_files(plain)]
    shaders += [marked_if_widened(shader) for real, shader in read if real not in binaries.joined]
    shaders.sort(key=lambda shader: shader.name)
    return Corpus(shaders, [*notes, *_left_out(foreign, plain)])


def find_shaders(paths: Iterable[Path | str], base: Path = Path(), own: OwnFormats | None = None) -> list[Shader]:
    return read_corpus(paths, base, own).shaders


def record_binaries(paths: Iterable[Path | str]) -> int:
    """Records that each `.spv` was made from the source beside it, as that is now. Returns their number."""
    binaries, records = _Binaries(), {}
    for file in _shader_files(walk(map(Path, paths), Path(), OwnFormats().claims)):
        if (binary := binaries.beside(file)) and binary.data:
            records[binary.path] = Record(file_hash(file.shader.data), file_hash(binary.data))
    write_records(records)
    return len(records)


@dataclass(slots=True)
class _File:
    found: Found
    shader: Shader
    includes: Sequence[Path] = ()
    has_main: bool = False


class _Binary(NamedTuple):
    path: Path
    data: bytes  # Empty if it cannot be read.


def _is_of_note(path: Path) -> bool:
    return is_archive(path) or foreign_language(path) is not None


def _left_out(sources: list[Path], others: Iterable[Found]) -> Iterator[str]:
    """Counts the sources in each language that we do not read, but for those with their `.spv` beside them."""

    def stem(path: Path) -> tuple[Path, str]:
        return path.parent, path.name.partition(".")[0]

    compiled = {stem(found.path) for found in others if format_of(found.path) == "spirv"} if sources else set()
    counts = Counter(foreign_language(path) for path in sources if stem(path) not in compiled)
    for language, command in SPIRV_COMMANDS.items():
        if count := counts[language]:
            files = f"1 {language} file was" if count == 1 else f"{count:,} {language} files were"
            yield f"{files} left out. To measure {language}, make SPIR-V of it with {command}."


def _shader_files(reached: Iterable[Found]) -> list[_File]:
    """Reads the files, and returns those that are shaders and not just included by one."""
    files = [_read(found) for found in reached if found.path.name != RECORDS_FILE]
    included = {str(path) for file in files for path in file.includes}
    return [file for file in files if _is_shader(file, file.found.real in included)]


def _names(found: Found) -> tuple[str, str]:
    """Returns the names of the shader and of its app."""
    app = Path(os.path.abspath(found.location)).parent.name  # noqa: PTH100 (keeps the names of links)
    return path_text(found.name), sys.intern(path_text(app))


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
    """Returns the file's format and its data, with one byte order, encoding and kind of line end."""
    data = read_bytes(path)
    if data.startswith(_SPIRV_MAGIC):
        return "spirv", data
    if data.startswith(_SPIRV_MAGIC[::-1]) and len(data) % 4 == 0:
        words = array("I", data)
        words.byteswap()
        return "spirv", words.tobytes()
    format = format_of(path)
    if language := foreign_language(path):
        raise foreign_source(language)
    if format is None:
        raise Rejection("unsupported", "not a known kind of shader file, such as .vert, .frag, .comp, .spv or .ll")
    if format not in ("spirv", "bitcode"):
        # Shaders captured from a running program often keep the end of their C string.
        data = decode(data).rstrip("\0").encode()
    if not data.strip():
        raise Rejection("failed", "the file is empty")
    return "spvasm" if format == "glsl" and data.startswith(b"; SPIR-V\n") else format, data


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
        self.joined: set[str] = set()
        self._pairs = cache(_pairs)
        self._records = cache(read_records)

    def beside(self, file: _File) -> _Binary | None:
        source = file.found.path
        path = self._pairs(source.parent).get(source.name) if format_of(source) in _SPIRV_SOURCES else None
        if path is None or (real := os.path.realpath(path)) == file.found.real:
            return None
        self.joined.add(real)
        with suppress(Rejection):
            return _Binary(path, _content(path)[1])
        return _Binary(path, b"")

    def shader_for(self, file: _File, reads_spirv: bool) -> Shader:
        source, binary = file.shader, self.beside(file)
        if binary is None or not binary.data or not reads_spirv:
            return source
        record = self._records(binary.path.parent).get(binary.path.name)
        # A record of some other binary says nothing about this one.
        if record is None or record.derived_hash != file_hash(binary.data):
            return source if source.rejection else replace(source, fallback=binary.data)
        is_fresh = record.source_hash == file_hash(source.data)
        return replace(source, format="spirv", data=binary.data) if is_fresh else source


def _pairs(folder: Path) -> dict[str, Path]:
    """Returns the binary of each source: `a.frag.spv`, or else `a.spv` where only one source is named `a`."""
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
