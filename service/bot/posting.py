"""Keeps one comment of each kind on a merge request, and sets commit statuses."""

import re
from collections.abc import Sequence
from typing import Literal
from urllib.parse import quote

from ...support.errors import InputError
from ...tracker.forges.connecting import open_forge
from ...tracker.forges.interface import Comment, CommitStatus, MergeRequest
from ..projects import Project
from .messages import MAX_COMMENT_LENGTH, Messages

Kind = Literal["review", "regression"]

_MARKER = "<!-- shaderdelta "
_MAX_NAME_LENGTH = 100


class Poster:
    """Posts for one project. The forge is the record of what is there, so posting again after a fault adds nothing."""

    def __init__(self, project: Project) -> None:
        if (settings := project.settings.forge) is None:
            raise InputError("shaderdelta.toml needs a [forge] table, with kind, url and project")
        self.forge, self.messages = open_forge(settings), Messages(settings.dashboard)
        self._name = quote(project.settings.name, safe="")[:_MAX_NAME_LENGTH]

    def keep_comment(self, number: int, kind: Kind, text: str) -> None:
        """Adds the comment, or brings it up to date. Anyone can write a marker, so its author must be us too."""
        marker = f"{_MARKER}{kind} {self._name} -->"
        # GitLab would obey a line such as /merge, with our rights.
        body = f"{marker}\n\n" + re.sub(r"(?m)^/", " /", text.replace("\r", ""))[:MAX_COMMENT_LENGTH].rstrip()
        own = (each for each in self.forge.comments(number) if each.body.startswith(marker) and self._is_own(each))
        if (comment := next(own, None)) is None:
            self.forge.add_comment(number, body)
        elif comment.body != body:
            self.forge.edit_comment(number, comment, body)

    def others_comments(self, number: int) -> Sequence[Comment]:
        """Returns all but our reports. The token may be that of a person, who also writes comments."""
        comments = self.forge.comments(number)
        return [each for each in comments if not (each.body.startswith(_MARKER) and self._is_own(each))]

    def set_status(self, request: MergeRequest, commit: str, status: CommitStatus) -> None:
        self.forge.set_status(request, commit, f"shaderdelta/{self._name}", status)

    def _is_own(self, comment: Comment) -> bool:
        return comment.author.name == self.forge.own_name
