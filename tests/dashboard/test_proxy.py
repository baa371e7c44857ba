"""The dashboard behind a real nginx with TLS, set up as docs/deployment.md says, and what it refuses without one."""

import http.client
import json
import re
import socket
import ssl
import subprocess
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from shaderdelta.dashboard.server import DashboardServer
from shaderdelta.tracker.tokens import create_token
from testkit.programs import ROOT, require_program
from testkit.waiting import free_port, wait_until
from tests.api.test_access import form_request
from tests.dashboard.browsing import NAME, browsing, copied, menu, program
from tests.dashboard.toy import HOSTILE

RECIPE = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(encoding="utf-8"), re.DOTALL)[1]
WHOLE_HOST = re.sub(r".*X-Forwarded-Prefix.*", "", RECIPE).replace("location /shaders/", "location /")
NO_HEADERS = re.sub(r".*proxy_set_header.*", "", WHOLE_HOST)


@contextmanager
def nginx(folder, site, server):
    """Yields the port on which the site publishes that server."""
    program, port = require_program("nginx", "/usr/sbin/nginx", package="nginx"), free_port()
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "shaderdelta.key"]
    certificate = [require_program("openssl", package="openssl"), "req", "-x509", *key, "-subj", f"/CN={NAME}"]
    subprocess.run([*certificate, "-out", "shaderdelta.crt"], cwd=folder, check=True, capture_output=True)
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl", str(folder))
    site = site.replace("http://127.0.0.1:8050/", server.url)
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {site} }}"
    (folder / "nginx.conf").write_text(main)
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            wait_until(lambda: socket.create_connection(("127.0.0.1", port)), ignoring=OSError, seconds=30).close()
            yield port
        finally:
            process.terminate()


def ask(port, path, headers=(), body=None, *, tls=True):
    if tls:
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=ssl._create_unverified_context())
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port)
    with closing(connection):
        connection.request("GET" if body is None else "POST", path, body, {"Host": NAME, **dict(headers)})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def test_a_walk_under_a_prefix_with_signing_in(chromium, own_toy, demo, tmp_path):
    with nginx(tmp_path, RECIPE, demo) as port, browsing(chromium, root := f"https://{NAME}:{port}/shaders/") as page:

        def arrive(heading, sign):
            expect(page.locator("h1")).to_have_text(heading)
            expect(page.locator(sign).first).to_be_visible()
            links = page.evaluate("[...document.links].map((link) => link.href)")
            assert [link for link in (page.url, *links) if not link.startswith(root)] == []

        arrive("Overview", ".scatterlayer .point")
        expect(page.locator(".barlayer .point")).to_have_count(8)  # The trend grows while commits are being compared.
        page.locator(".scatterlayer .point").nth(1).click(force=True)
        arrive(HOSTILE, ".program-link")
        page.get_by_label("Filter by name").fill("many/s01")
        expect(page).to_have_url(re.compile("/shaders/compare.*filter=many"))
        assert "31495 -> 31155" in copied(page, "Copy as commit message")
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert "many/s01.ir" in download.value.path().read_text()
        expect(program(page)).to_have_text("many/s01.ir FS")
        program(page).click()
        arrive("many/s01.ir FS", "#history td")
        page.get_by_role("link", name="Back to the comparison").click()
        page.get_by_role("link", name="All shaders").click()
        arrive("Shaders", "tbody a")
        for name, sign in (("Queue", ".failures"), ("Reviews", "form"), ("Experiments", "form")):
            menu(page, name)
            arrive(name, sign)

        def accept():
            page.get_by_label("Note").first.fill("It is worth it")
            page.get_by_role("button", name="Accept").first.click()

        menu(page, "Regressions")
        accept()
        arrive("Regressions", "#message a")
        page.locator("header").get_by_role("link", name="Sign in").click()
        page.get_by_label("Token").fill(create_token(own_toy.tracker(), "walker", ["write"]))
        page.get_by_label("Token").press("Enter")
        expect(page).to_have_url(f"{root}regressions")
        assert [(each["path"], each["secure"]) for each in page.context.cookies()] == [("/shaders/", True)]
        accept()
        expect(page.locator("#message")).to_contain_text("Accepted")
        page.get_by_role("link", name="accepted 1").click()
        page.get_by_role("button", name="Reopen").click()
        expect(page.locator("#message")).to_contain_text("Reopened")

        menu(page, "Experiments")
        page.locator(".dash-dropdown").first.click()
        page.get_by_role("option", name="faults.jumps").click()
        expect(page.get_by_label("Values").first).to_have_attribute("placeholder", "false")
        page.get_by_label("Name").fill("jumps")
        page.get_by_label("Name").press("Enter")
        arrive("jumps", ".verdict")

        page.get_by_role("link", name="Signed in as walker").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{root}experiment?name=jumps")
        assert (page.context.cookies(), page.complaints) == ([], [])


