"""Our reports against the recorded output of shader-db's own scripts, where that is beside the repository."""

import re
import shlex
from pathlib import Path

import pytest

from tests.reports.logs import invoke

CASES = sorted(path.parent for path in (Path(__file__).parents[3] / "shared/reports").glob("*/command.txt"))
if not CASES:
    pytest.skip("the scripts' recorded output is not in ../shared/reports", allow_module_level=True)

# Lines that list names or break ties in the order of a hash table.
IN_HASH_ORDER = re.compile(r"shader_test \[\d+\]|^\S+, \S+(,|$)")


def comparable(line):
    """A line without what we correct in place: colour, suffixes, and the percentages of Increases and Decreases."""
    line = re.sub(r"\x1b\[[0-9;]*m| \((spills|scheduled): .*", "", line)
    if " (in shaders/" in line:
        # Of programs that tie for an extreme, the script names any.
        return line.partition(":")[0] + " has an extreme"
    return re.sub(r"^([A-Za-z ]+: \d+) \([\d.]+ %\)$", r"\1", line)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, monkeypatch):
    monkeypatch.chdir(case)
    arguments = shlex.split((case / "command.txt").read_text())[1:]
    result = invoke("report", *arguments)
    assert result.exit_code == 0
    ours = [comparable(line) for line in result.stdout.splitlines()]
    if not (case / "expected.txt").exists():
        assert_instruction_total(case, invoke("report", *arguments, "--ignore-loops").stdout)
        return
    recorded = (case / "expected.txt").read_text(encoding="utf-8")
    # The script counts an early preamble as harm.
    recorded = re.sub(r"(?m)^(total )?early-preamble .*(\n.+)*", "", recorded).splitlines()
    expected = [comparable(line) for line in recorded if line and not IN_HASH_ORDER.search(line)]
    # The 2018 report.py had its own order of metrics; ours is that of 2022.
    remaining = ours if case.name == "intel2018-peer2018" else iter(ours)
    assert [line for line in expected if line not in remaining] == []


def assert_instruction_total(case, report):
    """For logs that the scripts cannot read, adds up one metric independently."""

    def counts(path):
        if path.suffix == ".txt":
            found = re.findall(r"^(.+) shader: (\d+) instrs", path.read_text(), re.MULTILINE)
            return {key: int(value) for key, value in found}
        header, *rows = (line.split(",") for line in path.read_text().splitlines())
        column = next(index for index, name in enumerate(header) if name.startswith("Instruction"))
        return {(row[0], row[2], row[6]): int(row[column]) for row in rows if row != header}

    before, after = (counts(next(case.glob(f"{side}.*"))) for side in ("before", "after"))
    shared = before.keys() & after.keys()
    assert f": {sum(before[key] for key in shared)} -> {sum(after[key] for key in shared)} (" in report
