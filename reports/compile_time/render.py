"""Writes the verdict on compile time with its tables, for the terminal and in Markdown."""

from collections.abc import Iterator

from ..styles.markdown import code, escape, table
from ..wording import aligned
from .analysis import CompileTime
from .verdict import interval, method_sentence, verdict_sentence

SHADER_HEADINGS = ("Slowed most", "Before", "After", "Change", "Interval")
PASS_HEADINGS = ("Pass", "Adds to the time in passes", "Interval")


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
    yield from lines


def markdown_lines(result: CompileTime) -> Iterator[str]:
    yield f"**Compile time on {escape(result.target)}: {verdict_sentence(result)}.** {method_sentence(result)}"
    yield ""
    for headings, rows in ((SHADER_HEADINGS, shader_rows(result)), (PASS_HEADINGS, pass_rows(result))):
        if rows:
            yield from table(headings, [(code(name), *cells) for name, *cells in rows])
