"""Executes jobs: in a local pool, or as Celery tasks."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .broker import Broker

BROKER_VARIABLE = "SHADERDELTA_BROKER_URL"


def configured_broker() -> "Broker | None":
    if not (url := os.environ.get(BROKER_VARIABLE)):
        return None
    from .broker import Broker  # Celery is slow to import.

    return Broker(url)
