"""Takes the forge's secrets out of the environment, so that no child process inherits them."""

import os

FORGE_TOKEN = "SHADERDELTA_FORGE_TOKEN"
WEBHOOK_SECRET = "SHADERDELTA_WEBHOOK_SECRET"
NOTIFY_URL = "SHADERDELTA_NOTIFY_URL"  # Chat services put the secret in the address.

_held: dict[str, str] = {}


def withhold_credentials() -> None:
    """Moves the secrets into this process's memory. Call it before starting any child."""
    for name in (FORGE_TOKEN, WEBHOOK_SECRET, NOTIFY_URL):
        if (value := os.environ.pop(name, None)) is not None:
            _held[name] = value.strip()


def credential(name: str) -> str | None:
    withhold_credentials()
    return _held.get(name) or None
