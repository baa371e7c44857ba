"""The loop of a child process that has loaded a driver: it greets, then answers each JSON line with one."""

import gc
import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import dumps

Message = dict[str, Any]
Answerer = Callable[[Message], Message]


class NoDeviceError(Exception):
    """The driver does not offer the target."""


def serve(start: Callable[[], tuple[str, Answerer]]) -> None:
    """`start` loads the driver, and returns its version and the function that compiles."""
    # What the driver prints belongs with its errors, and not among our answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    before = loaded_libraries()
    version, answer = start()
    gc.freeze()  # What has been imported need not be traced again and again.
    print(json.dumps({"version": version, "libraries": sorted(loaded_libraries() - before)}), file=answers, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if request["with_dumps"]:
            with dumps.capture() as printed:
                reply = answer(request)
            reply["printed"] = printed.text
        else:
            reply = answer(request) | {"printed": ""}
        print(json.dumps(reply), file=answers, flush=True)


def loaded_libraries() -> set[str]:
    """Returns the libraries in this process, with those that the driver opened for itself."""
    return set(re.findall(r"^\S+ r-xp [^/\n]*(/.*)$", Path("/proc/self/maps").read_text(), re.M))
