"""In Chromium, a page shows what its address says, however the user got there."""

import random
import re
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from dash import html
from playwright.sync_api import TimeoutError as NeverCameTrue
from playwright.sync_api import expect

from shaderdelta.dashboard import urls
from tests.dashboard.browsing import go, program
from tests.dashboard.reading import components_of, drawn, text_of

COMPARISON = "/compare?before=1&after=3"
# The links and the cells of the sections, and the filter boxes. A listing's cells are not the server's components.
SHOWN = """() => {
  const all = (selector) => [...document.querySelectorAll(`.section ${selector}`)];
  return [
    all("a").map((link) => link.getAttribute("href")),
    all("td:not(.listing *)").map((cell) => cell.textContent.replace(/\\s/g, "")),
    all("[type=search]").map((box) => box.value),
  ];
}"""
LINKS = {
    "/compare": (".grid th a", ".grid td a", ".pager a", ".tabs a", ".totals a", ".heat-map a", "small a"),
    "/program": (".tabs a", ".subhead a[href*='/compare']"),
}


def address_of(page):
    return page.evaluate("location.pathname + location.search")


def freshly_drawn(tracker, address):
    parts, query = list(components_of(drawn(tracker, address))), urls.Query(urlsplit(address).query)
    return [
        [part.href for part in parts if isinstance(part, html.A)],
        [text_of(part).replace(" ", "") for part in parts if isinstance(part, html.Td)],
        [query.get(part.name, "") for part in parts if getattr(part, "_type", "") == "SearchBox"],
    ]


def settled(page, tracker):
    """Waits until the page is what the server draws for its address, and returns that."""
    expected = freshly_drawn(tracker, address_of(page))
    with suppress(NeverCameTrue):  # The assertion then shows the difference.
        page.wait_for_function(f"all => JSON.stringify(all) == JSON.stringify(({SHOWN})())", arg=expected, polling=100)
    assert page.evaluate(SHOWN) == expected, page.url
    return expected


def test_random_clicks_backs_and_reloads_show_what_a_fresh_load_does(page, own_toy):
    tracker, chance = own_toy.tracker(), random.Random(1)
    go(page, f"{COMPARISON}&grouped=no")
    start, visited = page.evaluate("navigation.currentEntry.index"), set()
    moves = ["click"] * 14 + ["type"] * 3 + ["back"] * 4 + ["flick"] * 2 + ["reload"] * 2
    chance.shuffle(moves)
    for move in moves:
        shown, place = settled(page, tracker), page.evaluate("navigation.currentEntry.index")
        visited.add(address := address_of(page))
        if move == "reload":
            page.reload()
            assert (settled(page, tracker), address_of(page)) == (shown, address)
        elif move == "back" and place > start:
            page.go_back()
        elif move == "flick" and place > start:  # Forward again, before the server has answered.
            page.evaluate("async () => { await navigation.back().finished; await navigation.forward().finished; }")
            assert address_of(page) == address
        elif move == "type" and shown[2]:
            page.get_by_label("Filter by name").fill(text := chance.choice(["many/", "S1", "water", "no such", ""]))
            page.wait_for_function("text => (new URL(location).searchParams.get('filter') ?? '') == text", arg=text)
        else:
            kinds = (page.locator(f".section {kind}") for kind in LINKS[urlsplit(address).path])
            links, count = chance.choice([(links, count) for links in kinds if (count := links.count())])
            links.nth(chance.randrange(count)).dispatch_event("click")
    settled(page, tracker)
    assert len(visited) > 7


def test_sorting_filter_and_page_last_through_tabs_and_a_programs_page(page):
    go(page, f"{COMPARISON}&grouped=no&metric=instructions")
    page.get_by_label("Filter by name").press_sequentially("MANY/S")
    expect(program(page)).to_have_text("many/s00.ir FS")
    page.locator(".grid").get_by_role("link", name="instructions").click()
    expect(program(page)).to_have_text("many/s29.ir FS")
    page.locator("#affected").get_by_role("link", name="Next").click()
    expect(program(page)).to_have_text("many/s09.ir FS")
    expect(page).to_have_url(re.compile("filter=MANY/S&sort=-by_instructions&page=2"))

    address = page.url
    expect(page.locator(".totals .chosen a")).to_have_attribute("href", re.compile("page=2"))
    page.locator(".totals .chosen a").click()
    for tab in page.locator(".tabs .chosen").all():
        expect(tab).to_have_attribute("href", re.compile("page=2"))
        tab.click()
    assert page.url == address
    page.get_by_role("link", name="gen9").click()
    expect(program(page)).to_have_text("many/s19.ir FS SIMD8")
    page.go_back()
    expect(program(page)).to_have_text("many/s09.ir FS")

    last = page.locator(".grid tbody tr").last
    last.click(position={"x": 30, "y": last.bounding_box()["height"] - 2})
    expect(page.locator("h1")).to_have_text("many/s00.ir FS")
    page.get_by_role("link", name="Back to the comparison").click()
    expect(program(page)).to_have_text("many/s09.ir FS")
    expect(page.get_by_label("Filter by name")).to_have_value("MANY/S")


@contextmanager
def answers_held_back(page):
    held = []
    with page.route("**/_dash-update-component*", lambda route: held.append(route)):
        yield held
        for route in reversed(held):  # The latest first, so that the stale ones arrive last.
            route.continue_()


def test_a_late_answer_to_a_filter_changes_neither_the_next_address_nor_its_rows(page):
    go(page, f"{COMPARISON}&grouped=no")
    expect(page.locator(".program-link")).to_have_count(20)
    with answers_held_back(page):
        with page.expect_request("**/_dash-update-component*"):
            page.get_by_label("Filter by name").fill("nothing like it")
        with page.expect_request(lambda request: "app=water" in (request.post_data or "")):
            go(page, f"{COMPARISON}&app=water")
    expect(page.locator(".program-link")).to_have_text(["water/foam.ir FS+1 alike"])
    expect(page.get_by_label("Filter by name")).to_have_value("")
    assert address_of(page) == f"{COMPARISON}&app=water"
    page.get_by_role("link", name="+1 alike").click()
    expect(page.locator(".program-link")).to_have_text(["water/foam.ir FS", "water/waves.ir FS"])


def test_a_link_that_was_drawn_before_the_last_letter_keeps_the_filter(page):
    go(page, f"{COMPARISON}&grouped=no")
    expect(page.locator(".program-link")).to_have_count(20)
    with answers_held_back(page):
        page.get_by_label("Filter by name").fill("many/s1")
        page.locator(".grid").get_by_role("link", name="instructions").click()
    expect(program(page)).to_have_text("many/s19.ir FS")
