"""Takes e-mail messages apart, within limits that keep the standard library's parser quick."""

from email import message_from_bytes
from email.message import EmailMessage
from email.policy import EmailPolicy
from functools import partial
from typing import Any, NamedTuple

from ...support.errors import InputError
from ...support.text import decode

MOST_PARTS = 5000
"""Messages, replies included, and their attachments."""
DEEPEST_PART = 10

_LONGEST_HEADER = 1000


class Mail(NamedTuple):
    subject: str
    parts: list[tuple[str | None, str]]
    """The file name and the text of each that is not HTML."""


class MailReader:
    """Reads the messages of one review."""

    def __init__(self) -> None:
        self._parts = 0

    def read(self, name: str, text: str, depth: int) -> Mail:
        """`depth` counts the attachments that the message was found in."""
        policy = _ShortHeaders(message_factory=partial(self._new_part, name, depth))
        try:
            message = message_from_bytes(text.encode(), policy=policy)
            subject = " ".join(str(message["subject"] or "").split())
            leaves = [part for part in message.walk() if not part.is_multipart()]
            bodies = [
                (part.get_filename(), part.get_payload(decode=True))
                for part in leaves
                if part.get_content_subtype() != "html"
            ]
        except (RecursionError, ValueError, IndexError) as error:
            raise InputError(f"{name}: a message is malformed: {error!r}") from error
        return Mail(subject, [(file, decode(body)) for file, body in bodies if isinstance(body, bytes)])

    def _new_part(self, name: str, depth: int, policy: Any) -> "_Part":
        self._parts += 1
        if self._parts > MOST_PARTS:
            raise InputError(f"{name}: a review takes at most {MOST_PARTS:,} messages and attachments")
        return _Part(policy, name, depth)


class _Part(EmailMessage):
    """The parser tries each line against the boundary of every part around it."""

    def __init__(self, policy: Any, name: str, depth: int) -> None:
        super().__init__(policy)
        self._name = name
        self.sink_to(depth)

    def attach(self, payload: Any) -> None:
        payload.sink_to(self._depth + 1)
        super().attach(payload)

    def sink_to(self, depth: int) -> None:
        if depth > DEEPEST_PART:
            raise InputError(f"{self._name}: attachments may be nested at most {DEEPEST_PART} deep")
        self._depth = depth


class _ShortHeaders(EmailPolicy):
    """Parsing a header takes time that grows with the square of its length."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        return super().header_fetch_parse(name, value[:_LONGEST_HEADER])
