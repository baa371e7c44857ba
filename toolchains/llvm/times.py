"""Gets the CPU time of each pass of `opt` and `llc`, from `-time-passes`."""

import re
from collections import defaultdict

from ..binaries import Programs
from .commands import Commands, run

# The other reports, such as that of instruction selection, split up single passes of these.
_REPORT = re.compile(
    r"(?:Pass|Analysis) execution timing report.*\n===.*\n +Total Execution Time: ([\d.]+) seconds.*\n\n.*\n((?:.+\n)+)"
)
# The last two columns are the CPU time and the wall time. For short passes, the percentage has more digits.
_ROW = re.compile(r"\( *([\d.]+)%\) +[\d.]+ \( *[\d.]+%\)  ([A-Za-z].*?)(?: #\d+)?$", re.M)


def time_passes(programs: Programs, commands: Commands, module: bytes, optimised: bytes) -> dict[str, float]:
    """Returns each pass's seconds, over all the times that it ran. The timers slow a compile, so this is another."""
    seconds: dict[str, float] = defaultdict(float)
    for command, data in ((commands.opt, module), (commands.llc, optimised)):
        for total, rows in _REPORT.findall(run(programs, [*command, "-time-passes"], data)[1]):
            for percent, name in _ROW.findall(rows):
                seconds[name] += float(total) * float(percent) / 100
    return {name: amount for name, amount in seconds.items() if name != "Total"}
