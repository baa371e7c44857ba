"""Fuzzes each parser under Atheris, then replays all that it found through the rest of the product.

python -m tests.fuzz [PARSER]... [--seconds N] [--folder DIR]

It needs the `fuzz` extra. A folder keeps the grown corpus, for the next run, and one input for each distinct finding.
"""

import argparse
import gc
import hashlib
import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
import traceback
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType

MAX_INPUT_SIZE = 16_384
HANG_SECONDS = 10
MEMORY_MB = 2000
SHARE_IN_USE = 0.4
"""Of the time, for taking accepted inputs further. What breaks a later stage may be nothing new to a parser."""


class Hang(BaseException):
    """Not an Exception, so that no handler in the product can swallow it."""


def attempt(work, data, findings):
    """Returns what `work` returns, or None if it fails. It keeps the shortest input for each place that fails."""
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS, 1)  # It repeats, since Polars ignores some exceptions.
    try:
        return work(data)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Polars is no Exception either.
        signal.setitimer(signal.ITIMER_PROF, 0)
        path = findings / signature(error)
        if not path.exists() or len(data) < path.stat().st_size:
            path.write_bytes(data)
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def signature(error):
    libraries = tuple(sysconfig.get_paths()[name] for name in ("stdlib", "purelib", "platlib"))
    frames = reversed(traceback.extract_tb(error.__traceback__))
    frame = next(frame for frame in frames if frame.name != "interrupt" and not frame.filename.startswith(libraries))
    # An assertion and the validator speak for many faults, which only their words tell apart.
    says_which = isinstance(error, AssertionError) or frame.name == "_fail"
    words = re.findall(r"\b[a-z]{3,}\b", re.sub("`.*?`|'.*'", "", str(error)))[-8:] if says_which else []
    return "-".join([type(error).__name__, Path(frame.filename).stem, frame.name.strip("<>"), *words])[:200]


def prepare():
    """Sets this process up for `attempt`."""

    def interrupt(*_):
        raise Hang

    signal.signal(signal.SIGPROF, interrupt)
    sys.setrecursionlimit(20_000)  # as the compiler's child has it


def fuzz(name, folder, seconds):
    """Runs in a child, which libFuzzer ends if an input takes too much memory."""
    import atheris

    from tests.fuzz.parsers import PARSERS

    prepare()
    parser = PARSERS[name]
    seeds = parser.seeds()
    for seed in seeds:
        (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    mutator = parser.mutator(seeds)
    parser.read(seeds[0])  # imports it
    files = set(parser.files())
    for function in [each for each in gc.get_objects() if isinstance(each, FunctionType)]:
        if Path(function.__code__.co_filename).resolve() in files:
            atheris.instrument_func(function)
    deadline, seconds_in_use = time.process_time() + seconds, 0

    def mutate(data, max_size, seed):
        if time.process_time() > deadline:  # libFuzzer's own limit is by the wall clock.
            os.kill(os.getpid(), signal.SIGUSR1)
        rng = random.Random(seed)
        return atheris.Mutate(data, max_size) if rng.random() < 0.25 else mutator(rng, data)[:max_size]

    def execute(data):
        nonlocal seconds_in_use
        accepted, started = attempt(parser.read, data, folder / "findings"), time.process_time()
        if accepted and seconds_in_use < SHARE_IN_USE * (started - deadline + seconds):
            attempt(parser.use, data, folder / "findings")
            seconds_in_use += time.process_time() - started

    options = {
        "max_len": MAX_INPUT_SIZE,
        "rss_limit_mb": MEMORY_MB,
        "timeout": 30 * HANG_SECONDS,
        "artifact_prefix": f"{folder}/findings/",
        "print_final_stats": 1,
        "report_slow_units": 30 * HANG_SECONDS,
        "entropic_scale_per_exec_time": 1,
    }
    arguments = [sys.argv[0], str(folder / "corpus"), *(f"-{key}={value}" for key, value in options.items())]
    atheris.Setup(arguments, execute, custom_mutator=mutate)
    atheris.Fuzz()


def campaign(name, folder, seconds):
    """Fuzzes a parser, and returns the number of executions.

    A child that was ended restarts on the corpus that it left.
    """

    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    deadline, executions = used() + seconds, 0
    while (left := deadline - used()) > 1:
        command = [sys.executable, "-m", __spec__.name, name, f"--folder={folder}", f"--seconds={left}", "--child"]
        output = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stderr
        if not (count := re.search(r"number_of_executed_units: (\d+)", output)):
            sys.exit(f"The fuzzer did not run:\n{output[-2000:]}")
        executions += int(count[1])
    return executions


def replay(name, folder):
    """Replays the corpus, and returns its size, how much is accepted, and its line coverage.

    A finding that has been mended joins the corpus.
    """
    import coverage

    from tests.fuzz.parsers import PARSERS

    prepare()
    parser, findings = PARSERS[name], folder / "findings"
    for path in list(findings.iterdir()):
        path.rename(folder / "corpus" / hashlib.sha1(path.read_bytes()).hexdigest())
    inputs = [path.read_bytes() for path in sorted((folder / "corpus").iterdir())]
    tracer = coverage.Coverage(data_file=None, include=list(map(str, parser.files())))
    with tracer.collect():
        accepted = [data for data in inputs if attempt(parser.read, data, findings)]
    for data in accepted:
        attempt(parser.use, data, findings)
    return len(inputs), len(accepted), lines_reached(tracer, parser.files())


def lines_reached(tracer, files):
    """Counts the lines inside functions, since the rest ran on import."""
    with tempfile.NamedTemporaryFile() as report:
        tracer.json_report(list(map(str, files)), outfile=report.name)
        measured = json.load(report)["files"].values()
    bodies = [body["summary"] for file in measured for name, body in file["functions"].items() if name]
    return sum(body["covered_lines"] for body in bodies) / sum(body["num_statements"] for body in bodies)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*")
    parser.add_argument("--seconds", type=float, default=10, help="of CPU time for each parser; 0 only replays")
    parser.add_argument("--folder", type=Path, help="by default a new temporary one")
    parser.add_argument("--no-replay", action="store_true", help="leave the replay for a later run")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ["POLARS_MAX_THREADS"] = "1"  # Inputs this small only keep more threads spinning.
    if arguments.child:
        fuzz(*arguments.parsers, arguments.folder, arguments.seconds)
    if not (find_spec("atheris") and find_spec("coverage")):
        print("Skipped: fuzzing needs `pip install -e '.[dev,fuzz]'`.")
        return
    from tests.fuzz.parsers import PARSERS

    top = arguments.folder or Path(tempfile.mkdtemp(prefix="shaderdelta-fuzz-"))
    for name in arguments.parsers or PARSERS:
        for part in ("corpus", "findings"):
            (top / name / part).mkdir(parents=True, exist_ok=True)
        print(f"{name}: {campaign(name, top / name, arguments.seconds):,} executions", flush=True)
        if not arguments.no_replay:
            kept, accepted, reached = replay(name, top / name)
            print(f"  {kept:,} inputs kept, of which {accepted:,} are accepted; they reach {reached:.1%} of its lines")
        for path in sorted((top / name / "findings").iterdir()):
            print(f"  finding: {path}", flush=True)
    if any(top.glob("*/findings/*")):
        sys.exit(1)


if __name__ == "__main__":
    main()
