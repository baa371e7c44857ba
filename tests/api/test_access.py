"""Who may write and who may read, through the API and through the dashboard."""

import re

import pytest

from shaderdelta.dashboard.app import PAGES
from shaderdelta.dashboard.security.access import sign_in_every_visitor
from shaderdelta.tracker.project import Tracker
from shaderdelta.tracker.tokens import create_token, find_token, revoke_token
from testkit.projects import command
from tests.api.service import ROUTES, bearer

WRITES = [route for route in ROUTES if route.method != "GET" and route.permission]
ACTIONS = {name: action for page in PAGES.values() for name, action in page.actions.items()}


def example_path(route):
    return re.sub(r"{\w+}", "999", route.path)


def form_request(action, **fields):
    """Returns what the browser sends for a form."""
    return {
        "output": "message.children",
        "outputs": {"id": "message", "property": "children"},
        "inputs": [{"id": "submitted", "property": "data", "value": {"action": action, **fields}}],
        "changedPropIds": ["submitted.data"],
    }


def submit(client, action, headers=None, **fields):
    return client.post("/_dash-update-component", json=form_request(action, **fields), headers=headers)


@pytest.fixture(scope="module")
def bad_credentials(service, toy):
    revoked = create_token(service.tracker, "revoked", ["write", "review"])
    assert find_token(service.tracker, revoked)
    revoke_token(service.tracker, "revoked")
    (toy.folder / "other.toml").write_text('name = "other"')
    other = Tracker.open(toy.folder / "other.toml")
    foreign = create_token(other, "foreign", ["write", "review"])
    other.database.close()
    return [{}, bearer(""), bearer(service.secret[:-1]), bearer("é"), bearer(revoked), bearer(foreign)]


@pytest.mark.parametrize("route", WRITES, ids=lambda route: route.path)
def test_every_write_route_refuses_a_missing_wrong_or_revoked_token(service, bad_credentials, route):
    path = example_path(route)
    for headers in bad_credentials:
        assert "token" in service.ask(route.method, path, 401, headers=headers)["error"]
    others = {"read", "write", "review"} - {route.permission}
    refusal = service.ask(route.method, path, 403, headers=bearer(service.token(*others)))
    assert f"lacks the permission '{route.permission}'" in refusal["error"]
    allowed = service.client.post(f"/api/v1{path}?typo=1", headers=bearer(service.token(route.permission)))
    assert allowed.status_code == 400


@pytest.mark.parametrize("action", ACTIONS)
def test_every_dashboard_write_refuses_them_too(service, bad_credentials, action):
    needed = ACTIONS[action].permission
    for headers in [*bad_credentials, bearer(service.token(*{"read", "write", "review"} - {needed}))]:
        assert "Sign in" in submit(service.client, action, headers).text
    allowed = submit(service.client, action, bearer(service.token(needed)))
    assert allowed.status_code == 200 and "Sign in" not in allowed.text


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "PROPFIND"])
def test_the_token_is_checked_before_routing(service, method):
    for path, status in (("/nowhere", 404), ("/health", 405)):
        service.ask(method, path, 401)
        service.ask(method, path, status, headers=bearer(service.secret))


def test_signing_in_keeps_the_token_in_a_strict_cookie_that_opens_only_the_pages(service):
    browser = service.flask.test_client()
    assert browser.post("/sign-in", data={"token": "wrong"}).status_code == 401
    answer = browser.post("/sign-in", data={"token": f" {service.secret}\n", "next": "/queue?page=2"})
    assert answer.location == "/queue?page=2"
    assert {"HttpOnly", "SameSite=Strict"} <= set(answer.headers["Set-Cookie"].split("; "))
    assert "Cancelled 0 runs" in submit(browser, "cancel", {"Origin": "http://localhost"}).text
    assert browser.post("/api/v1/runs").status_code == 401
    for headers in ({"Origin": "http://localhost:81"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert submit(browser, "cancel", headers).status_code == 403
    browser.post("/sign-in", data={"out": ""})
    assert "Sign in" in submit(browser, "cancel").text


@pytest.mark.parametrize("address", ["//example.invalid", "/\\example.invalid", "https://example.invalid", "/\t/x"])
def test_signing_in_never_leads_to_another_site(service, address):
    assert service.client.post("/sign-in", data={"token": service.secret, "next": address}).location == "/"


def test_a_visitor_of_the_demo_may_write_in_its_pages_but_not_through_the_api(toy, serve):
    demo = serve(toy.tracker(), executes=False)
    sign_in_every_visitor(demo.flask, demo.tracker)
    browser = demo.flask.test_client()
    assert "Sign in" in submit(browser, "cancel").text
    secret = re.search("=(.*?);", browser.get("/experiments").headers["Set-Cookie"])[1]
    assert "Cancelled 0 runs" in submit(browser, "cancel").text
    demo.ask("POST", "/runs", 401, headers=bearer(secret))


def test_a_private_project_shows_nothing_without_a_token(toy, serve, bad_credentials):
    tracker = toy.tracker()
    tracker.settings = tracker.settings.model_copy(update={"private": True})
    private = serve(tracker, executes=False)
    reader = bearer(private.token("read"))
    pages = ["/", "/_dash-layout", "/_dash-dependencies", "/export/comparison.json?before=1&after=2"]
    guarded = [f"/api/v1{example_path(route)}" for route in ROUTES if route.permission]
    for headers in bad_credentials:
        for path in (
            *pages,
            *(path for path in guarded if not path.endswith(("logs", "cancel", "retry", "accept", "reopen"))),
        ):
            assert private.client.get(path, headers=headers).status_code == 401, path
        assert submit(private.client, "cancel", headers).status_code == 401
    for path in (*pages, "/api/v1/runs"):
        assert private.client.get(path, headers=reader).status_code == 200, path
    assert {route.path for route in ROUTES if not route.permission} == {"/health", "/openapi.json", "/webhook"}
    assert private.get("/health") == {"status": "ok"}
    assert private.client.get("/sign-in").status_code == 200


def test_the_token_command_stores_only_a_hash(project):
    secret = command("token", "create", "ci", "--permission", "Review").stdout.strip()
    assert find_token(project.tracker(), secret).permissions == "read review"
    stored = b"".join(path.read_bytes() for path in (project.folder / ".shaderdelta").glob("shaderdelta.db*"))
    assert b"read review" in stored and secret.encode() not in stored
    assert "already a token" in command("token", "create", "ci", expect=2).stderr
    assert "Did you mean 'write'" in command("token", "create", "x", "--permission", "writ", expect=2).stderr
    command("token", "revoke", "ci")
    assert find_token(project.tracker(), secret) is None
    assert "unknown token" in command("token", "revoke", "ci", expect=2).stderr
    command("token", "create", "ci")
    old, new = command("token", "list").stdout.splitlines()
    assert "revoked" in old and new.startswith("ci: read, write (") and "revoked" not in new
