"""The pages of experiments say what was measured, and lose nothing that was typed."""

import pytest
from playwright.sync_api import expect

from shaderdelta.service.experiments import NameTakenError, finish_experiment, get_experiment, outline
from shaderdelta.support.errors import InputError
from tests.dashboard.reading import components_of, drawn_now, perform, text_of


def test_an_experiments_page_and_its_row_in_the_list(project):
    tracker = project.tracker()
    row = {"knobs0": "fold.threshold", "values0": "4, 8", "name": "100% folds", "only": "water/*"}
    perform("experiment", tracker, **row, objective="vgprs", by="nightly")  # Nothing is known of its metrics yet.
    with pytest.raises(NameTakenError, match=r"Choose a new name\.$"):
        perform("experiment", tracker, **row, objective="registers")
    with pytest.raises(InputError, match="vgprs is not reported"):
        finish_experiment(tracker, get_experiment(tracker, "100% folds"))
    address = "/experiment?name=100%25+folds"
    assert "Objective instructions registers The metric vgprs is not" in text_of(drawn_now(tracker, address))

    finish_experiment(tracker, get_experiment(tracker, "100% folds"), "instructions")
    page = drawn_now(tracker, f"{address}&objective=instructions")
    assert "Only these shaders: 'water/*'" in text_of(page)
    assert "the same code as each other, but not as the baseline" in text_of(page)
    chart = next(part for part in components_of(page) if getattr(part, "_type", "") == "Chart")
    assert (chart.data[0]["x"], chart.data[0]["y"]) == ([2, 4, 8], [0, -20 / 700, -20 / 700])
    assert chart.layout["annotations"][0]["text"] == "baseline: 2"

    perform("experiment", tracker, **row | {"name": "plain"})
    finish_experiment(tracker, get_experiment(tracker, "plain"))
    perform("experiment", tracker, knobs0="fold.threshold", name="search", search="3", seed="7")
    design = outline(tracker, get_experiment(tracker, "search")).design
    assert (design.axes[0].values, design.search, design.seed) == (("0", "1", "2", "4", "8"), 3, 7)
    listed = text_of(drawn_now(tracker, "/experiments"))
    assert "search pending fold.threshold: a search of 3 candidates all" in listed
    assert "plain The data supports no change done fold.threshold: 2 candidates 'water/*'" in listed
    for text in ("NIGHT", "%25"):
        listed = text_of(drawn_now(tracker, f"/experiments?filter={text}"))
        assert "100% folds broken" in listed and "nightly" in listed and "plain" not in listed


def test_choosing_a_knob_keeps_typed_values_and_five_columns_fit_a_phone(page):
    page.goto("/experiments")
    for place, knob in enumerate(("faults.jumps", "fold.threshold")):
        page.locator(".axis").nth(place).get_by_label("Values").fill(("false, true", "0, 1, 3, 4, 9")[place])
        page.locator(".dash-dropdown").nth(place).click()
        page.get_by_role("option", name=knob).click()
        expect(page.locator(".axis .help").nth(place)).to_contain_text("Takes")
    expect(page.get_by_label("Values").nth(1)).to_have_attribute("placeholder", "0, 2, 4, 8, 16")
    expect(page.get_by_label("Values").nth(1)).to_have_value("0, 1, 3, 4, 9")
    page.get_by_label("Only these shaders").fill("sky/*")
    page.get_by_role("button", name="Start experiment").click()
    expect(page.locator(".verdict")).to_be_visible()

    size = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    try:
        expect(page.locator(".heat-map").first.locator(".heat")).to_have_count(10)
        assert page.locator(".scrolls:has(.heat-map)").first.evaluate("box => box.scrollWidth <= box.clientWidth")
    finally:
        page.set_viewport_size(size)
