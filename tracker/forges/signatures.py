"""Checks that a webhook comes from the forge."""

import base64
import hmac
from collections.abc import Mapping
from contextlib import suppress


def is_signed(kind: str, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Returns whether a webhook proves that its sender has the secret. The headers' names are in lower case."""
    if kind != "gitlab":  # Gitea sends GitHub's header too.
        return _equal(
            headers.get("x-hub-signature-256"), "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
        )
    if _equal(headers.get("x-gitlab-token"), secret):
        return True
    with suppress(KeyError, ValueError):  # A signing token, as the Standard Webhooks specification has it.
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        message = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = "v1," + base64.b64encode(hmac.digest(key, message, "sha256")).decode()
        return bool(key) and any(_equal(given, signature) for given in headers["webhook-signature"].split())
    return False


def _equal(given: str | None, expected: str) -> bool:
    return given is not None and hmac.compare_digest(given.encode(errors="replace"), expected.encode())
