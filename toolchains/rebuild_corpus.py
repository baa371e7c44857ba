"""Regenerates the bundled corpus's derived files: `python -m shaderdelta.toolchains.rebuild_corpus [FOLDER]`.

Each GLSL shader gets its `.spv`, passed through `spirv-opt -O` where its name holds `.opt.`. Each OpenCL `.cl` file
gets its `.ll`. Each folder's records then say which sources these were made from. Nothing is written unless all of it
builds.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ..compiler.cache import NO_CACHE
from ..corpus import bundled_corpus, find_shaders
from ..corpus.glsl import gather
from ..corpus.records import RECORDS_FILE, Record, file_hash, read_records, write_records
from ..support.errors import InputError, UserError
from ..support.text import read_text
from .convert import Converter
from .interface import Settings

_CLANG = [
    *("clang-19", "-x", "cl", "-cl-std=CL1.2", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx900", "-nogpulib"),
    *("-O2", "-Xclang", "-disable-llvm-passes", "-fno-strict-aliasing", "-fno-ident", "-S", "-emit-llvm", "-o", "-"),
]
# No InstCombine and no SimplifyCFG: they would do the very folds that the corpus is there to measure.
_OPT = ["opt-19", "-S", "-passes=always-inline,function(sroa,loop(loop-rotate),loop-unroll<O1>,dce),globaldce"]


def rebuild(folder: Path) -> int:
    """Returns the number of derived files."""
    derived = [*_spirv(folder), *_llvm_ir(folder)]
    for path in _recorded_files(folder) - {path for path, _, _ in derived}:
        path.unlink(missing_ok=True)
    for path, _, data in derived:
        path.write_bytes(data)
    write_records({path: Record(source_hash, file_hash(data)) for path, source_hash, data in derived})
    return len(derived)


def source_hash(source: Path) -> str:
    """Returns a hash of the file and its includes, which OpenCL spells as GLSL does."""
    return file_hash(gather(source, read_text(source))[0].pack())


def _recorded_files(folder: Path) -> set[Path]:
    return {file.parent / name for file in folder.rglob(RECORDS_FILE) for name in read_records(file.parent)}


def _spirv(folder: Path) -> Iterator[tuple[Path, str, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(folder, scratch, ignore=shutil.ignore_patterns("*.spv", "*.ll"), dirs_exist_ok=True)
        shaders = find_shaders(["."], base=Path(scratch))
    with closing(Converter(Settings(), NO_CACHE)) as converter:
        converted = [(shader.name, module) for shader, (module,) in converter.convert(shaders)]
    if errors := [f"{name}: {module.rejection.reason}" for name, module in converted if module.rejection]:
        raise InputError("\n".join(errors))
    for name, module in converted:
        spirv = _run(["spirv-opt", "-O", "-", "-o", "-"], folder, module.data) if ".opt." in name else module.data
        yield folder / f"{name}.spv", source_hash(folder / name), spirv


def _llvm_ir(folder: Path) -> Iterator[tuple[Path, str, bytes]]:
    for source in sorted(folder.rglob("*.cl")):
        text = _run(_OPT, folder, _run([*_CLANG, source.name], source.parent))
        yield source.with_suffix(".ll"), source_hash(source), text


def _run(command: list[str], folder: Path, data: bytes = b"") -> bytes:
    if not shutil.which(command[0]):
        raise InputError(f"{command[0]} is not installed: the corpus needs spirv-tools, clang-19 and llvm-19")
    result = subprocess.run(command, cwd=folder, input=data, capture_output=True, check=False)
    if result.returncode:
        raise InputError(f"{command[0]} failed:\n{result.stderr.decode(errors='replace')}")
    return result.stdout


if __name__ == "__main__":
    try:
        print(f"Wrote {rebuild(Path(sys.argv[1]) if len(sys.argv) > 1 else bundled_corpus())} files.")
    except UserError as error:
        sys.exit(f"error: {error}")
