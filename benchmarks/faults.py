"""The fault test at length, with the time that each run took to finish after its faults.

python -m benchmarks.faults [FAULTS] [--seed N]
"""

import os
import tempfile
from pathlib import Path

from benchmarks.arguments import parser_for
from testkit.faults import Service, rounds_of


def main():
    parser = parser_for(__doc__)
    parser.add_argument("faults", type=int, nargs="?", default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SHADERDELTA_CACHE_DIR"] = folder
        os.environ.pop("SHADERDELTA_DATABASE_URL", None)
        with Service(Path(folder)) as service:
            for faults in rounds_of(arguments.faults, arguments.seed):
                print(f"{service.play(faults):5.1f} s after {', '.join(faults)}", flush=True)
    print("Every run finished, with the results of an undisturbed one.")


if __name__ == "__main__":
    main()
