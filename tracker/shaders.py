"""A project's corpus: finds it on disk, narrows it, and puts it in the database, where workers read it."""

import gc
import io
import json
import logging
import os
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from sqlalchemy.orm import Session

from ..corpus import Rejection, Shader, bundled_corpus, read_corpus
from ..corpus.specialisation import Values, with_values
from ..support.errors import InputError, suggestion
from ..toolchains import Settings, open_toolchain
from .privacy.audience import PrivateError, outsiders
from .project import Tracker
from .settings import FILE_NAME
from .storage import blobs
from .storage.database import Database
from .storage.schema import Blob

OUTSIDE = "../"  # Begins the name of a file that is not in the corpus.

_SHADERS_PER_TRANSACTION = 500
_SHADERS_PER_COLLECTION = 20 * _SHADERS_PER_TRANSACTION
_PART_BYTES_PER_TRANSACTION = 4 << 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """Which shaders a command works on. By default, all."""

    globs: Sequence[str] = ()
    affected: Collection[str] | None = None
    file: Path | None = None  # A shader outside the corpus, which stands in for all of it.

    def __str__(self) -> str:
        if self.file:
            return f"the file {self.file.name}"
        flags = [f"--only '{glob}'" for glob in self.globs]
        return " ".join(flags if self.affected is None else [*flags, "--affected"])

    def choose(self, names: Collection[str]) -> set[str]:
        chosen = set() if self.globs else set(names)
        for glob in self.globs:
            matched = {name for name in names if matches(name, glob)}
            if not matched:
                parts = {part for name in names for part in name.split("/")}
                hint = suggestion(glob.strip("*/"), parts)
                raise InputError(f"--only '{glob}' matches no shader. {hint or f'Names look like {min(names)}.'}")
            chosen |= matched
        if self.affected is not None:
            chosen.intersection_update(self.affected)
        if not chosen:
            raise InputError(f"no shader is left after {self}")
        return chosen


def matches(name: str, glob: str) -> bool:
    """Matches a shader's name. A glob names whole parts of a path, so `water` and `*.frag` match `a/water/b.frag`."""
    glob = glob.replace("\\", "/").removeprefix("./").strip("/")
    return f"/{glob}/" in f"/{name}/" or fnmatchcase(f"/{name}/", f"*/{glob}/*")


class ListedShader(NamedTuple):
    name: str
    app: str
    content_hash: str


@dataclass(frozen=True)
class CorpusVersion:
    hash: str
    size: int
    selection: str | None  # None where it is the whole corpus.
    front_ends: dict[str, str]  # The system tool that reads each of its formats on this machine, such as GLSL's.


def project_shaders(tracker: Tracker) -> list[Shader]:
    """Reads the corpus from disk, and gives each shader its specialisation constants."""
    paths, base = _corpus_paths(tracker), corpus_folder(tracker)
    with open_toolchain(tracker.settings.toolchain, Settings(options=tracker.settings.options)) as toolchain:
        shaders, notes = read_corpus([path.relative_to(base) for path in paths], base, toolchain.own_formats())
    for note in notes:
        _note_once(note)
    if not shaders:
        raise InputError(f"there are no shaders in {', '.join(map(str, paths))}. Set `corpus` in {FILE_NAME}.")
    sets: dict[int, list[Values]] = defaultdict(list)
    for glob, own in tracker.settings.spec.items():
        if not (places := [place for place, shader in enumerate(shaders) if matches(shader.name, glob)]):
            _note_once(f"'{glob}' under [spec] matches no shader. Names look like {shaders[0].name}.")
        for place in places:
            sets[place] += own
    for place, gathered in sets.items():
        shaders[place] = with_values(shaders[place], gathered)
    return shaders


@cache
def _note_once(note: str) -> None:
    _log.warning("note: %s", note)


def corpus_folder(tracker: Tracker) -> Path:
    """Returns the folder that shaders are named from: the one that holds the whole corpus."""
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in _corpus_paths(tracker)]))


def _corpus_paths(tracker: Tracker) -> list[Path]:
    if tracker.settings.corpus is None:
        return [bundled_corpus()]
    paths = [Path(os.path.normpath(tracker.path(entry))) for entry in tracker.settings.corpus]
    for entry, path in zip(tracker.settings.corpus, paths, strict=True):
        if not os.path.exists(path):  # noqa: PTH110  Path.exists raises where a parent is closed to us.
            raise InputError(f"{tracker.folder / FILE_NAME}: the corpus '{entry}' does not exist")
    return paths


def store_corpus(tracker: Tracker, selection: Selection) -> CorpusVersion:
    everything = _outside_shaders(tracker, selection.file) if selection.file else project_shaders(tracker)
    chosen = selection.choose([shader.name for shader in everything])
    shaders = _by_hash(shader for shader in everything if shader.name in chosen)
    listing = _listing_text(shaders)
    version = blobs.content_hash(listing)

    with tracker.database.read() as session:
        is_new = bool(blobs.missing(session, Blob, [version]))
    if is_new:
        for start in range(0, len(shaders), _SHADERS_PER_TRANSACTION):
            _store_shaders(tracker.database, shaders[start : start + _SHADERS_PER_TRANSACTION])
            # Each query leaves its parameters in a cycle, and Python seldom collects while a large corpus is alive.
            if start and start % _SHADERS_PER_COLLECTION == 0:
                gc.collect()
        # Last, so that a list in the database vouches for all of its shaders.
        with tracker.database.write() as session:
            blobs.put(session, Blob, {version: listing})
    is_partial = selection.file or len(shaders) < len(everything)
    return CorpusVersion(
        version, len(shaders), str(selection) if is_partial else None, _front_ends(tracker, everything)
    )


