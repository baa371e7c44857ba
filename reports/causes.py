"""Reduces a compiler's error to its cause, so that like failures can be counted together."""

import re


def cause_of(error: str) -> str:
    """Returns an error without what differs from shader to shader: its place, and the numbers of values and blocks."""
    # The instruction is part of the place, unless the rest speaks of it as "it" or "this".
    error = re.sub(r"^word \d+(?:, Op[\w ]+: (?!it |its |this )|, |: )", "", error)
    error = re.sub(r"^(?:.*?:\d+|line \d+)(?::\d+)?: | \(?(?:at|on) (?:line|word|byte) \d+\)?| \(line \d+\)", "", error)
    return re.sub(r"\bb\d+\b", "b_", re.sub(r"%[\w.]+", "%_", error))
