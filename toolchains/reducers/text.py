"""Shrinks source text, for compilers that read nothing else."""

from functools import partial

from .candidates import Edit, Test, try_in_chunks


def shrink_text(data: bytes, test: Test) -> None:
    """Deletes blocks in braces, then the braces around blocks, and runs of lines."""
    lines = [line for line in data.splitlines(keepends=True) if line.strip()]

    def delete(numbers: set[int]) -> bool:
        kept = [line for number, line in enumerate(lines) if number not in numbers]
        # Unbalanced braces cannot compile, and the compilers need not be asked.
        if is_kept := sum(map(_opens, kept)) == sum(map(_opens, lines)) and test(b"".join(kept)):
            lines[:] = kept
        return is_kept

    def delete_blocks(only_braces: bool, chunk: slice) -> bool:
        chosen = _blocks(lines)[chunk]
        if only_braces:
            return delete({number for head, brace, end in chosen for number in (head, brace, end)})
        return delete({number for head, _, end in chosen for number in range(head, end + 1)})

    edits = [
        Edit(lambda: len(_blocks(lines)), partial(delete_blocks, False)),
        Edit(lambda: len(lines), lambda chunk: delete(set(range(chunk.start, chunk.stop)))),
        Edit(lambda: len(_blocks(lines)), partial(delete_blocks, True)),
    ]
    while try_in_chunks(edits):
        pass


def _opens(line: bytes) -> int:
    return line.count(b"{") - line.count(b"}")


def _blocks(lines: list[bytes]) -> list[tuple[int, int, int]]:
    """Returns the lines of each block's head, opening brace and closing brace. A lone brace's head is above it."""
    blocks, open_at = [], []
    for number, line in enumerate(lines):
        open_at += [number] * _opens(line)
        for _ in range(min(-_opens(line), len(open_at))):
            brace = open_at.pop()
            blocks.append((max(brace - (lines[brace].strip() == b"{"), 0), brace, number))
    return blocks
