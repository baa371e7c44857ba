"""Files that only the project's own compiler can read: of a format that we do not know, or holding many programs.

One that holds many is an app. Its shaders are its shards, named by their indices: `game.foz/0-999`.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .files import read_bytes
from .fossilize.archive import MAGIC, PIPELINE_TAGS, Index
from .fossilize.shaders import is_archive
from .shader import Rejection, Shader

MAX_OPAQUE_SIZE = 512 << 20


def count_pipelines(path: Path, data: bytes) -> int:
    """Returns the number of indices in a Fossilize archive. It numbers each kind of pipeline from 0."""
    if not data.startswith(MAGIC):
        raise Rejection("failed", "not a Fossilize archive, so it needs a `count` command")
    return max(map(len, pipeline_hashes(data)))


def pipeline_hashes(data: bytes) -> list[list[str]]:
    """Returns the hashes of each kind of pipeline in a Fossilize archive, in the order of their indices."""
    try:
        index = Index(io.BytesIO(data))
    except Rejection:
        return [[]]
    return [[f"{key.hash:016x}" for key in index.keys(tag)] for tag in PIPELINE_TAGS]


@dataclass(frozen=True)
class OwnFormats:
    """The extensions, in lower case and with their dot, that a toolchain takes as they are."""

    single: tuple[str, ...] = ()
    opaque: tuple[str, ...] = ()
    shard_size: int = 1000
    count: Callable[[Path, bytes], int] = count_pipelines
    reads_spirv: bool = True  # If not, a source is never replaced by the `.spv` beside it.

    def claims(self, path: Path) -> bool:
        return path.name.lower().endswith(self.single + self.opaque)

    def takes_whole(self, path: Path) -> bool:
        """Returns False for a Fossilize archive that is too large to hand over. Its pipelines go one at a time."""
        with suppress(OSError):
            if is_archive(path) and path.stat().st_size > MAX_OPAQUE_SIZE:
                return False
        return self.claims(path)

    def shaders(self, path: Path, name: str, app: str) -> Iterator[Shader]:
        try:
            if not path.name.lower().endswith(self.opaque):
                yield Shader(name, app, "raw", read_bytes(path))
                return
            whole = Shader(name, name.rpartition("/")[2], "opaque", read_bytes(path, MAX_OPAQUE_SIZE))
            if not (count := self.count(path, whole.data)):
                raise Rejection("failed", "the file holds no programs")
        except Rejection as rejection:
            yield Shader.rejected(name, app, rejection)
            return
        for start in range(0, count, self.shard_size):
            yield whole.renamed(f"{name}/{start}-{min(start + self.shard_size, count) - 1}", whole.app)


def split_shard_name(name: str) -> tuple[str, range]:
    """Returns the name of the file that a shard is part of, and the shard's indices."""
    file, _, indices = name.rpartition("/")
    first, last = map(int, indices.split("-"))
    return file, range(first, last + 1)
