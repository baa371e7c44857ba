"""Finds the manual's pages, and the shell commands in them."""

import re
import textwrap

from testkit.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"(?m)^```(\w*)\n((?s:.*?))^```$|(?<=\n\n)((?:    .*\n)+)")
_PROGRAMS = (
    r"shaderdelta|celery|git|sed|curl|make|python|pytest|pip|docker|export|mkdir|cat|cd|clang-\d+|\.venv/\S+|\.ci/run"
)
_STARTS_A_COMMAND = re.compile(rf"({_PROGRAMS})\s|[A-Z_]+=")


def name_of(page):
    return str(page.relative_to(ROOT))


def text_of(page):
    return page.read_text(encoding="utf-8")


def command_blocks(page):
    """The blocks that are marked `sh`, or are indented and start with a known program."""
    for language, fenced, indented in _BLOCK.findall(text_of(page)):
        block = textwrap.dedent(fenced or indented)
        if language == "sh" or (indented and _STARTS_A_COMMAND.match(block)):
            yield block.replace("\\\n", "")