def test_the_api_under_a_prefix(own_toy, demo, tmp_path):
    with nginx(tmp_path, RECIPE, demo) as port:
        following = json.loads(ask(port, "/shaders/api/v1/runs?limit=1").text)["next"]
        assert following == "/shaders/api/v1/runs?limit=1&offset=1"
        assert len(json.loads(ask(port, following).text)["items"]) == 1
        assert json.loads(ask(port, "/shaders/api/v1/openapi.json").text)["servers"] == [{"url": "/shaders"}]
        token = {"Authorization": f"Bearer {create_token(own_toy.tracker(), 'ci', ['write'])}"}
        cancel = "/shaders/api/v1/runs/1/cancel"
        assert [ask(port, cancel, headers, "").status for headers in ({}, token)] == [401, 200]
        assert "no measurements" in ask(port, "/shaders/api/v1/logs?commit=HEAD&target=a", token, "x\n" * 2**20).text


def test_a_private_project_leads_back_to_the_page_that_was_asked_for(project, tmp_path):
    project.configure(private=True)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    secret = create_token(project.tracker(), "reader", ["read"])
    with DashboardServer(project.tracker(), "127.0.0.1", 0) as server, nginx(tmp_path, RECIPE, server) as port:
        refusal = ask(port, "/shaders/queue?page=2")
        assert refusal.status == 401 and 'name="next" value="/shaders/queue?page=2"' in refusal.text
        for asked, given in (("/shaders/queue", "/shaders/queue"), ("/elsewhere", "/shaders/")):
            answer = ask(port, "/shaders/sign-in", form, f"token={secret}&next={asked}")
            assert answer.headers["Location"] == given
        assert ask(port, "/shaders/queue", {"Cookie": answer.headers["Set-Cookie"].split(";")[0]}).status == 200


@pytest.mark.parametrize("site", [WHOLE_HOST, NO_HEADERS], ids=["whole host", "no headers"])
def test_the_demo_signs_nobody_in_through_a_proxy(demo, tmp_path, site):
    local = {"Host": f"localhost:{demo.port}", "Content-Type": "application/json"}
    local["Cookie"] = ask(demo.port, "/", local, tls=False).headers["Set-Cookie"].split(";")[0]
    write = json.dumps(form_request("cancel"))
    assert "Cancelled 0" in ask(demo.port, "/_dash-update-component", local, write, tls=False).text
    with nginx(tmp_path, site, demo) as port:
        for host in (NAME, local["Host"]):
            page = ask(port, "/", {"Host": host})
            assert (page.status, page.headers["Set-Cookie"]) == (200, None)
            assert "Sign in" in ask(port, "/_dash-update-component", local | {"Host": host}, write).text


@pytest.mark.parametrize("path", ["/", "/api/v1/runs", "/export/comparison.json?after=1"])
def test_a_page_cannot_read_it_by_rebinding_a_name(demo, path):
    forged = {"X-Forwarded-Host": "localhost", "X-Forwarded-Proto": "https", "X-Forwarded-For": "127.0.0.1"}
    for host in (NAME, f"{NAME}:{demo.port}", f"localhost.{NAME}"):
        refusal = ask(demo.port, path, {"Host": host, **forged}, tls=False)
        assert refusal.status == 400 and "Via" in refusal.text
    for host in ("LOCALHOST", "127.0.0.1:9000", f"[::1]:{demo.port}"):
        response = ask(demo.port, path, {"Host": host}, tls=False)
        assert response.status == 200 and response.headers["Content-Security-Policy"].startswith("default-src 'self'")


def test_a_script_cannot_pass_for_a_proxy(chromium, demo):
    headers = {"Via": "1.1 nginx", "Sec-Fetch-Site": "same-origin", "Host": "localhost"}
    with chromium.new_page() as page:
        assert page.goto(f"http://{NAME}:{demo.port}/").status == 400
        assert page.evaluate("async headers => (await fetch('/api/v1/runs', {headers})).status", headers) == 400


@pytest.mark.parametrize("prefix", ["//elsewhere.invalid", "/<script>", "shaders", "/a/../b"])
def test_a_prefix_is_only_ever_a_path(demo, prefix):
    refusal = ask(demo.port, "/", {"Host": "localhost", "X-Forwarded-Prefix": prefix}, tls=False)
    assert refusal.status == 400 and "X-Forwarded-Prefix" in refusal.text
