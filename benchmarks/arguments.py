"""The command line that the benchmarks share."""

import argparse
from pathlib import Path

from shaderdelta.corpus import bundled_corpus


def parser_for(description, shaders=False):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if shaders:
        parser.add_argument(
            "--shaders",
            type=lambda text: Path(text).resolve(),
            default=bundled_corpus(),
            help="a folder of SPIR-V, in place of the bundled corpus",
        )
    return parser
