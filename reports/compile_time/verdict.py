"""Words the verdict on compile time. The rules use it too, so it must not import Polars."""

from ..wording import count_of
from .analysis import CompileTime
from .intervals import Change


def verdict_sentence(result: CompileTime) -> str:
    """Returns a phrase such as `5.1% slower (95% interval +3.9% to +6.3%)`."""
    if (total := result.total) is None:
        return f"not known after {count_of(result.rounds, 'round')}"
    size = f"{abs(total.relative):.1%} " if total.is_measurable else ""
    return f"{size}{result.verdict} (95% interval {interval(total)})"


def method_sentence(result: CompileTime) -> str:
    what = "Retired instructions" if result.unit == "instructions" else "CPU time"
    shaders = count_of(result.shaders, "shader")
    some = shaders if result.shaders_timed == result.shaders else f"{result.shaders_timed} of {shaders}"
    pairs, rounds = count_of(result.pairs, "pair"), count_of(result.rounds, "round")
    ending = "" if result.is_settled else " A larger budget would narrow the interval."
    return f"{what} of {some}: {pairs} of compiles in {rounds}.{ending}"


def interval(change: Change) -> str:
    return f"{change.low:+.1%} to {change.high:+.1%}"
