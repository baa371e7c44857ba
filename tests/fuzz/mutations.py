"""Makes small random edits that keep most of a file's structure, so that they get past a parser's first checks."""

import re
import struct
import zlib
from array import array
from collections import defaultdict
from contextlib import suppress

from testkit.archives import HEADER, raw_entry

_TOKEN = re.compile(rb"[%@!]?[\w.]+|\s+|.", re.S)
_NUMBERS = (0, 1, 2, 3, 4, 8, 16, 31, 32, 33, 64, 255, 0xFFFF, 0x10000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_ODD_TOKENS = [
    b"-1",
    b"1e999",
    b"nan",
    b"9" * 20,
    b"9" * 5000,
    b"\0",
    b"\xff",
    b"\r",
    b"\t",
    *map(str.encode, "é²٣\ufeff"),
]
_EDITS_AT_ONCE = (1, 1, 1, 2, 4)
_MAX_TEXT_LENGTH = 1 << 16  # Or repeated tokens would multiply from edit to edit.
_SPIRV_HEADER_SIZE = 20


def _edit_sequence(rng, items, spares):
    """Drops, repeats, moves or adds a line or an instruction, or ends there."""
    at = rng.randrange(len(items))
    match rng.randrange(12):
        case 0 | 1 | 2:
            del items[at]
        case 3 | 4:
            items.insert(rng.randrange(len(items)), items[at])
        case 5 | 6 | 7:
            item = items.pop(at)
            items.insert(rng.randrange(len(items) + 1), item)
        case 8:
            del items[at + 1 :]
        case _:
            items.insert(at, rng.choice(spares))


class TextMutator:
    """Works on tokens and lines, and takes new ones from the seeds and from `words`."""

    def __init__(self, seeds, words=()):
        self._lines = sorted({line for seed in seeds for line in seed.splitlines(keepends=True)})
        numbers = [b"%d" % number for number in _NUMBERS]
        self._tokens = sorted({*words, *numbers, *(token for line in self._lines for token in _TOKEN.findall(line))})
        self._alike = defaultdict(list)
        for token in self._tokens:
            self._alike[_family(token)].append(token)

    def __call__(self, rng, data):
        for _ in range(rng.choice(_EDITS_AT_ONCE)):
            lines = data.splitlines(keepends=True) or [b"\n"]
            if rng.random() < 0.3:
                _edit_sequence(rng, lines, self._lines)
            else:
                at = rng.randrange(len(lines))
                lines[at] = self._edit_line(rng, lines[at], lines)
            data = b"".join(lines)[:_MAX_TEXT_LENGTH]
        return data

    def _edit_line(self, rng, line, lines):
        tokens = _TOKEN.findall(line)
        at = rng.choice([index for index, token in enumerate(tokens) if token.strip()] or [0])
        old = tokens[at]
        nearby = [token for token in _TOKEN.findall(rng.choice(lines)) if _family(token) == _family(old)]
        alike = self._alike.get(_family(old), [b""])
        pools = [[b"", old * 2, old * 300], _ODD_TOKENS, self._tokens, alike, alike, alike, nearby, nearby]
        tokens[at] = rng.choice(rng.choice(pools) or alike)
        if rng.random() < 0.2:  # Changing a type wherever the line has it keeps the line consistent.
            tokens = [tokens[at] if token == old else token for token in tokens]
        return b"".join(tokens)


def _family(token):
    """Numbers, integer types, dotted names and other words each stand in for their like."""
    return re.sub(rb"\d+", b"0", token) if re.fullmatch(rb"[a-z]?\d+", token) else (token[:1], b"." in token)


class SpirvMutator:
    """Works on words and instructions, and takes new instructions from the seeds."""

    def __init__(self, seeds, words=()):
        self._spares = [instruction for seed in seeds for instruction in _instructions(seed)]

    def __call__(self, rng, data):
        instructions = _instructions(data)
        for _ in range(rng.choice(_EDITS_AT_ONCE)):
            if not instructions:
                break
            if rng.random() < 0.25:
                _edit_sequence(rng, instructions, self._spares)
            else:
                at = rng.randrange(len(instructions))
                instructions[at] = self._edit_instruction(rng, list(instructions[at]), rng.choice(instructions))
        words = [word for head, *rest in instructions for word in (len(rest) + 1 << 16 | head & 0xFFFF, *rest)]
        return data[:_SPIRV_HEADER_SIZE] + array("I", words).tobytes()

    def _edit_instruction(self, rng, words, other):
        at = rng.randrange(1, len(words)) if len(words) > 1 else 0
        match rng.randrange(8):
            case 0:
                words[0] = rng.randrange(405)
            case 1:
                words[at] = rng.choice(_NUMBERS)
            case 2:
                words[at] ^= 1 << rng.randrange(32)
            case 3:
                words[at] = rng.randrange(90)
            case 4:
                words.append(rng.choice(other))
            case 5 if at:
                words.pop()
            case _:
                words[at] = rng.choice(other[1:] or [0])
        return words


def _instructions(data):
    words, position, found = array("I", data[_SPIRV_HEADER_SIZE : len(data) & ~3]), 0, []
    while position < len(words):
        end = position + max(words[position] >> 16, 1)
        found.append(words[position:end].tolist())
        position = end
    return found


class ArchiveMutator:
    """Edits what an entry of a Fossilize archive holds, under a right checksum, or else damages the container."""

    def __init__(self, seeds, words=()):
        self._entries = [entry for seed in seeds for entry in _split_entries(seed)]
        self._text = TextMutator([payload.partition(b"\0")[0] for _, payload in self._entries], words)

    def __call__(self, rng, data):
        entries = _split_entries(data) or [rng.choice(self._entries)]
        at = rng.randrange(len(entries))
        name, payload = entries[at]
        text, end, binary = payload.partition(b"\0")
        kind = rng.randrange(8)
        if kind == 0:
            _edit_sequence(rng, entries, self._entries)
        elif kind == 1 and binary:
            entries[at] = name, text + end + _damaged(rng, binary)
        elif kind < 6:
            entries[at] = name, self._text(rng, text.replace(b", ", b",\n")) + end + binary
        data = HEADER + b"".join(raw_entry(*name, payload, deflate=rng.random() < 0.5) for name, payload in entries)
        return _damaged(rng, data) if kind >= 6 else data


def _damaged(rng, data):
    at = rng.randrange(len(data))
    noise = rng.choice([rng.randbytes(1), bytes(8), struct.pack("<I", rng.choice(_NUMBERS))])
    return data[:at] + rng.choice([b"", data[at + 1 :], noise + data[at:], *[noise + data[at + len(noise) :]] * 4])


def _split_entries(data):
    """Returns the tag, hash and payload of each entry, up to the first that is damaged."""
    entries, offset = [], len(HEADER)
    with suppress(struct.error, zlib.error, ValueError):
        while True:
            tag, hash, size, compression, _, _ = struct.unpack_from("<24s16s4I", data, offset)
            stored = data[offset + 56 : (offset := offset + 56 + size)]
            name = abs(int(tag, 16)), abs(int(hash, 16))
            entries.append((name, zlib.decompress(stored) if compression == 2 else stored))
    return entries
