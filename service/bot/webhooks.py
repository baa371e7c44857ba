"""Takes a forge's webhooks for the watcher. They only say where to look, so nothing in them is trusted."""

import json
from collections.abc import Mapping
from contextlib import suppress

from ...support.credentials import WEBHOOK_SECRET, credential
from ...support.errors import NotFoundError
from ...tracker.forges.records import BRANCHES, add_event
from ...tracker.forges.signatures import is_signed
from ...tracker.storage.schema import is_id
from ..projects import Project

_NUMBER_FIELDS = (
    ("pull_request", "number"),
    ("issue", "number"),
    ("merge_request", "iid"),
    ("object_attributes", "iid"),
)


def receive_webhook(project: Project, headers: Mapping[str, str], body: bytes) -> bool:
    """Returns whether the webhook is signed, and if so, leaves it for the watcher."""
    if (forge := project.settings.forge) is None or (secret := credential(WEBHOOK_SECRET)) is None:
        raise NotFoundError(f"this server takes no webhooks. It needs a [forge] table, and {WEBHOOK_SECRET}.")
    if not is_signed(forge.kind, secret, {name.casefold(): value for name, value in headers.items()}, body):
        return False
    add_event(project, _number_in(body))
    return True


def _number_in(body: bytes) -> int:
    with suppress(ValueError, RecursionError):
        payload = json.loads(body)
        for table, key in _NUMBER_FIELDS:
            with suppress(KeyError, TypeError):
                if isinstance(number := payload[table][key], int) and is_id(number):
                    return number
    return BRANCHES