def whole_corpus(tracker: Tracker, shaders: Sequence[Shader]) -> CorpusVersion:
    """Returns the version that `store_corpus` would give the project's shaders. It stores nothing."""
    version = blobs.content_hash(_listing_text(_by_hash(shaders)))
    return CorpusVersion(version, len(shaders), None, _front_ends(tracker, shaders))


def _by_hash(shaders: Iterable[Shader]) -> list[Shader]:
    """Orders shaders so that every shard is a fair sample, and so the estimate of the time left is fair too."""
    return sorted(shaders, key=lambda each: each.content_hash)


def _front_ends(tracker: Tracker, shaders: Iterable[Shader]) -> dict[str, str]:
    with open_toolchain(tracker.settings.toolchain, Settings(options=tracker.settings.options)) as toolchain:
        return toolchain.front_ends({shader.kind for shader in shaders})


def is_outside_corpus(tracker: Tracker, file: Path) -> bool:
    """Returns whether a file exists, and is neither in a folder of the corpus nor among its files."""
    real = Path(os.path.realpath(file))
    # A source stands for the `.spv` beside it.
    corpus = [Path(os.path.realpath(path).removesuffix(".spv")) for path in _corpus_paths(tracker)]
    inside = any(Path(str(real).removesuffix(".spv")).is_relative_to(path) for path in corpus)
    return os.path.isfile(real) and not inside  # noqa: PTH113  Path.is_file raises for a name that is too long.


def outside_name(file: Path) -> str:
    return OUTSIDE + file.name


def _outside_shaders(tracker: Tracker, file: Path) -> list[Shader]:
    with open_toolchain(tracker.settings.toolchain, Settings(options=tracker.settings.options)) as toolchain:
        shaders, _ = read_corpus([file], own=toolchain.own_formats())
    if len(shaders) != 1:
        raise InputError(f"{file} holds {len(shaders)} shaders, and a file outside the corpus must hold one")
    return [shaders[0].renamed(outside_name(file), "")]


def _store_shaders(database: Database, shaders: Sequence[Shader]) -> None:
    """Stores shaders, after those of their parts that no other shader has brought."""
    owners = {name: shader for shader in shaders for name in shader.part_names}
    with database.read() as session:
        absent = blobs.missing(session, Blob, owners)
    contents: dict[str, bytes] = {}
    size = 0
    for name, owner in ((name, owner) for name, owner in owners.items() if name in absent):
        try:
            (contents[name],) = owner.read_parts([name])
        except Rejection as rejection:
            raise InputError(f"{owner.name}: {rejection.reason}") from rejection
        if (size := size + len(contents[name])) > _PART_BYTES_PER_TRANSACTION:
            with database.write() as session:
                blobs.put(session, Blob, contents)
            contents, size = {}, 0
    distinct = {shader.content_hash: shader for shader in shaders}
    with database.write() as session:
        blobs.put(session, Blob, contents | {name: shader.to_bytes() for name, shader in distinct.items()})


def store_part(session: Session, database: Database, corpus: str, names: Collection[str]) -> tuple[str, int]:
    """Stores a list of these shaders of a corpus version, and returns its blob and its length."""
    shaders = [shader for shader in load_listing(database, corpus) if shader.name in names]
    listing = _listing_text(shaders)
    blobs.put(session, Blob, {blobs.content_hash(listing): listing})
    return blobs.content_hash(listing), len(shaders)


def _listing_text(shaders: Sequence[Shader | ListedShader]) -> bytes:
    text = io.BytesIO()
    text.writelines(json.dumps([shader.name, shader.app, shader.content_hash]).encode() + b"\n" for shader in shaders)
    return text.getvalue()


class Listing:
    """A corpus version's shaders. It stays text, a line for each, so that a worker can hold a million."""

    def __init__(self, database: Database, corpus: str) -> None:
        with database.read() as session:
            self._text = blobs.get(session, Blob, [corpus])[corpus]
        self._starts = array("Q", accumulate(map(len, io.BytesIO(self._text)), initial=0))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, part: slice) -> list[ListedShader]:
        start, stop, _ = part.indices(len(self))
        lines = self._text[self._starts[start] : self._starts[stop]].splitlines()
        return [ListedShader(*shader) for shader in json.loads(b"[%b]" % b",".join(lines))]


def load_listing(database: Database, corpus: str) -> list[ListedShader]:
    return Listing(database, corpus)[:]


def load_shaders(database: Database, listed: Sequence[ListedShader]) -> list[Shader]:
    """Returns these shaders. A pipeline's parts stay in the database until it is compiled."""
    if (audience := outsiders()) and not all(audience.public.have(each.name, each.content_hash) for each in listed):
        raise PrivateError

    def read(names: Sequence[str]) -> list[bytes]:
        with database.read() as session:
            contents = blobs.get(session, Blob, set(names))
        return [contents[name] for name in names]

    hashes = list({shader.content_hash for shader in listed})
    distinct = {name: Shader.from_bytes("", "", data, read) for name, data in zip(hashes, read(hashes), strict=True)}
    return [distinct[content_hash].renamed(name, app) for name, app, content_hash in listed]
