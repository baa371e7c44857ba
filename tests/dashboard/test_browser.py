"""Walks the dashboard in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from shaderdelta.service.regressions import accept_regression, list_regressions, reopen_regression
from shaderdelta.service.reviews import start_review
from shaderdelta.service.values import RegressionState
from testkit.projects import queue, threshold
from testkit.waiting import wait_until
from tests.dashboard.browsing import copied, go, menu, program
from tests.dashboard.toy import HOSTILE

MINUS = "\N{MINUS SIGN}"
WHERE_THE_FOCUS_IS = """target => {
  const focused = document.activeElement;
  const styles = [focused, focused.parentElement].map((element) => getComputedStyle(element));
  const isMarked = styles.some((style) => style.outlineStyle != "none" || style.boxShadow != "none");
  const isSeen = isMarked || focused === document.body;
  return [focused === target, isSeen ? null : focused.outerHTML];
}"""
TWO_FRAMES = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => requestAnimationFrame(done))))"


def tab_to(page, target):
    """Fails if Tab never gets there, or passes through something whose focus cannot be seen."""
    expect(target).to_be_visible()
    element = target.element_handle()
    for _ in range(100):
        page.keyboard.press("Tab")
        has_arrived, unseen = element.evaluate(WHERE_THE_FOCUS_IS)
        assert unseen is None
        if has_arrived:
            return
    pytest.fail(f"Tab does not reach {target}")


def test_the_keyboard_alone_gets_from_the_overview_to_a_program_and_starts_an_experiment(page):
    page.goto("/")
    tab_to(page, page.get_by_role("button", name="Skip to the page"))
    page.keyboard.press("Enter")
    tab_to(page, page.locator(".commits").get_by_role("link", name=HOSTILE))
    page.keyboard.press("Enter")
    expect(program(page)).to_contain_text(HOSTILE)
    tab_to(page, program(page, 1))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("many/s00.ir FS")
    tab_to(page, page.locator("#source .listing"))

    tab_to(page, page.locator("#menu").get_by_role("link", name="Experiments"))
    page.keyboard.press("Enter")
    tab_to(page, page.locator(".dash-dropdown"))
    page.keyboard.press("Enter")
    expect(page.locator(".dash-dropdown-search")).to_be_focused()
    page.keyboard.type("jumps")
    options = page.locator(".dash-dropdown-content").get_by_role("option")
    expect(options).to_have_count(1)
    # A frame after its options change, the dropdown takes the focus back to the search.
    page.evaluate(TWO_FRAMES)
    page.keyboard.press("ArrowDown")
    expect(options.locator("input")).to_be_focused()
    page.keyboard.press("Space")
    expect(page.get_by_label("Values").first).to_have_attribute("placeholder", "false")
    tab_to(page, page.get_by_role("button", name="Start experiment"))
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_be_visible()


def test_from_the_overview_to_the_affected_programs(page):
    go(page, "/")
    rows = page.locator(".commits tbody tr")
    expect(rows.locator(".subject")).to_have_text(["Break jumps", "Mistype", HOSTILE, "Start"])
    expect(rows.nth(0).locator(".badge")).to_have_text(["1 LOST", "regression, open"])
    expect(rows.nth(1)).to_contain_text("Expected ']'")
    expect(rows.nth(2).locator(".bars")).to_have_text(["✓ 34", "✕ 34"])

    page.get_by_role("link", name="gen9").click()
    expect(rows.nth(2).locator(".bars")).to_have_text(["✓ 68", "✕ 68"])
    page.go_back()
    expect(rows.nth(2).locator(".bars").first).to_have_text("✓ 34")
    page.locator(".tiles a", has_text="registers").click()
    wait_until(lambda: page.evaluate("document.querySelector('.js-plotly-plot')?.data?.[0].y") == [289, 323, None, 323])

    expect(page.locator(".barlayer .point")).to_have_count(8)
    point = page.locator(".scatterlayer .point").nth(1)
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(HOSTILE)
    point.click(force=True)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".totals tbody tr").first).to_contain_text(f"31,495 → 31,155{MINUS}1.08% ✓✓ 34")
    expect(program(page)).to_have_text(f"many/{HOSTILE}.ir FS")
    expect(page.locator(".grid td").nth(1)).to_have_text(f"20 → 10 ({MINUS}50.00%) ✓")
    assert "total instructions in shared programs: 31495 -> 31155" in copied(page, "Copy as commit message")

    program(page).press("Enter")
    expect(page.locator("h1")).to_have_text(f"many/{HOSTILE}.ir FS")


def test_running_a_threshold_experiment(page):
    menu(page, "Experiments")
    page.locator(".dash-dropdown").first.click()
    page.get_by_role("option", name="fold.threshold").click()
    expect(page.locator(".help").first).to_contain_text("now 4.")
    expect(page.get_by_label("Values").first).to_have_attribute("placeholder", "0, 2, 4, 8, 16")
    expect(page.locator(".axis")).to_have_count(2)
    page.get_by_label("Baseline").fill("nonsense")
    page.get_by_role("button", name="Start experiment").click()
    expect(page.locator("#message")).to_contain_text("nonsense")

    page.get_by_label("Baseline").fill("HEAD~3")
    page.get_by_label("Values").first.fill("1, 3, 9")
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_label("Name").press("Enter")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".verdict")).to_contain_text("Recommended: fold.threshold=9, which is 1.11% better")
    expect(page.locator(".candidates .chosen")).to_contain_text("9recommended")
    expect(page.locator(".js-plotly-plot").first.locator(".scatterlayer .point")).to_have_count(8)  # with the baseline


def test_finding_two_runs_to_compare(page):
    go(page, "/runs?target=gen9")
    for side, commit, subject in (("before", "main~3", "Start"), ("after", "main", "Break jumps")):
        page.get_by_label("Commit", exact=True).fill(commit)
        expect(page.locator(".runs tbody tr").last).to_contain_text(subject)
        expect(page.locator(".runs tbody tr", has_not_text=subject)).to_have_count(0)
        page.get_by_role("link", name=side).last.click()
        expect(page.locator(".runs .chosen")).to_have_text(side)
    page.locator("main").get_by_role("link", name="Compare").click()
    expect(page).to_have_url(re.compile(r"/compare\?before=2&after=8"))
    expect(page.locator(".verdict")).to_contain_text("2 programs LOST")


def test_what_is_being_typed_survives_another_users_acceptance(page, own_toy):
    menu(page, "Regressions")
    mine = page.locator("tbody tr", has_text="Break jumps").filter(has_text="vega")
    mine.get_by_role("button", name="Accept").click()
    expect(page.locator("#message")).to_contain_text("needs a note")
    page.get_by_label("Search").fill("half a name")
    mine.get_by_label("Note").fill(HOSTILE[:10])

    tracker = own_toy.tracker()
    [theirs] = list_regressions(tracker, RegressionState.OPEN, target="gen9")
    accept_regression(tracker, theirs.id, "Known", None)
    expect(page.get_by_role("link", name="accepted 1")).to_be_visible()
    reopen_regression(tracker, theirs.id)
    expect(page.get_by_role("link", name="accepted 0")).to_be_visible()
    expect(page.get_by_label("Search")).to_have_value("half a name")
    page.keyboard.type(HOSTILE[10:])
    page.keyboard.press("Enter")

    page.get_by_role("link", name="accepted 1").click()
    expect(mine.locator(".note")).to_contain_text(HOSTILE)
    mine.get_by_role("button", name="Reopen").click()
    expect(page.get_by_text("There are no accepted regressions.")).to_be_visible()


def test_on_a_phone_the_search_leads_to_a_shader_and_no_page_scrolls_sideways(page):
    def arrive(sign):
        expect(page.locator(sign).first).to_be_visible()
        page.wait_for_function("document.documentElement.scrollWidth <= 390")

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("Search").fill(f"many/{HOSTILE}.ir FS")
    page.get_by_label("Search").press("Enter")
    arrive("#search td a")
    page.locator("#search td a").first.click()
    arrive("#shader .point")
    page.locator("#shader .scatterlayer .point").nth(1).click(force=True)
    arrive("#history td")
    page.get_by_role("link", name="Back to the comparison").click()
    arrive(".heat-map")
    for address, sign in {"/corpus": ".names", "/": ".commits", "/experiments": ".axis", "/queue": ".failures"}.items():
        go(page, address)
        arrive(sign)
    page.set_viewport_size({"width": 1280, "height": 900})


def test_the_theme_switches_and_is_remembered(page):
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(246, 247, 250)")
    page.get_by_role("button", name="Theme").press("Enter")
    page.reload()
    expect(body).to_have_css("background-color", "rgb(15, 18, 26)")


def test_a_review_is_cancelled_and_resumed_as_one(page, own_toy, tmp_path):
    gate = tmp_path / "gate"
    own_toy.write_shaders({"gated.ir": f"size=20 gate={gate}"})
    review = start_review(own_toy.tracker(), ["main~3..main~2"])
    own_toy.write_shaders({"gated.ir": None})
    go(page, f"/review?id={review.id}")
    page.locator("#review").get_by_role("button", name="Cancel").click()
    expect(page.locator("#review")).to_contain_text("This review was cancelled")
    menu(page, "Queue")
    page.locator(".units").get_by_role("button", name="Resume").click()
    expect(page.locator(".units .badge")).to_have_text("pending")
    page.locator(".units a").click()
    expect(page.locator(".progress")).to_contain_text("% done")
    gate.touch()
    expect(page.locator(".patches")).to_contain_text("instructions -")


def test_the_queue_cancels_and_retries_and_pages_fill_in(page, own_toy, tmp_path):
    gate = tmp_path / "gate"
    menu(page, "Queue")
    own_toy.git("switch", "--quiet", "--create", "later", "main~3")
    own_toy.write({"shaders/many/slow.ir": f"size=20 arm=3 gate={gate}"})
    own_toy.commit("Add a slow shader")
    own_toy.commit("Raise again", threshold(3))
    before, after = queue(own_toy.tracker(), "HEAD~..HEAD")
    own_toy.git("switch", "--quiet", "main")
    wait_until(gate.with_suffix(".reached").exists)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The queue is empty.")).to_be_visible()
    page.locator(".failures tr", has_text="Add a slow shader").get_by_role("button", name="Retry").click()
    expect(page.locator(".batches")).to_contain_text("Add a slow shader")
    expect(page.get_by_role("heading", name="Workers")).to_be_visible()
    page.locator(".failures tr", has_text="Raise again").get_by_role("button", name="Retry").click()
    expect(page.locator(".batches")).to_contain_text("Raise again")

    go(page, f"/compare?before={before.id}&after={after.id}&grouped=no")
    expect(page.locator(".progress")).to_contain_text("Measuring")
    gate.touch()
    expect(page.locator(".progress")).to_have_count(0)
    expect(page.locator(".program-link")).to_have_text(["many/slow.ir FS", "water/foam.ir FS"])
