"""Compiles GLSL of any dialect, and tells a mistake in a source from what the system's GLSL compiler lacks."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...corpus.files import foreign_source
from ...corpus.glsl import GlslSource, without_comments
from ..faults import Stopped
from . import opengl
from .glsl_tools import Diagnostic, GlslTool, Outcome

_HLSL = re.compile(r":\s*(?:SV_\w+|register\s*\()|\[(?:numthreads|shader)\s*\(|\[\[vk::|\bcbuffer\s+\w", re.I)
_RECENT_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+4[56]0\b", re.M)
# OpenGL's own extensions are left out: most are core now, under names that glslang does not know.
_EXTENSION = re.compile(r"^[ \t]*#[ \t]*extension[ \t]+(GL_(?!ARB_)\w+)[ \t]*:[ \t]*(?:require|enable)", re.M)
_UNKNOWN_EXTENSION = re.compile(r"extension not supported: (\w+)")


def compile_any_dialect(tool: GlslTool, sources: Sequence[GlslSource]) -> dict[GlslSource, Outcome]:
    """Takes each source as Vulkan GLSL and, where that fails, as OpenGL's."""
    vulkan = [source for source in sources if opengl.may_be_vulkan(source)]
    outcomes = dict(zip(vulkan, tool.compile(vulkan, diagnose=False), strict=True))
    rest = [source for source in sources if not isinstance(outcomes.get(source), bytes | Stopped)]
    outcomes |= zip(rest, tool.preprocess([opengl.for_preprocessor(source) for source in rest]), strict=True)
    texts = {source: text.decode(errors="replace") for source in rest if isinstance(text := outcomes[source], bytes)}
    # A compiler starts anew for each source that fails, so HLSL is sorted out before that.
    for source in [source for source, text in texts.items() if _HLSL.search(text) and not _has_version(source)]:
        outcomes[source] = Diagnostic(foreign_source("HLSL").reason, status="unsupported")
        del texts[source]
    rewritten = [replace(source, texts=(opengl.to_vulkan(text, source.stage),)) for source, text in texts.items()]
    outcomes |= zip(texts, tool.compile(rewritten), strict=True)
    failed = {source: text for source, text in texts.items() if isinstance(outcomes[source], Diagnostic)}
    return outcomes | _unknown_extensions(tool, failed)


def _has_version(source: GlslSource) -> bool:
    return any(re.search(r"#[ \t]*version\b", without_comments(text)) for text in source.texts)


def _unknown_extensions(tool: GlslTool, texts: dict[GlslSource, str]) -> dict[GlslSource, Diagnostic]:
    """Returns the refusal of each source whose preprocessed text uses an extension that is newer than the tool."""
    probes = {
        source: _probe(source.stage, names)
        for source, text in texts.items()
        if _RECENT_VERSION.search(source.texts[0]) and (names := _EXTENSION.findall(text))
    }
    distinct = list(dict.fromkeys(probes.values()))
    answers = dict(zip(distinct, tool.compile(distinct), strict=True))
    return {
        source: Diagnostic(
            f"the installed GLSL compiler does not know {name[1]}: use a newer one", status="unsupported"
        )
        for source, probe in probes.items()
        if isinstance(answer := answers[probe], Diagnostic) and (name := _UNKNOWN_EXTENSION.search(answer.message))
    }


def _probe(stage: str, extensions: list[str]) -> GlslSource:
    lines = ["#version 460", *(f"#extension {name} : require" for name in extensions), "void main() {}"]
    return GlslSource(stage, ("",), ("\n".join(lines),))
