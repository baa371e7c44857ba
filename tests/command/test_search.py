"""A search over a compiler that is built for each candidate."""

import json

from testkit.projects import command
from tests.command.conftest import source_with


def test_a_search_builds_its_candidates_and_goes_on_past_those_that_do_not_build(built):
    limit = "#if THRESHOLD > 8\n#error too high\n#endif\n#define FRAGILE_SIZE"
    built.repository.commit("Limit the threshold", source_with("#define FRAGILE_SIZE", limit))
    flags = ["experiment", "--vary", "padding=0,5", "--objective", "instructions", "--search", 4]

    report = json.loads(command(*flags, "--vary", "threshold=4,9", "--style", "json").stdout)

    outcomes = {tuple(each["values"]): each["targets"]["default"] for each in report["candidates"]}
    assert [outcomes[padding, "4"]["metrics"]["instructions"]["after"] for padding in "05"] == [970, 990]
    assert [outcomes[padding, "9"]["violations"] for padding in "05"] == [["4 programs newly failing"]] * 2
    assert report["conclusions"][-1].startswith("Every program failed with 2 candidates: ")
    assert "error: #error too high" in command(*flags, "--vary", "threshold=9,10", expect=2).stderr


def test_a_search_edits_constants_on_top_of_uncommitted_changes(built):
    table = "constants.gain = { file = 'src/toy.c', pattern = 'size - (\\d+) \\* folded' }\n"
    table += "constants.fragile = { file = 'src/toy.c', constant = 'FRAGILE_SIZE' }\n"
    built.edit_settings("knobs.threshold", table + "knobs.threshold")
    built.repository.write(source_with("arm <= THRESHOLD", "arm <= 2 * THRESHOLD"))
    flags = ["--vary", "gain=10,30", "--vary", "fragile=1", "--objective", "instructions", "--search", 2]

    report = json.loads(command("experiment", *flags, "--rev", "WORKTREE", "--style", "json").stdout)

    totals = {each["values"][0]: each["targets"]["default"]["metrics"]["instructions"] for each in report["candidates"]}
    assert {gain: total["after"] for gain, total in totals.items()} == {"10": 970, "30": 910}
    assert report["baseline_values"] == ["10", "0"]
