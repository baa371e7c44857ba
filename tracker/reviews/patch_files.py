"""Reads patches as people save them: plain diffs, `git format-patch` files, and mail with its covers and replies."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ...reports.wording import some_of
from ...support.compression import unpack
from ...support.errors import InputError
from ...support.text import decode, without_colour
from .mail import Mail, MailReader

MAX_INPUT_SIZE = 32 << 20
MAX_PATCHES = 200

_SUFFIXES = (".patch", ".diff", ".mbox", ".mbx", ".eml", ".txt", ".gz", ".xz", ".bz2", ".zst")
_DIFF = re.compile(r"^(?:diff --git |--- [^\n]+\n\+\+\+ )", re.MULTILINE)
_DIFFSTAT = re.compile(r"\| +[^\n|]{1,200}\n \d+ files? changed")
_LOGGED_COMMIT = re.compile(r"^commit [0-9a-f]{40}", re.MULTILINE)
_BASE = re.compile(r"^base-commit: ([0-9a-f]{7,64})$", re.MULTILINE)
# "Re:", in any language, stands before the [PATCH] tag. What follows that tag is the patch's own title.
_REPLY = re.compile(r"(?:\[(?![^]]*PATCH)[^]]*\] *)*(?:re *:|(?!fwd?:)\w+(?:\[\d+\])? *:.*\[[^]]*PATCH)", re.IGNORECASE)
_TAGS = re.compile(r"(?:(?:fwd?: *)?\[[^]]*\] *)*", re.IGNORECASE)
_NUMBER = re.compile(r"\b(\d{1,4}) */ *(\d{1,4})\b")
_VERSION = re.compile(r"(?:\b|PATCH)v(\d{1,4})\b", re.IGNORECASE)
_COLOURED_DIFF = re.compile(r"^\x1b\[[0-9;]*m(?:diff --git|---) ", re.MULTILINE)


@dataclass(frozen=True)
class PatchFile:
    subject: str
    diff: str | None
    """None in a cover letter."""
    number: int | None = None
    total: int | None = None
    version: int = 1
    base: str | None = None


@dataclass(frozen=True)
class PatchSet:
    patches: list[PatchFile]
    title: str | None
    base: str | None
    """As `git format-patch --base` recorded it."""
    notes: list[str]


def read_patch_files(paths: Sequence[str]) -> dict[str, bytes]:
    """Reads the files. A folder stands for the patch files in it, and `-` for standard input."""
    files, room = {}, MAX_INPUT_SIZE
    for name in (name for path in paths for name in _files_of(path)):
        try:
            with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as stream:
                files[name] = stream.read(room + 1)
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from error
        if (room := room - len(files[name])) < 0:
            raise _too_large(name)
    return files


def _files_of(path: str) -> list[str]:
    if path == "-" or not Path(path).is_dir():
        return [path]
    try:
        found = [str(each) for each in Path(path).iterdir() if each.suffix.lower() in _SUFFIXES and each.is_file()]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not found:
        raise InputError(f"{path}: the folder holds no file that ends in {', '.join(_SUFFIXES)}")
    # So that 2.diff comes before 10.diff.
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def parse_patches(files: Mapping[str, bytes]) -> PatchSet:
    """Returns the patches in their latest versions: by number if they have numbers, or else in the order given."""
    found: list[PatchFile] = []
    room, reader = MAX_INPUT_SIZE, MailReader()
    for name, data in files.items():
        data = unpack(data, room, name)
        if (room := room - len(data)) < 0:
            raise _too_large(name)
        found += _patches_in(name, decode(data), reader)
    found = list(dict.fromkeys(found))
    if not any(each.diff for each in found):
        raise InputError(f"{', '.join(list(files)[:3])}: there is no patch here, as `git diff` or `diff -u` writes")

    notes: list[str] = []
    is_numbered = any(each.total for each in found if each.diff)
    found = _latest_series(found, notes) if is_numbered else _latest_of_each(found)
    patches = [each for each in found if each.diff]
    if len(patches) > MAX_PATCHES:
        raise InputError(f"a review takes at most {MAX_PATCHES} patches, and these are {len(patches):,}")
    title = next((each.subject for each in found if each.number == 0), None)
    return PatchSet(patches, title, next((each.base for each in found if each.base), None), notes)


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name}: the patches are larger than {MAX_INPUT_SIZE >> 20} MiB, which is the limit for a review"
    )


def _patches_in(name: str, text: str, reader: MailReader) -> Iterator[PatchFile]:
    for mail in reader.read(name, without_colour(text) if _COLOURED_DIFF.search(text) else text):
        if mail.subject is not None:
            if not _REPLY.match(mail.subject):
                patches = [_patch_in_mail(name, each) for each in reader.attached_to(name, mail) or [mail]]
                yield from (patch for patch in patches if patch.diff or patch.number == 0)
        elif diff := _diff_in(mail.body):
            if len(_LOGGED_COMMIT.findall(mail.body)) > 1:
                raise InputError(
                    f"{name}: this is a log of several commits. Give their range, or `git format-patch` it."
                )
            yield PatchFile("standard input" if name == "-" else Path(name).name, diff)


def _patch_in_mail(name: str, mail: Mail) -> PatchFile:
    subject, body = mail.subject or "", mail.body
    tags = found[0] if (found := _TAGS.match(subject)) else ""
    numbers, version = _NUMBER.search(tags), _VERSION.search(tags)
    number = int(numbers[1]) if numbers else None
    base = _BASE.search(body)
    return PatchFile(
        subject[len(tags) :] or Path(name).name,
        None if number == 0 else _diff_in(body),  # An interdiff in a cover letter is no patch.
        number,
        int(numbers[2]) if numbers else None,
        int(version[1]) if version else 1,
        base[1] if base else None,
    )


def _diff_in(text: str) -> str | None:
    """Returns the diff after the diffstat, if there is one, since a commit message may quote another diff."""
    diffstat = _DIFFSTAT.search(text)
    first = (diffstat and _DIFF.search(text, diffstat.end())) or _DIFF.search(text)
    return text[first.start() :].removesuffix("\n") + "\n" if first else None


def _latest_of_each(found: Sequence[PatchFile]) -> list[PatchFile]:
    """Keeps the highest version of each unnumbered patch."""
    latest: dict[str, int] = {}
    for each in found:
        latest[each.subject] = max(each.version, latest.get(each.subject, 0))
    return [each for each in found if each.version == latest[each.subject]]


def _latest_series(found: Sequence[PatchFile], notes: list[str]) -> list[PatchFile]:
    """Returns the newest series, in order. A patch that was resent alone replaces its older version."""
    if loose := [each for each in found if each.diff and not each.total]:
        raise InputError(f"'{loose[0].subject}' has no number, and the other patches do. Review them separately.")
    newest = max((each for each in found if each.diff), key=lambda each: each.version)
    chosen: dict[int, PatchFile] = {}
    for each in sorted(found, key=lambda each: -each.version):
        if each.number is None or (each.total != newest.total and each.version != newest.version):
            continue
        rival = chosen.setdefault(each.number, each)
        if each.total != newest.total or (rival.version == each.version and rival.subject != each.subject):
            other = newest if rival is each else rival
            raise InputError(f"'{other.subject}' and '{each.subject}' are from two series. Review them separately.")
        if rival.version == each.version:
            chosen[each.number] = each  # It was sent again, and the later one counts.
    if newest.version > 1 and (older := sorted(n for n, each in chosen.items() if n and each.version < newest.version)):
        notes.append(f"these patches have no v{newest.version}, so an older version is used: {_listed(older)}.")
    if missing := [number for number in range(1, (newest.total or 0) + 1) if number not in chosen]:
        notes.append(f"the series has {newest.total} patches, and these are missing: {_listed(missing)}.")
    return [chosen[number] for number in sorted(chosen)]


def _listed(numbers: Sequence[int]) -> str:
    return some_of(list(map(str, numbers)), shown=10)
