"""Reports each regression once: on the merge request that brought it in, and to a webhook."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from ...support.credentials import NOTIFY_URL, credential
from ...support.errors import InputError, UnreachableError
from ...tracker.forges.interface import TIMEOUT_SECONDS, MergeRequest
from ...tracker.forges.records import regressions_with_notices, save
from ...tracker.history.branches import Line
from ...tracker.privacy.public import withholding
from ...tracker.storage.blobs import value_hash
from ...tracker.storage.schema import Regression, RegressionNotice, RegressionState
from ..projects import Project
from .messages import regression_causes, regression_headline, state_of
from .posting import Poster

Reported = tuple[Regression, RegressionNotice]

_SECONDS_TO_KEEP_LOOKING = 600


class _Place(NamedTuple):
    regression: int
    opened_at: float
    sha: str
    suspects: int


class RegressionReporter:
    def __init__(self, project: Project, poster: Poster, log: Callable[[str], None]) -> None:
        self._project, self._poster, self._log = project, poster, log
        self._looked_up: set[_Place] = set()  # What needs no second search for its merge request.
        self._notify_url = credential(NOTIFY_URL)
        if self._notify_url and not self._notify_url.startswith(("http://", "https://")):
            raise InputError(f"{NOTIFY_URL} must be an address that starts with https:// or http://")

    def look_again(self) -> None:
        """Forgets the searches for new regressions, since a forge records a merge only after the branch has moved."""
        long_ago = time.time() - _SECONDS_TO_KEEP_LOOKING
        self._looked_up = {place for place in self._looked_up if place.opened_at < long_ago}

    def due(self, lines: Sequence[Line], is_narrowed: bool) -> Iterator[tuple[str, Callable[[], None]]]:
        """Yields each step that is left to do, with a name for it.

        A regression with several suspects waits until the watcher `is_narrowed`, and can halve no gap any further.
        """
        by_request: dict[int, list[Reported]] = defaultdict(list)
        with withholding(self._project):
            regressions = regressions_with_notices(self._project)
        for regression, notice in regressions:
            shas = next((line.shas for line in lines if regression.commit.sha in line.shas), None)
            if shas and state_of(regression) == RegressionState.OPEN and (is_narrowed or regression.suspects == 1):
                if notice.merge_request is None and _place(regression) not in self._looked_up:
                    yield f"origin {regression.id}", partial(self._look_up, regression, notice, shas)
                is_known = notice.merge_request is not None or _place(regression) in self._looked_up
                if self._notify_url and is_known and not notice.is_notified:
                    yield f"webhook {regression.id}", partial(self._notify, self._notify_url, regression, notice)
            if notice.merge_request is not None and (
                notice.posted_state or state_of(regression) == RegressionState.OPEN
            ):
                by_request[notice.merge_request].append((regression, notice))
        for number, reported in by_request.items():
            if any(notice.posted_state != state_of(regression) for regression, notice in reported):
                yield f"regressions {number}", partial(self._comment, number, reported)

    def _look_up(self, regression: Regression, notice: RegressionNotice, shas: Sequence[str]) -> None:
        """Finds the merge request that has all the suspects. Where there is none, nobody is blamed."""
        last = shas.index(regression.commit.sha)
        first = last + 1 - regression.suspects
        request = self._origin(shas, last) if first >= 0 else None
        if request and (first == last or ((other := self._origin(shas, first)) and other.number == request.number)):
            notice.merge_request, notice.merge_request_url = request.number, request.url
            save(self._project, notice)
        self._looked_up.add(_place(regression))

    def _origin(self, shas: Sequence[str], index: int) -> MergeRequest | None:
        return self._poster.forge.merged_by(self._project.repository.details([shas[index]])[0], shas[index + 1 :])

    def _comment(self, number: int, reported: Sequence[Reported]) -> None:
        text = self._poster.messages.regressions(regression for regression, _ in reported)
        self._poster.keep_comment(number, "regression", text)
        for regression, notice in reported:
            if notice.posted_state is None:
                self._log(f"{notice.merge_request_url} has been told of regression {regression.id}")
            notice.posted_state = state_of(regression)
            save(self._project, notice)

    def _notify(self, address: str, regression: Regression, notice: RegressionNotice) -> None:
        name, url = self._project.settings.name, self._poster.messages.regression_url(regression)
        lines = [f"{name}: {regression_headline(regression)}", *regression_causes(regression)]
        # Chat services read <!channel> and @name as mentions.
        text = "\n".join(lines).replace("&", "&amp;").replace("<", "&lt;").replace("@", "@\u200b")
        fields = {
            "text": "\n".join(filter(None, [text, notice.merge_request_url, url])),
            "project": name,
            "regression": regression.id,
            "target": regression.target,
            "commit": regression.commit.sha,
            "suspects": regression.suspects,
            "causes": regression_causes(regression),
            "merge_request": notice.merge_request_url,
            "url": url,
        }
        key = value_hash(name, regression.id, regression.opened_at)
        headers = {"Content-Type": "application/json", "Idempotency-Key": key, "User-Agent": "shaderdelta"}
        try:
            urlopen(Request(address, json.dumps(fields).encode(), headers), timeout=TIMEOUT_SECONDS).close()
        except (OSError, HTTPException, ValueError) as error:
            if isinstance(error, HTTPError):
                error.close()  # It holds the connection.
            cause = error if isinstance(error, OSError) else type(error).__name__  # The others quote the address.
            raise UnreachableError(f"cannot send regression {regression.id} to {NOTIFY_URL}: {cause}") from None
        notice.is_notified = True
        save(self._project, notice)


def _place(regression: Regression) -> _Place:
    return _Place(regression.id, regression.opened_at, regression.commit.sha, regression.suspects)
