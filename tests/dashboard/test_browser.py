"""Walks the dashboard in Chromium, against `shaderdelta serve`."""

import re
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.projects import ToyProject, measure, queue, started, threshold
from tests.waiting import wait_until

HOSTILE = "<img src=x onerror=alert(1)> **bold** <b>&amp;"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Runs 1 to 8: four commits on vega and gen9. The second folds 33 shaders, and the fourth loses one."""
    with ToyProject(tmp_path_factory.mktemp("dashboard") / "project") as project:
        project.configure(targets=["vega", "gen9"])
        project.write_shaders({f"many/s{index:02}.ir": f"size={1000 + index} arm=3" for index in range(30)})
        project.write_shaders({f"many/{HOSTILE}.ir": "size=20 arm=3"})
        project.commit(HOSTILE, threshold(4))
        project.commit("Mistype", {"pipeline.toml": "[fold\n"})
        project.commit("Break jumps", {"pipeline.toml": "fold.threshold = 4\nfaults.jumps = true"})
        measure(project.tracker(), "HEAD~3..HEAD", targets=("vega", "gen9"))
        yield project


@pytest.fixture(scope="module")
def url(toy):
    with started("serve", "--port", 0, cwd=toy.folder) as server:
        yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        server.terminate()
        assert (server.communicate()[1], server.returncode) == ("", 0)


@pytest.fixture(scope="module")
def context(chromium, url):
    """Shared by the tests, so that the scripts are fetched and compiled once."""
    with chromium.new_context(base_url=url, viewport={"width": 1280, "height": 900}) as context:
        yield context


@pytest.fixture
def page(context, url):
    """Fails the test on any console error, dialog, or request to another host."""
    complaints = []
    with context.new_page() as page:
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or complaints.append(request)
        )
        yield page
    assert complaints == []


def first_program(page, row=0):
    return page.locator(f'[row-index="{row}"] [col-id="program"]')


def test_from_the_commits_to_the_affected_programs(page):
    page.goto("/")
    rows = page.locator(".commits tbody tr")
    expect(rows.locator(".subject")).to_have_text(["Break jumps", "Mistype", HOSTILE, "Start"])
    expect(rows.nth(0).locator(".badge")).to_have_text("1 LOST")
    expect(rows.nth(1)).to_contain_text("pipeline.toml: Expected ']'")
    expect(rows.nth(2).locator("td + td")).to_have_text(["✓ 33", "✕ 33"])
    expect(page.locator(".footnote")).to_have_text("No commit changed spills.")

    page.get_by_role("link", name="gen9").click()
    expect(rows.nth(2).locator("td + td")).to_have_text(["✓ 66", "✕ 66"])
    page.go_back()
    expect(rows.nth(2).locator("td + td").first).to_have_text("✓ 33")
    page.locator(".tiles a", has_text="registers").click()
    expect(page.locator(".caption")).to_contain_text("Total registers")
    wait_until(lambda: page.evaluate("document.querySelector('.js-plotly-plot')?.data?.[0].y") == [281, 314, None, 314])

    point = page.locator(".scatterlayer .point").nth(1)
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(HOSTILE)
    point.click(force=True)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".totals tbody tr").first).to_contain_text("31,445")
    expect(first_program(page)).to_have_text(f"many/{HOSTILE}.ir FS")
    expect(page.locator('[row-index="0"] [col-id="by_instructions"]')).to_have_text("20 → 10 (\N{MINUS SIGN}50.00%) ✓")

    page.get_by_role("link", name="gen9").click()
    expect(first_program(page)).to_have_text(f"many/{HOSTILE}.ir FS SIMD8")
    page.get_by_role("link", name="registers").click()
    expect(page.locator("#grid-title")).to_contain_text("the 66 in which registers changed")
    expect(page.locator('.ag-header-cell[aria-colindex="2"] .ag-header-cell-text')).to_have_text("registers")


def test_the_grid_is_sorted_filtered_and_paged_and_its_url_restores_it(page):
    page.goto("/compare?before=1&after=3")
    page.locator(".ag-floating-filter input").fill("MANY/S")
    expect(first_program(page)).to_have_text("many/s00.ir FS")
    page.locator(".ag-header-cell-text", has_text="instructions").click()
    expect(first_program(page)).to_have_text("many/s29.ir FS")
    page.get_by_label("Next Page").click()
    expect(first_program(page, 25)).to_have_text("many/s04.ir FS")
    expect(page).to_have_url(re.compile("(?=.*page=2)(?=.*sort=-by_instructions)(?=.*filter=MANY%2FS)"))

    page.reload()
    expect(first_program(page, 25)).to_have_text("many/s04.ir FS")
    page.locator(".ag-floating-filter input").fill("nothing like it")
    expect(page.locator('.ag-row [col-id="program"]')).to_have_count(0)
    page.locator(".ag-floating-filter input").fill("water")
    expect(page.locator('.ag-row [col-id="program"]')).to_have_count(2)


def test_failures_come_first_and_bad_addresses_say_what_to_do(page):
    def go(address):
        page.evaluate("address => window.shaderdelta.open(address)", address)

    page.goto("/compare?before=3&after=7&metric=nonsense&page=-1&sort=nonsense")
    expect(page.locator(".card:visible h2")).to_have_text([re.compile("^LOST"), re.compile("^Totals")])
    expect(page.locator(".programs li")).to_contain_text("sky/stars.ir FSfailed: a phi has a stale input")
    for address, text in {
        "/compare?after=5": "could not be measured: pipeline.toml",
        "/compare?after=1": "35 programs compiled.",
        "/compare?before=1&after=x": "no such run",
        "/?target=%00nonsense": "No commits have been measured",
        "/nonsense": "no such page",
    }.items():
        go(address)
        expect(page.locator(".notice")).to_contain_text(text)


def test_both_pages_fill_in_as_results_arrive(page, toy, tmp_path):
    """This adds a newer line of history to the shared project, so it comes after the other walks."""
    gate = tmp_path / "gate"
    page.goto("/?target=vega")
    expect(page.locator(".commits tbody tr")).to_have_count(4)
    toy.git("switch", "--quiet", "--create", "later", "main~3")
    toy.write({"shaders/many/slow.ir": f"size=20 arm=3 gate={gate}"})
    toy.commit("Add a slow shader")
    toy.commit("Raise again", threshold(3))
    queue(toy.tracker(), "HEAD~..HEAD")
    expect(page.locator(".progress")).to_contain_text("No job is running")

    with started("worker", "--jobs", 2, cwd=toy.folder):
        expect(page.locator(".commits .pending").first).to_contain_text("✕ 1")
        page.get_by_role("link", name="Raise again").click()
        expect(page.locator(".progress")).to_contain_text("Measuring: 80%")
        expect(page.locator('.ag-row [col-id="program"]')).to_have_text(["water/foam.ir FS"])
        gate.touch()
        expect(page.locator(".progress")).to_have_count(0)
        expect(first_program(page)).to_have_text("many/slow.ir FS")
        expect(first_program(page, 1)).to_have_text("water/foam.ir FS")


def test_it_answers_only_to_its_own_name(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url) as response:
        assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")
    with pytest.raises(urllib.error.HTTPError, match="400"):
        opener.open(urllib.request.Request(url, headers={"Host": "elsewhere.invalid"}))
