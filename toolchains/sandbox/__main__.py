"""The first program in a sandbox. It makes one object, and then answers each call of its methods with a JSON line."""

import base64
import json
import pickle
import resource
import sys
from typing import Any

from ...support.errors import InputError, UserError
from ..interface import BuildError, CompilerChangedError, HostError, MissingProgramError, ToolchainError
from .limits import MAX_PROCESSES
from .process import NOT_SHOWN


def main() -> None:
    requests = (pickle.loads(base64.b64decode(json.loads(line)["pickle"])) for line in sys.stdin)
    make, max_file_bytes = next(requests)
    for limit, value in ((resource.RLIMIT_FSIZE, max_file_bytes), (resource.RLIMIT_NPROC, MAX_PROCESSES)):
        lowest = min(each for each in (value, *resource.getrlimit(limit)) if each != resource.RLIM_INFINITY)
        resource.setrlimit(limit, (lowest, lowest))
    served = make()
    print("{}", flush=True)
    for method, arguments in requests:
        try:
            answer = {"result": getattr(served, method)(*arguments)}
        except UserError as error:
            answer = _describe(error)
        print(json.dumps(answer), flush=True)


def _describe(error: UserError) -> dict[str, Any]:
    if isinstance(error, MissingProgramError):
        is_built = error.program.startswith(("$BUILD", "$SOURCE"))
        error = BuildError(f"it builds, but {error}" if is_built else f"{error}. {NOT_SHOWN}")
    elif isinstance(error, CompilerChangedError):
        error = HostError(str(error))
    kind = next((kind for kind in (InputError, BuildError, HostError) if isinstance(error, kind)), ToolchainError)
    return {"kind": kind.__name__, "error": str(error)}


if __name__ == "__main__":
    main()
