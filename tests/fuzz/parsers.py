"""Lists the parsers that we wrote, each with what it may do with bad input. Any other exception is a fault."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.errors import CompileError, InvalidIRError
from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir import format_module, parse_module, validate
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.corpus import Rejection, find_shaders
from shaderdelta.corpus.fossilize.pipeline import Pipeline, own_archive
from shaderdelta.corpus.shader_test import split_stages
from shaderdelta.corpus.specialisation import specialised
from shaderdelta.reports.comparison import Comparison
from shaderdelta.reports.options import STYLES
from shaderdelta.reports.readers import read_log
from shaderdelta.reports.render import render
from shaderdelta.support.errors import UserError
from shaderdelta.support.text import decode
from shaderdelta.tracker.reviews.patch_files import parse_patches
from testkit.programs import ROOT
from tests.fuzz import seeds
from tests.fuzz.mutations import ArchiveMutator, SpirvMutator, TextMutator

_PLACE = re.compile(r"(?:word|line) \d+|function .*, block |variable |the (?:shader|module|entry point) ", re.S)


@dataclass(frozen=True)
class Parser:
    sources: tuple[str, ...]
    """Its files, as patterns from the top of the repository."""
    seeds: Callable[[], list[bytes]]
    read: Callable[[bytes], bool]
    """Says whether the input was accepted."""
    use: Callable[[bytes], None] = lambda data: None
    """Takes an accepted input through the rest of the product, which is too slow to do for every one."""
    mutator_class: type = TextMutator

    def files(self):
        return sorted(path for pattern in self.sources for path in ROOT.glob(pattern))

    def mutator(self, seeds):
        """Returns a mutator that also inserts the parser's own strings, to reach the table rows that no seed does."""
        strings = (text for path in self.files() for text in re.findall(rb'"([\w. ]+)"', path.read_bytes()))
        return self.mutator_class(seeds, {word for text in strings for word in text.split()})


def _read_shader(format, data):
    try:
        modules = [entry.translate() for entry in read_shader(format, data)]
    except CompileError as error:
        assert format == "ir" or not isinstance(error, InvalidIRError), error
        assert _PLACE.match(str(error)), f"the error names no place: {error}"
        return False
    for module in modules:
        validate(module)
    return True


def _compile(format, data):
    for entry in read_shader(format, data):
        text = format_module(entry.translate())
        assert format_module(parse_module(text)) == text, "the IR does not read back"
    for program in compile_shader(format, data, [configure()], list(TARGETS)):
        assert program.status in ("ok", "unsupported"), program.error


def _read_shader_test(data):
    text = decode(data)
    try:
        stages = split_stages(text)
    except Rejection:
        return False
    lines = text.split("\n")
    for source in (source for source in stages.values() if not isinstance(source, Rejection)):
        for number, line in enumerate(source.texts[0].split("\n")):
            assert line in ("", lines[number]) or line.startswith(("#version", "#error")), "a line has moved"
    return True


def _read_archive(data):
    with tempfile.NamedTemporaryFile(suffix=".foz") as file:
        file.write(data)
        file.flush()
        shaders = find_shaders([file.name])
        assert len({shader.name for shader in shaders}) == len(shaders) > 0, "pipelines share a name, or none is left"
        return all([_read_pipeline(shader) for shader in shaders])  # noqa: C419 (reads them all)


def _read_pipeline(shader):
    if shader.rejection:
        return False
    try:
        pipeline = Pipeline.of(shader)
        assert Pipeline.unpack(pipeline.pack()).modules == pipeline.modules
        own_archive(shader)
        for stage in pipeline.stages():
            stage.specialised()
    except Rejection:
        return False
    return True


def _specialise(data):
    try:
        for values in ({}, {0: 1, 1: 0, 2: 0.5}):
            assert len(specialised(data, values)[0]) % 4 == len(data) % 4
    except Rejection:
        return False
    return True


def _measurements(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return read_log(Path(file.name))


def _read_log(data):
    try:
        frame = _measurements(data).frame
    except UserError:
        return False
    assert not frame["shader"].has_nulls(), "a program has no name"
    return True


def _report(data):
    log = _measurements(data)
    for target in log.targets or [None]:
        side = log.on_target(target) if target else log
        for style in STYLES:
            render(Comparison(side, side), style).encode()


def _read_patch(data):
    try:
        found = parse_patches({"saved.mbox": data})
    except UserError:
        return False
    assert found.patches, "a series is empty"
    for patch in found.patches:
        (patch.subject + patch.diff).encode()
    return True


def _front_end(format, *sources, **more):
    return Parser(sources, getattr(seeds, format), partial(_read_shader, format), partial(_compile, format), **more)


PARSERS = {
    "spirv": _front_end("spirv", "compiler/frontends/spirv/*.py", mutator_class=SpirvMutator),
    "llvm": _front_end("llvm", "compiler/frontends/llvm/*.py"),
    "ir": _front_end("ir", "compiler/ir/parser.py", "compiler/ir/validate.py", "compiler/ir/typecheck.py"),
    "shader_test": Parser(("corpus/shader_test.py",), seeds.shader_test, _read_shader_test),
    "archive": Parser(("corpus/fossilize/*.py",), seeds.archive, _read_archive, mutator_class=ArchiveMutator),
    "constants": Parser(("corpus/spirv.py",), seeds.constants, _specialise, mutator_class=SpirvMutator),
    "log": Parser(("reports/readers/*.py",), seeds.log, _read_log, _report),
    "patch": Parser(("tracker/reviews/patch_files.py", "tracker/reviews/mail.py"), seeds.patch, _read_patch),
}
