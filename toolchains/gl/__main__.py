"""The child process that loads the driver. The environment says which build it is, and how it offers the target.

python -m shaderdelta.toolchains.gl DRIVER TARGET           greets, then answers each JSON line with one
python -m shaderdelta.toolchains.gl DRIVER TARGET SHADER    compiles one shader here, as under a debugger
"""

import json
import sys
from functools import partial
from pathlib import Path

from ...corpus import Rejection, find_shaders
from ...support.errors import UserError
from ..mesa.serving import Answerer, Message, NoDeviceError, serve
from .kinds import kind_of
from .linking import Linker


def start(driver: str, target: str) -> tuple[str, Answerer]:
    linker = Linker(kind_of(driver), target)

    def answer(request: Message) -> Message:
        if request["with_dumps"]:
            linker.restart()
        return linker.link(json.loads(request["program"]))

    return linker.version, answer


def compile_file(driver: str, target: str, path: Path) -> None:
    from .programs import program_of

    linker = Linker(kind_of(driver), target)
    for shader in find_shaders([path]):
        answer = linker.link(vars(program_of(shader)))
        print(answer.get("error") or "\n".join(answer["messages"]))


def main() -> None:
    try:
        match sys.argv[1:]:
            case [driver, target]:
                serve(partial(start, driver, target))
            case [driver, target, path]:
                compile_file(driver, target, Path(path))
            case _:
                sys.exit(__doc__)
    except (NoDeviceError, UserError) as error:
        sys.exit(str(error))
    except Rejection as rejection:
        sys.exit(rejection.reason)


if __name__ == "__main__":
    main()
