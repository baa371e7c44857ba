"""Starts a server and drives its pages in Chromium."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from testkit.projects import started

NAME = "gpu.example.org"  # Only ever a Host header, or mapped to loopback in the browser.
_PATIENCE = 90_000  # In milliseconds. It only ends a test that has already failed.

expect.set_options(timeout=_PATIENCE)


@contextmanager
def serving(project, port=0):
    with started("serve", "--port", port, cwd=project.folder) as server:
        yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        server.terminate()
        assert (server.communicate()[1], server.returncode) == ("", 0)


@contextmanager
def browsing(chromium, url):
    """One tab for several tests, since loading the scripts costs more than the walks do."""
    options = {"viewport": {"width": 1280, "height": 900}, "permissions": ["clipboard-read", "clipboard-write"]}
    with chromium.new_context(base_url=url, ignore_https_errors=True, **options) as context:
        page = context.new_page()
        page.set_default_timeout(_PATIENCE)
        complaints = page.complaints = []
        page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or complaints.append(request)
        )
        page.goto(url)
        expect(page.locator("h1")).to_have_text("Overview")
        yield page


def without_complaints(tab):
    """Fails the test on any console error, dialog, or request to another host."""
    yield tab
    complaints, tab.complaints[:] = list(tab.complaints), []
    assert complaints == []


def go(page, address):
    page.evaluate("address => window.shaderdelta.open(address)", address)


def menu(page, name):
    page.locator("#menu").get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text(name)


def program(page, row=0):
    return page.locator(".program-link").nth(row).locator("a").first


def copied(page, button):
    page.get_by_role("button", name=button).click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")
