"""Fills the `{name}` placeholders of a shell command, wherever in its quotes they stand.

    cc -DLIMIT={limit} "-DNAME={name}" {source}/a.c

    value_1='$(not run)'; cc -DLIMIT=4 "-DNAME=${value_1}" "${SOURCE}"/a.c

A value that means anything to the shell is never written into the command. It goes into a variable, whose content the
shell does not read as code.
"""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...support.errors import unknown_name

_NAME = r"[A-Za-z_][\w.-]*"
_PIECE = re.compile(
    rf"\{{(?P<escaped>\{{{_NAME}\}})\}}|\{{(?P<name>{_NAME})\}}|\$\{{|\\[\\'\"]|\$\(|[()'\"\n]|(?<!\S)#", re.ASCII
)
_PLAIN = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
# How to expand a variable as one word, within each kind of quotes.
_EXPANSIONS = {'"': "${{{}}}", "'": "'\"${{{}}}\"'"}
_UNQUOTED_EXPANSION = '"${{{}}}"'


@dataclass(frozen=True)
class InFolder:
    """A path under a folder that differs from host to host, and that the shell therefore has in a variable."""

    variable: str
    path: str = ""


Value = str | InFolder | Sequence[str | InFolder]


def placeholders(command: str) -> set[str]:
    return {piece["name"] for piece in _PIECE.finditer(command) if piece["name"]}


def check_placeholders(key: str, command: str, known: Collection[str]) -> None:
    """Raises ValueError, for Pydantic."""
    for name in sorted(placeholders(command).difference(known)):
        mistake = unknown_name("placeholder", name, known)
        raise ValueError(f"'{key}' has the {mistake} For the braces themselves, write {{{{{name}}}}}.")


def fill(command: str, values: Mapping[str, Value], environment: Mapping[str, str] | None = None) -> str:
    """Returns a script that exports `environment` and runs the command. The variables of `InFolder` are left to set."""
    script = _Script(values)
    exports = [f'export {name}="{script.text(value)}"' for name, value in (environment or {}).items()]
    body = script.command(command.strip())
    return "; ".join([*assignments(script.variables), *exports, body])


def assignments(variables: Mapping[str, object]) -> list[str]:
    return [f"{name}={shlex.quote(str(value))}" for name, value in variables.items()]


class _Script:
    def __init__(self, values: Mapping[str, Value]) -> None:
        self.variables: dict[str, str] = {}
        self._values = values
        self._open = [""]  # The quotes, brackets and comment that the text so far is inside.

    def command(self, text: str) -> str:
        return _PIECE.sub(self._replace, text)

    def text(self, text: str) -> str:
        """Escapes text that is no shell code, to stand between double quotes."""
        parts = re.split(rf"\{{({_NAME})\}}", text)
        literals = [re.sub(r'([\\"$`])', r"\\\1", part) for part in parts[::2]]
        filled = [self._words(self._values[name], '"') for name in parts[1::2]]
        return "".join(literal + value for literal, value in zip(literals, [*filled, ""], strict=True))

    def _replace(self, piece: re.Match[str]) -> str:
        if piece["name"]:
            return self._words(self._values[piece["name"]], self._open[-1])
        if not piece["escaped"]:
            self._follow(piece[0])
        return piece["escaped"] or piece[0]

    def _follow(self, sign: str) -> None:
        inside = self._open[-1]
        if inside == "'":
            closes, opens = sign.endswith("'"), False  # There, a backslash escapes nothing.
        elif inside == "#":
            closes, opens = sign == "\n", False
        elif inside == '"':
            closes, opens = sign == '"', sign == "$("
        else:
            closes, opens = bool(inside) and sign == ")", sign in ("'", '"', "(", "$(", "#")
        if closes:
            self._open.pop()
        elif opens:
            self._open.append(sign)

    def _words(self, value: Value, quote: str) -> str:
        expansion = _EXPANSIONS.get(quote, _UNQUOTED_EXPANSION)
        if isinstance(value, InFolder):
            return expansion.format(value.variable) + (f"/{self._words(value.path, quote)}" if value.path else "")
        if not isinstance(value, str):
            return " ".join(self._words(each, quote) for each in value)
        if _PLAIN.fullmatch(value):
            return value
        variable = f"value_{len(self.variables) + 1}"
        self.variables[variable] = value
        return expansion.format(variable)
