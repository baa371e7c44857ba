"""Times `shaderdelta compile` as it refuses 60 MB of LLVM IR and of our own IR, for having too many instructions."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.arguments import parser_for
from benchmarks.clocks import cpu_seconds

SIZE = 60_000_000
# For each suffix: the text before the instructions, one instruction, and the text after them.
FILES = {
    ".ll": ("define i32 @f(i32 %v0) {\n", "  %v{next} = add i32 %v{last}, 1\n", "  ret i32 %v0\n}\n"),
    ".ir": ("compute shader\nentry main() {\n  %v0 = iadd 1, 1\n", "  %v{next} = iadd %v{last}, 1\n", "}\n"),
}


def main():
    parser_for(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (head, line, tail) in FILES.items():
            count = SIZE // len(line.format(last=10**6, next=10**6))
            path = Path(folder, f"large{suffix}")
            path.write_text(head + "".join(line.format(last=index, next=index + 1) for index in range(count)) + tail)
            before, start = cpu_seconds(), time.monotonic()
            command = [sys.executable, "-m", "shaderdelta.cli", "compile", "--no-cache", path]
            printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
            assert "is over the limit" in printed, printed
            times = f"{time.monotonic() - start:.1f} s, {cpu_seconds() - before:.1f} CPU-s"
            print(f"{path.stat().st_size / 1e6:.0f} MB of {suffix}: refused in {times}")


if __name__ == "__main__":
    main()
