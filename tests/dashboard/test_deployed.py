"""Walks the dashboard in Chromium as a team runs it: the built-in compiler, PostgreSQL, Celery and tokens."""

import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from testkit.projects import ToyProject, command, measure, started, write_real_project
from testkit.servers import Redis
from tests.dashboard.browsing import browsing, copied, go, menu, program, serving, without_complaints
from tests.dashboard.toy import HOSTILE


@pytest.fixture(scope="module")
def real_tab(chromium, postgresql_server, tmp_path_factory):
    """The last commit stops the compiler folding phis."""
    folder = tmp_path_factory.mktemp("real")
    with ToyProject(folder / "project") as project, pytest.MonkeyPatch.context() as patch, Redis() as redis:
        write_real_project(project)
        project.commit("Stop folding phis", {"pipeline.toml": "[fold_phis]\nthreshold = 0\n"})
        patch.setenv("SHADERDELTA_DATABASE_URL", postgresql_server.new_database(folder.name))
        patch.setenv("SHADERDELTA_BROKER_URL", redis.url)
        patch.chdir(project.folder)
        with started("worker", "--jobs", 1, cwd=folder), ExitStack() as server:
            measure(project.tracker(), "HEAD~..HEAD")
            with browsing(chromium, url := server.enter_context(serving(project))) as page:
                page.project, page.server, page.port = project, server, urlsplit(url).port
                yield page


@pytest.fixture
def real(real_tab):
    yield from without_complaints(real_tab)


def test_from_a_regression_to_its_commit_shader_and_pass(real):
    go(real, "/")
    real.locator("#overview .regressions").get_by_role("link", name="Stop folding phis").click()
    expect(real.locator(".verdict")).to_contain_text(re.compile(r"instructions \+"))
    expect(program(real)).to_contain_text("linear_algebra/")
    name = program(real).inner_text()
    program(real).click()

    expect(real.locator("h1")).to_have_text(name)
    expect(real.locator(".pass-list .chosen")).to_have_text("fold_phisfirst difference")
    expect(real.locator("#passes .code.removed", has_text="select").first).to_be_visible()
    expect(real.locator("#assembly .code.added", has_text="exec").first).to_be_visible()
    expect(real.locator("#cycles td.hurt").first).to_be_visible()
    expect(real.locator("#history .chosen")).to_contain_text("Stop folding phis")
    expect(real.locator("#source .listing")).to_contain_text("OpEntryPoint")

    real.locator(".pass-list a").first.press("Enter")
    expect(real.locator("#passes .caption")).to_have_text("After front end, the IR is the same on both sides.")
    expect(real.locator(".pass-list .chosen")).to_be_focused()
    real.go_back()
    expect(real.locator(".pass-list .chosen")).to_contain_text("fold_phis")


def sign_in_by(link, name):
    """Makes the token that the sign-in page advises, in the tab that the link opens."""
    with link.page.expect_popup() as popup:
        link.click()
    tab = popup.value
    _, *advice = tab.locator("code").inner_text().split()
    secret = command(*(name if word == "NAME" else word for word in advice)).stdout.strip()
    tab.route("**/_dash-component-suites/**", lambda route: route.abort())  # Only the cookie is wanted.
    tab.get_by_label("Token").fill(secret)
    with tab.expect_navigation(wait_until="commit"):
        tab.get_by_label("Token").press("Enter")
    tab.close()


def test_a_refused_review_keeps_its_form_through_signing_in(real, tmp_path):
    menu(real, "Reviews")
    (notes := tmp_path / "notes.txt").write_text("No patch")
    real.get_by_label("Or patch files").set_input_files([notes, real.project.git("format-patch", "-1", "-o", tmp_path)])
    real.get_by_role("button", name="Remove notes.txt", exact=True).click()
    real.get_by_label("Apply the files to").fill("HEAD~")
    real.get_by_role("button", name="Start review").click()
    expect(real.locator("#message")).to_contain_text("you are not signed in")
    sign_in_by(real.locator("#message").get_by_role("link", name="Sign in"), HOSTILE)
    expect(real.locator("header")).to_contain_text(f"Signed in as {HOSTILE}")
    expect(real.locator(".file > span")).to_have_text(["0001-Stop-folding-phis.patch"])
    real.get_by_role("button", name="Start review").click()

    expect(real.locator("h1")).to_have_text("Stop folding phis")
    expect(real.locator(".patches")).to_contain_text(re.compile(r"instructions \+"))
    expect(real.locator(".question .markdown").first).to_be_visible()
    assert copied(real, "Copy summary").strip() == command("review", "--id", 1).stdout.strip()


def test_a_page_says_when_the_server_or_its_token_is_gone_and_recovers(real):
    outage, message, note = real.locator("#outage"), real.locator("#message"), real.get_by_label("Note")
    menu(real, "Regressions")
    note.fill("It is worth it")
    real.server.close()
    expect(outage).to_contain_text("The server cannot be reached.")
    real.get_by_role("button", name="Accept").click()
    expect(message).to_contain_text("That may not have worked.")
    expect(note).to_have_value("It is worth it")
    real.locator("#menu").get_by_role("link", name="Corpus").click()
    expect(real.locator("#page")).to_be_hidden()

    settings = real.project.folder / "shaderdelta.toml"
    settings.write_text(f"private = true\n{settings.read_text()}")
    real.context.clear_cookies()
    real.server.enter_context(serving(real.project, real.port))
    sign_in_by(outage.get_by_role("link", name="Sign in"), "reader")
    expect(outage).to_be_hidden()
    expect(real.locator("h1")).to_have_text("Corpus")
    expect(real.locator(".tiles")).to_contain_text("shaders3")

    command("token", "revoke", "reader")
    expect(outage).to_contain_text("your token has been revoked")
    real.goto("about:blank")  # So that no poll fails after this.
    real.complaints[:] = [each for each in real.complaints if not isinstance(each, str)]
