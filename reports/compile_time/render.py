"""Words the verdict on compile time, for the terminal and in Markdown."""

from collections.abc import Iterator

from ..styles.common import for_terminal
from ..styles.markdown import code, escape, table
from ..wording import aligned, count_of
from .analysis import CompileTime
from .intervals import Change

SHADER_HEADINGS = ("Slowed most", "Before", "After", "Change", "Interval")
PASS_HEADINGS = ("Pass", "Adds to the time in passes", "Interval")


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
    return f"{what} of {some}: {pairs} of compiles in {rounds}, which took {result.seconds:.0f} s."


def interval(change: Change) -> str:
    return f"{change.low:+.1%} to {change.high:+.1%}"


def shader_rows(result: CompileTime) -> list[tuple[str, ...]]:
    def cost(amount: float) -> str:
        return f"{amount / 1e6:,.1f} M" if result.unit == "instructions" else f"{amount * 1000:,.1f} ms"

    return [
        (name, cost(change.before), cost(change.after), f"{change.relative:+.1%}", interval(change))
        for name, change in result.slowest_shaders.items()
    ]


def pass_rows(result: CompileTime) -> list[tuple[str, ...]]:
    return [(name, f"{change.relative:+.1%}", interval(change)) for name, change in result.passes.items()]


def text_lines(result: CompileTime) -> Iterator[str]:
    lines = [f"compile time on {result.target}: {verdict_sentence(result)}", method_sentence(result)]
    for headings, rows in ((SHADER_HEADINGS, shader_rows(result)), (PASS_HEADINGS, pass_rows(result))):
        lines += ["", *aligned([headings, *rows], right=range(1, len(headings)))] if rows else []
    return map(for_terminal, lines)


def markdown_lines(result: CompileTime) -> Iterator[str]:
    yield f"**Compile time on {escape(result.target)}: {verdict_sentence(result)}.** {method_sentence(result)}"
    yield ""
    for headings, rows in ((SHADER_HEADINGS, shader_rows(result)), (PASS_HEADINGS, pass_rows(result))):
        if rows:
            yield from table(headings, [(code(name), *cells) for name, *cells in rows])
