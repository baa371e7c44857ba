"""Patches as git writes them, and then as mail programs and editors leave them."""

import base64
import gzip
import lzma
import quopri
import re

import pytest

from shaderdelta.support.errors import UserError
from shaderdelta.tracker.patched_trees import PatchedTrees
from shaderdelta.tracker.reviews import patch_files
from shaderdelta.tracker.reviews.patch_files import parse_patches, read_patch_files
from testkit.projects import ToyProject

LONG_LINE = "naïve = " + "x" * 100 + " \n"
QUOTED_DIFF = "The old way was:\n\n--- a/none\n+++ b/none\n@@ -1 +1 @@\n-a\n+b"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A cover letter and three patches, each of which needs the one before."""
    with ToyProject(tmp_path_factory.mktemp("series")) as project:
        base = project.git("rev-parse", "HEAD")
        for count, body in enumerate(["", QUOTED_DIFF, "From here on, more."], 1):
            project.commit(f"Step {count}\n\n{body}", {"notes.txt": LONG_LINE * count, "data.bin": bytes(count)})
        folder = tmp_path_factory.mktemp("patches")
        project.git("format-patch", "--cover-letter", f"--base={base}", "-o", str(folder), base)
        mails = [
            path.read_bytes().replace(b"*** SUBJECT HERE ***", b"Three steps") for path in sorted(folder.iterdir())
        ]
        yield project, base, mails, folder


def encoded(mail, name, encode):
    head, body = mail.split(b"\n\n", 1)
    head = b"\n".join(line for line in head.split(b"\n") if not line.startswith(b"Content-Transfer"))
    return b"%s\nContent-Transfer-Encoding: %s\n\n%s\n\n" % (head, name, encode(body.replace(b"\n", b"\r\n")))


def reply(mail):
    return mail.replace(b"Subject: ", b"Subject: Re: ").replace(b"xxxx", b"yyyy")


def attached(mail):
    head, _ = mail.split(b"\n\n", 1)
    head = b"\n".join(line for line in head.split(b"\n") if not line.startswith(b"Content-"))
    return (
        b'%s\nContent-Type: multipart/mixed; boundary="B"\n\n--B\n\nSee the file.\n--B\n'
        b'Content-Type: application/octet-stream; name="x.patch"\nContent-Transfer-Encoding: base64\n\n%s--B--\n\n'
    ) % (head, base64.encodebytes(mail))


SAVED = {
    "mbox": lambda mails: [b"".join(mails)],
    "a damaged first line": lambda mails: [b">" + b"".join(mails)],
    "a title line for the first": lambda mails: [b"The series\n\n" + b"".join(mails).partition(b"\n")[2]],
    "files out of order": lambda mails: mails[::-1],
    "mbox out of order, with replies": lambda mails: [b"".join([*mails[::-1], *map(reply, mails)])],
    "each received twice": lambda mails: [b"".join(mails * 2)],
    "CRLF and BOM": lambda mails: [b"\xef\xbb\xbf" + mail.replace(b"\n", b"\r\n") for mail in mails],
    "UTF-16": lambda mails: [b"".join(mails).decode().encode("utf-16")],
    "quoted-printable": lambda mails: [b"".join(encoded(m, b"quoted-printable", quopri.encodestring) for m in mails)],
    "base64": lambda mails: [b"".join(encoded(mail, b"base64", base64.encodebytes) for mail in mails)],
    "attachments": lambda mails: [mails[0] + b"".join(map(attached, mails[1:]))],
    "a series attached to one message": lambda mails: [attached(b"".join(mails))],
    "single messages": lambda mails: [mail.split(b"\n", 1)[1] for mail in mails],
    "compressed": lambda mails: [gzip.compress(b"".join(mails))],
    "xz": lambda mails: [lzma.compress(b"".join(mails))],
    "in colour": lambda mails: [re.sub(rb"(?m)^(diff --git|\+na).*", b"\x1b[1m\\g<0>\x1b[m", b"".join(mails))],
    "a list's tag and an older version": lambda mails: [
        b"".join(mail.replace(b"[PATCH ", b"[Mesa-dev] [PATCH v2 ") for mail in mails),
        b"".join(mail.replace(b"xxxx", b"old!") for mail in mails),
    ],
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_tree(made, way):
    project, base, mails, _ = made
    found = parse_patches({str(index): data for index, data in enumerate(SAVED[way](mails))})
    assert [patch.subject for patch in found.patches] == ["Step 1", "Step 2", "Step 3"]
    assert (found.title, found.base, found.notes) == ("Three steps", base, [])
    trees, tree = PatchedTrees(project.tracker()), base
    for patch in found.patches:
        tree = trees.apply(tree, patch.diff.encode())
    assert tree == project.git("rev-parse", "HEAD^{tree}")


@pytest.mark.parametrize(
    ("subject", "titles"),
    [
        ("[PATCH] sv: lower system values", ["sv: lower system values"]),
        ("[Mesa-dev] [PATCH v2] re: match [PATCH] tags", ["re: match [PATCH] tags"]),
        ("aw: no tag", ["aw: no tag"]),
        ("Fwd: [PATCH] nir: fold", ["nir: fold"]),
        ("[PATCH] =?ISO-8859-1?q?na=EFve?=", ["naïve"]),
        ("Re: [PATCH] nir: fold", []),
        ("SV: [PATCH] nir: fold", []),
        ("[Mesa-dev] Re: nir: fold", []),
    ],
)
def test_only_a_prefix_before_the_tag_makes_a_reply(subject, titles):
    mails = {
        name: f"Subject: {line}\n\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n".encode()
        for name, line in {"first": "[PATCH] First", "second": subject}.items()
    }
    assert [patch.subject for patch in parse_patches(mails).patches] == ["First", *titles]


def test_a_folder_stands_for_its_patches(made, tmp_path):
    assert len(parse_patches(read_patch_files([str(made[3])])).patches) == 3
    for name in ("10.diff", "2.DIFF", "notes.md"):
        (tmp_path / name).write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b")
    assert [each.subject for each in parse_patches(read_patch_files([str(tmp_path)])).patches] == ["2.DIFF", "10.diff"]


def test_a_missing_or_resent_patch_is_noted(made):
    _, first, second, third = made[2]
    assert parse_patches({"mbox": first + third}).notes == ["the series has 3 patches, and these are missing: 2."]
    resent = second.replace(b"[PATCH ", b"[PATCH v2 ").replace(b"Step 2", b"Better")
    found = parse_patches({"mbox": first + second + third + resent})
    assert [patch.subject for patch in found.patches] == ["Step 1", "Better", "Step 3"]
    assert found.notes == ["these patches have no v2, so an older version is used: 1, 3."]


def test_what_is_no_series_is_refused_with_the_cause(made, monkeypatch):
    project, base, mails, _ = made
    cases = {
        "there is no patch here": mails[0],
        "from two series": mails[1] + mails[1].replace(b"Step 1", b"Another"),
        "a log of several commits": project.git("log", "--patch", f"{base}..").encode(),
        "the file is damaged or cut off": gzip.compress(mails[1])[:40],
        "larger than 1 MiB": gzip.compress(bytes(2 << 20)),
    }
    monkeypatch.setattr(patch_files, "MAX_INPUT_SIZE", 1 << 20)
    for cause, data in cases.items():
        with pytest.raises(UserError, match=cause):
            parse_patches({"saved.mbox": data})
