"""Knobs that name a constant in a source file. Setting one edits the file, and leaving it alone edits nothing."""

import os
import re
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from ...compiler.knob_spec import Knob, KnobValue
from ...support.errors import InputError
from ...support.text import printable
from ..knob_values import as_text, as_typed
from ..options import Line, Options

# A value becomes source code, and it may come from a request to the server.
_LITERAL = r"-?(?:0[xX][0-9a-fA-F]+|[0-9]+(?:\.[0-9]*)?)|true|false"
# The literal must be the whole value, which the 4 of `4 * 1024` is not.
_DEFINITION = r"(?:#[ \t]*define[ \t]+{0}[ \t]+|\b{0}\s*=\s*)\(?({1})[uUlLfF]*\)?[ \t\r]*(?:[;,}}]|/[/*]|$)"
_MAX_LISTED_LINES = 5
_MAX_SHOWN_LENGTH = 120


class Edit(NamedTuple):
    content: bytes
    description: str
    """The place, and the line before and after."""


class SourceConstant(Options):
    file: Line = Field(description="The source file, from the top of `repo`.")
    constant: str | None = Field(None, pattern=r"^\w+$", description="Its name, as in `#define NAME 8` or `NAME = 8;`.")
    pattern: str | None = Field(
        None, description="For a value with no name: a regular expression whose one group is the value."
    )
    help: str = Field("", description="What `shaderdelta knobs` says of it.")

    @model_validator(mode="after")
    def _check_pattern(self) -> Self:
        if (self.constant is None) == (self.pattern is None):
            raise ValueError("must have either `constant` or `pattern`")
        try:
            groups = self._regex().groups
        except re.error as error:
            raise ValueError(f"must have a regular expression as its `pattern` ({error})") from error
        if groups != 1:
            raise ValueError("must have exactly one group in its `pattern`, round the value")
        return self

    def named(self, name: str) -> Knob:
        return Knob(name, "number", None, self.help or f"{self.constant or self.pattern} in {self.file}")

    def edit(self, content: bytes | None, value: KnobValue) -> Edit:
        """Returns the file with this value. Raises InputError unless the constant is in it exactly once."""
        if content is None:
            raise InputError(f"there is no file {self.file}")
        found = [match for match in self._regex().finditer(content) if match[1] is not None]
        lines = [content.count(b"\n", 0, match.start(1)) + 1 for match in found]
        if len(found) != 1:
            what = f"a literal value for {self.constant}" if self.constant else f"the pattern '{self.pattern}'"
            places = f" (lines {', '.join(map(str, lines[:_MAX_LISTED_LINES]))})" if lines else ""
            raise InputError(f"{self.file} must have {what} exactly once, and has it {len(found)} times{places}")
        start, stop = found[0].span(1)
        edited = content[:start] + as_text("", value).encode() + content[stop:]
        old, new = (_shown(text.split(b"\n")[lines[0] - 1]) for text in (content, edited))
        return Edit(edited, f"{self.file}:{lines[0]} edited from `{old}` to `{new}`")

    def value_in(self, content: bytes) -> str | None:
        """Returns the value as the file spells it."""
        return next((_shown(match[1]) for match in self._regex().finditer(content) if match[1] is not None), None)

    def _regex(self) -> re.Pattern[bytes]:
        return re.compile(os.fsencode(self.pattern or _DEFINITION.format(self.constant, _LITERAL)), re.MULTILINE)


def parse_constant(name: str, given: object) -> KnobValue:
    text = as_text(name, given)
    if not re.fullmatch(_LITERAL, text):
        raise InputError(f"{name} must be a number, true or false, not '{text}'")
    return as_typed(text)


def _shown(line: bytes) -> str:
    return printable(" ".join(line.decode(errors="replace").split()))[:_MAX_SHOWN_LENGTH]
