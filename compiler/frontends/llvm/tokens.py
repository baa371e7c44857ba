"""Splits text into tokens, and steps through them."""

import re
from typing import NamedTuple, NoReturn

from ...errors import CompileError
from .errors import at_line, unsupported

END = ""

# A token keeps its sigil, its quotes and a label's colon. What matches outside the group comes out empty: comments, and
# the Markdown fences and pass banners that get pasted along with the code.
_TOKEN = re.compile(
    r""";.*|^```.*|^\*\*\* IR Dump.*"""
    r"""|([%@!$c]?"[^"]*":?|[-+]s?nan\(\w*\)|[%@!$#^]?[-+.$\\_0-9A-Za-z]+:?|\S)"""
)
_INTEGER = re.compile(r"[-+]?[0-9]{1,400}")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_CLOSER_OF = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(_CLOSER_OF.values())
OPENERS = frozenset(_CLOSER_OF)


class Span(NamedTuple):
    """Some tokens, and the line of each."""

    words: list[str]
    lines: list[int]


def tokenize(text: str, first_line: int) -> Span:
    words: list[str] = []
    lines: list[int] = []
    for number, line in enumerate(text.split("\n"), first_line):
        found = [word for word in _TOKEN.findall(line) if word]
        words += found
        lines += [number] * len(found)
    return Span(words, lines)


def unquote(token: str) -> bytes:
    quoted = token[token.index('"') + 1 : token.rindex('"')].encode(errors="replace")
    return _ESCAPE.sub(lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), quoted)


def name_of(token: str) -> str:
    """Returns the name in `%x`, `@"x"` or `x:`."""
    if token.endswith(('"', '":')):
        return unquote(token).decode(errors="replace")
    return token[:-1] if token.endswith(":") else token[1:]


def shown(token: str) -> str:
    """Quotes a token for a message, with control characters escaped."""
    return f"`{token[:60]}`" if token.isprintable() else ascii(token[:60])


def is_word(token: str) -> bool:
    return token[:1].isalpha() and not token.endswith((":", '"'))


def is_integer(token: str) -> bool:
    return _INTEGER.fullmatch(token) is not None


class Tokens:
    def __init__(self, words: list[str], lines: list[int]) -> None:
        self._words = [*words, END, END]
        self._lines = [*lines, lines[-1]]
        self._position = 0
        self.next = self._words[0]

    @property
    def line(self) -> int:
        return self._lines[self._position]

    @property
    def after_next(self) -> str:
        return self._words[self._position + 1]

    @property
    def starts_line(self) -> bool:
        return self._lines[self._position] != self._lines[self._position - 1]

    def take(self) -> str:
        word = self.next
        if word == END:
            self.expected("more")
        self._position += 1
        self.next = self._words[self._position]
        return word

    def accept(self, word: str) -> bool:
        if self.next != word:
            return False
        self.take()
        return True

    def expect(self, word: str) -> None:
        if self.next != word:
            self.expected(f"`{word}`")
        self.take()

    def integer(self) -> int:
        if not is_integer(self.next):
            self.expected("an integer")
        return int(self.take())

    def name(self, sigil: str) -> str:
        if len(self.next) < 2 or self.next[0] != sigil:
            self.expected(f"a name that starts with {sigil}")
        return name_of(self.take())

    def bracketed(self) -> list[str]:
        """Takes an opening bracket and everything up to its partner, and returns the tokens between."""
        start = self._position
        closers = [_CLOSER_OF[self.take()]]
        while closers:
            if self.next in OPENERS:
                closers.append(_CLOSER_OF[self.take()])
            elif self.next in CLOSERS or self.next == END:
                self.expect(closers.pop())
            else:
                self.take()
        return self._words[start + 1 : self._position - 1]

    def expected(self, what: str) -> NoReturn:
        found = shown(self.next) if self.next else "nothing more"
        raise at_line(self.line, CompileError(f"expected {what}, found {found}"))

    def fail(self, problem: str) -> NoReturn:
        """Raises a CompileError at the line of the last token taken."""
        raise at_line(self._lines[max(self._position - 1, 0)], CompileError(problem))

    def refuse(self, construct: str) -> NoReturn:
        raise at_line(self._lines[max(self._position - 1, 0)], unsupported(construct))
