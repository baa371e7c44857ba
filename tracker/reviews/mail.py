"""Reads mail as `git am` does, with `git mailsplit` and `git mailinfo`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ...support.errors import InputError
from ...support.git import git_error, run_git, try_git
from ...support.text import decode

MAX_MESSAGES = 5000

_MAX_SUBJECT_LENGTH = 1000
_TITLE_LINE = re.compile(r"\A\n*+(?:(?![\w-]+:).*\n++(?=[\w-]+:))?")
_POSSIBLE_SEPARATOR = re.compile(r"^From .*:", re.MULTILINE)


class Mail(NamedTuple):
    subject: str | None  # None for text that is no mail.
    body: str  # Decoded, with the attachments.


class MailReader:
    """Reads the messages of one review, up to MAX_MESSAGES."""

    def __init__(self) -> None:
        self._messages = 0

    def read(self, name: str, text: str) -> list[Mail]:
        """Returns each message of an mbox. Any other text comes back in one piece."""
        self._messages += len(_POSSIBLE_SEPARATOR.findall(text))
        if self._messages > MAX_MESSAGES:
            raise InputError(f"{name}: a review takes at most {MAX_MESSAGES:,} messages")
        # Git splits only what starts with a separator, which a saved file may have lost, or have below a title.
        mbox = "From - Mon Sep 17 00:00:00 2001\n" + _TITLE_LINE.sub("", text)
        with TemporaryDirectory(prefix="shaderdelta-mail-") as folder:
            run_git(Path(folder), "mailsplit", "-o.", data=mbox.encode())
            return [_read_message(name, path) for path in sorted(Path(folder).iterdir())]

    def attached_to(self, name: str, mail: Mail) -> list[Mail]:
        """Returns the messages that are attached to `mail`, as the files of `git format-patch` may be."""
        pieces = self.read(name, mail.body) if _POSSIBLE_SEPARATOR.search(mail.body) else []
        return [piece for piece in pieces if piece.subject is not None]


def _read_message(name: str, path: Path) -> Mail:
    folder, message = path.parent, path.read_bytes()
    arguments = ("-c", "i18n.commitEncoding=UTF-8", "mailinfo", "-k", "--no-scissors", "text", "patch")
    headers = try_git(folder, *arguments, data=message)
    if headers.returncode:
        raise InputError(f"{name}: a message is malformed: {git_error(headers)}")
    if not (subject := re.search(r"^Subject: (.*)", decode(headers.stdout), re.MULTILINE)):
        return Mail(None, decode(message))
    body = (folder / "text").read_bytes() + (folder / "patch").read_bytes()
    return Mail(" ".join(subject[1][:_MAX_SUBJECT_LENGTH].split()), decode(body))
