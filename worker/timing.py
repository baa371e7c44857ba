"""Times two compilers on the same shaders, until the change is known well enough or the budget ends.

Each shader is compiled by one side and at once by the other, so that both meet the same load. The sides take turns to
go first. Each round has new processes, because addresses and hash seeds make one process slower than the next.
"""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, cycle, islice

from ..corpus import Shader
from ..reports.compile_time.analysis import analyse, suspects
from ..reports.compile_time.samples import Cost, Pair, Round, Samples
from ..reports.compile_time.verdict import verdict_sentence
from ..support.errors import InputError
from ..toolchains import Measurement
from ..toolchains.reducers import converted
from ..tracker.shaders import ListedShader, load_shaders
from ..tracker.timings import SAMPLES, samples_of, shaders_to_time
from .paired import PairedJob, RunningCompiler

_ROUNDS_IN_BUDGET = 40
_SHARE_FOR_SUSPECTS = 0.25
_WARM_UP_CHOICES = 8


def time_compilers(job: PairedJob) -> bytes:
    listed = shaders_to_time(job.tracker, job.task)
    samples = samples_of(job.tracker, job.task) or Samples(job.orders[1].targets[0], len(listed))
    if samples.seconds < job.budget and not analyse(samples).is_settled:
        _Timer(job, listed, samples).run()
    return SAMPLES.dump_json(samples)


class _Timer:
    def __init__(self, job: PairedJob, listed: list[ListedShader], samples: Samples) -> None:
        self._job, self._samples = job, samples
        self._listed = {shader.name: shader for shader in listed}
        self._load = lru_cache(maxsize=1024)(self._read)
        self._names = islice(_shuffled(list(self._listed)), sum(len(each.pairs) for each in samples.rounds), None)
        choices = map(self._load, islice(self._listed, _WARM_UP_CHOICES))
        self._warm_up = min(choices, key=lambda shader: len(shader.data))

    def run(self) -> None:
        job, samples = self._job, self._samples
        compilers = job.start_compilers()
        job.start_clock(samples.seconds)
        while True:
            for compiler in compilers:
                compiler.measure(self._warm_up, ["times"])  # The first compile loads and initialises code.
            samples.rounds.append(self._round(compilers, job.spent - samples.seconds))
            samples.seconds = job.spent
            result = analyse(samples)
            job.save(SAMPLES.dump_json(samples), verdict_sentence(result))
            if result.is_settled or samples.seconds >= job.budget:
                return
            for compiler in compilers:
                compiler.toolchain.restart()

    def _round(self, compilers: Sequence[RunningCompiler], seconds_to_start: float) -> Round:
        """Times shaders for at least as long as starting took, which therefore uses at most half of the budget."""
        timed, passes = Round(), (Counter[str](), Counter[str]())
        orders = cycle(random.sample([(0, 1), (1, 0)], 2))

        def time_pair(name: str, pairs: list[Pair]) -> list[list[Measurement]]:
            shader = self._load(name)
            measured = {side: compilers[side].measure(shader, ["times"]) for side in next(orders)}
            if (before := _cost(measured[0])) and (after := _cost(measured[1])):
                pairs.append(Pair(name, before, after))
                return [measured[0], measured[1]]
            return [[], []]

        started = time.monotonic()
        for attempts, name in enumerate(self._names, 1):
            for own, programs in zip(passes, time_pair(name, timed.pairs), strict=True):
                for program in programs:
                    own.update(program.pass_seconds or {})
            seconds = time.monotonic() - started
            is_enough = attempts >= len(self._listed) or seconds > self._job.budget / _ROUNDS_IN_BUDGET
            if attempts % 2 == 0 and is_enough and seconds > seconds_to_start:
                break
        if not timed.pairs:
            raise InputError(f"the compilers gave no time for {name}, or no longer compile it")
        timed.passes = {name: (passes[0][name], passes[1][name]) for name in {*passes[0], *passes[1]}}

        deadline = time.monotonic() + seconds * _SHARE_FOR_SUSPECTS
        for name in suspects(self._samples):
            if time.monotonic() < deadline and all(pair.shader != name for pair in timed.pairs):
                time_pair(name, timed.suspects)
        return timed

    def _read(self, name: str) -> Shader:
        """Returns a shader. GLSL that the toolchain would give to glslc each time is given to it once."""
        (shader,) = load_shaders(self._job.tracker.database, [self._listed[name]])
        if shader.format == "glsl" and all(shader.kind in order.front_ends for order in self._job.orders):
            return modules[0] if len(modules := converted(shader)) == 1 else shader
        return shader


def _shuffled(names: list[str]) -> Iterator[str]:
    """Yields all the names again and again. The order is always the same, so that a later job can go on with it."""
    for seed in count():
        yield from random.Random(seed).sample(names, len(names))


def _cost(programs: list[Measurement]) -> Cost | None:
    if any(program.status != "ok" or program.seconds is None for program in programs):
        return None
    return Cost(sum(each.seconds or 0 for each in programs), sum(each.retired or 0 for each in programs) or None)
