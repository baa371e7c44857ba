"""Decides which reviews a merge request is to get, from its author and from the commands in its comments."""

import argparse
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from ...support.errors import InputError
from ...tracker.forges.interface import Comment, Forge, MergeRequest, User

COMMAND = "/shaderdelta"
USAGE = f"{COMMAND} review [COMMIT] [--target NAME] [--only GLOB] [--set KNOB=VALUE]"
MAX_COMMAND_LENGTH = 1000

_COMMAND_LINE = re.compile(rf"^ {{0,3}}{COMMAND}(?!\S)(.*)", re.MULTILINE | re.IGNORECASE)
_NOT_SPOKEN = re.compile(r"^ {0,3}(```+|~~~+).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_AS_TYPED = str.maketrans({"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2014": "--", "\xa0": " "})


@dataclass(frozen=True)
class Command:
    commit: str  # The start of a hash, which may be empty.
    targets: Sequence[str]
    only: Sequence[str]
    knobs: dict[str, str]

    @property
    def arguments(self) -> str:
        """Returns the flags in a fixed form. They are empty where it asks for the project's usual review."""
        flags = {"--target": self.targets, "--only": self.only, "--set": map("=".join, self.knobs.items())}
        return shlex.join(f"{flag}={value}" for flag, values in flags.items() for value in values)


@dataclass(frozen=True)
class Wishes:
    reviews: dict[str, int | None]
    """The arguments of each review that the head is to get, with the id of the comment that last asked for it."""
    reply: str | None = None
    """Why the latest command is not followed."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def command_in(body: str) -> str | None:
    """Returns what follows the last command in a comment. One that is quoted, or in a code block, does not count."""
    found = _COMMAND_LINE.findall(_NOT_SPOKEN.sub("", body))
    return found[-1].strip() if found else None


def parse_command(text: str) -> Command:
    if len(text) > MAX_COMMAND_LENGTH:
        raise InputError(f"it is longer than {MAX_COMMAND_LENGTH:,} characters")
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("verb", choices=["review"], type=str.casefold, metavar=COMMAND)
    parser.add_argument("commit", nargs="?", default="", type=str.casefold)
    for flag in ("--target", "--only", "--set"):
        parser.add_argument(flag, action="append", default=[])
    try:
        given = parser.parse_intermixed_args(shlex.split(text.translate(_AS_TYPED)) or ["review"])
    except ValueError:
        raise InputError("a quotation is not closed") from None
    if given.commit and not re.fullmatch(r"[0-9a-f]{7,64}", given.commit):
        raise InputError(f"'{given.commit}' is not a commit's hash of 7 digits or more")
    if wrong := next((each for each in given.set if "=" not in each[1:]), None):
        raise InputError(f"--set expected KNOB=VALUE, but got '{wrong}'")
    knobs = dict(each.split("=", 1) for each in given.set)
    return Command(given.commit, list(dict.fromkeys(given.target)), list(dict.fromkeys(given.only)), knobs)


def wishes_for(
    forge: Forge, request: MergeRequest, comments: Sequence[Comment], may_write: Callable[[User], bool]
) -> Wishes:
    """Returns the reviews for the head as it is now.

    A command holds only for the commit that its writer could have seen. So it must be younger than the push, or give
    the whole hash: whoever pushes can make a commit whose hash starts like another's.
    """
    reviews: dict[str, int | None] = {}
    replies = []
    is_trusted = request.is_authors_branch and may_write(request.author)
    commands = ((each, text) for each in reversed(comments) if (text := command_in(each.body)) is not None)
    for comment, text in (each for each in commands if may_write(each[0].author)):
        whose = f"The command from {comment.author.name}"
        try:
            command = parse_command(text)
        except InputError as error:
            if not reviews and forge.was_pushed_before(request, comment):
                replies.append(f"{whose} cannot be read: {error}. The form is: {USAGE}")
            continue
        if command.commit != request.head and not (
            request.head.startswith(command.commit) and forge.was_pushed_before(request, comment)
        ):
            if not reviews and (command.arguments or not is_trusted):
                replies.append(f"{whose} may be for another commit than the latest, so it is not followed.")
            break
        if not reviews or not command.arguments:  # Only the latest command's flags count.
            reviews.setdefault(command.arguments, comment.id)
        if "" in reviews:
            break
    if is_trusted:
        reviews.setdefault("", None)
    return Wishes(reviews, replies[0] if replies else None)
