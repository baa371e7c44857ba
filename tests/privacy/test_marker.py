"""A marker in a private shader reaches no review, export or anonymous response, though the compiler quotes it."""

import json
import re
import urllib.request
from contextlib import chdir
from functools import cache
from itertools import product

import pytest
from werkzeug.test import Client

from shaderdelta.dashboard.app import PAGES, create_app
from shaderdelta.dashboard.pages.exports import _EXPORTS
from shaderdelta.dashboard.security.proxy import LOOPBACK_NAMES, accept_proxies
from shaderdelta.dashboard.server import DashboardServer
from shaderdelta.reports.options import STYLES
from shaderdelta.service.privacy import withholding
from shaderdelta.service.reviews import get_review
from shaderdelta.service.runs import get_run, load_measurements
from shaderdelta.tracker.forges.settings import ForgeSettings
from shaderdelta.tracker.queue.status import pending_tasks
from shaderdelta.tracker.reviews.records import ReviewRuns
from testkit.projects import TOY_COMPILER, TOY_SHADERS, ToyProject, command, threshold
from testkit.waiting import wait_until
from tests.api.service import ROUTES, Service, bearer

MARKER, OPEN_MARKER = "zqsecretzq", "zqopenzq"
SHADERS = {
    "game/folded.ir": f"size=300 arm=3 word={MARKER}",
    "game/lost.ir": f"size=200 arm=9 jumps=1 word={MARKER}",
    "free/folded.ir": f"size=310 arm=3 word={OPEN_MARKER}",
    "free/lost.ir": f"size=210 arm=9 jumps=1 word={OPEN_MARKER}",
}
# An honest compiler quotes the shader in its messages and its code.
QUOTING = """
plain_measure = measure


def measure(shader, knobs, verify):
    result, word = plain_measure(shader, knobs, verify), shader["word"]
    result["warnings"] = [f"look at {word}"]
    if "error" in result:
        result["error"] += f" near {word}"
    if "asm" in result:
        size = result["metrics"]["instructions"]
        text = result["asm"] = result["ir"] = f"b0:\\nmov {word}\\n" + "add\\n" * (size % 100 // 10)
        result["code_hash"] = hashlib.sha256(text.encode()).hexdigest()[:16]
        result["trace"] = [{"name": "honest_pass", "tried": [], "hash": result["code_hash"], "ir": text}]
        result["passes"], result["opcodes"] = {"honest_pass": {"fired": size, "refused": {}}}, {"add": size}
        result["blocks"] = [{"label": "b0", "issue": size, "stalls": 0, "weight": 1}]
    return result

"""
# A patch may also put it wherever the compiler chooses a name, and in what it says of a public shader.
NAMING = """
quoting_measure, seen = measure, set()


def measure(shader, knobs, verify):
    knobs = knobs | {"fold.threshold": 4, "faults.jumps": True}
    result, word = quoting_measure(shader, knobs, verify), shader["word"]
    seen.add(word)
    for key in result.keys() & {"error", "asm"}:
        result[key] += " " + " ".join(seen)
    if "asm" in result:
        result["code_hash"] = "0"
    if "asm" in result and "open" not in word:
        result["metrics"][word] = result["opcodes"][word] = 1
        result["passes"][word] = {"fired": 1, "refused": {word: 1}}
        result["trace"].append({"name": word, "tried": [word], "hash": word, "ir": word})
        result["blocks"][0]["label"] = result["scheduler"] = word
    if "jumps" in shader and "open" not in word:
        result["entry"] = result["variant"] = word
    return result

"""
FAULTS = {"pipeline.toml": "fold.threshold = 4\nfaults.jumps = true\nfaults.select = true\n"}

# Between them, these name every kind of run, and everything else that a page or an export asks for.
PAIRS = [f"before={before}&after={after}" for before, after in ((1, 2), (2, 3), (1, 5), (3, 4))]
QUERIES = [
    f"{PAIRS[pair]}&shader=game/{shader}.ir&id=1&name=1&q=game&grouped=1"
    for pair, shader in ((0, "folded"), (1, "lost"), (2, "folded"), (2, "lost"), (1, "folded"), (3, "lost"))
]
SAME_FOR_ALL_RUNS = ("/", "/runs", "/experiments", "/experiment", "/reviews", "/review", "/regressions", "/queue")
FILTERS = {"/regressions": "&state=fixed"}


def compiler(*additions):
    main, emits = '\nif __name__ == "__main__":', '"emits": ["asm", "ir", "trace", "passes", "blocks"], "verifies"'
    return {"compiler/__main__.py": TOY_COMPILER.replace(main, "".join(additions) + main).replace('"verifies"', emits)}


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """Runs 1 to 4 are commits: the base, a gain, faults, and a compiler that dies. Run 5 is review 1's first patch."""
    with ToyProject(tmp_path_factory.mktemp("privacy") / "project") as project, chdir(project.folder):
        project.configure(public=["free"])
        project.write_shaders(dict.fromkeys(TOY_SHADERS) | SHADERS)
        dying = {"compiler/__main__.py": f"raise SystemExit('cannot parse {MARKER[:4]}' '{MARKER[4:]}')"}
        base = project.commit("Quote", compiler(QUOTING))
        project.commit("Name things", compiler(QUOTING, NAMING))
        project.commit("Mistype", {"compiler/__main__.py": "def ("})
        project.git("format-patch", "--output-directory", "../patches", base)
        project.git("reset", "--quiet", "--hard", base)
        for subject, files in (("Fold more", threshold(4)), ("Add faults", FAULTS), ("Die", dying)):
            project.commit(subject, files)
        command("run", f"{base}..main")
        command("review", "../patches", "--base", base, expect=2)
        project.commit("Mend", compiler(QUOTING) | threshold(4))
        command("experiment", "--vary", "faults.jumps=true", "--name", "1")
        yield project


@pytest.fixture(scope="module")
def service(leaky):
    with Service(leaky.tracker()) as service:
        yield service


def ask_section(service, section, path, query, headers):
    """Asks a section's Dash callback what a browser would, and again once any job that this starts is done."""
    (callback,) = (each for each in callbacks_of(service) if each["output"].startswith(f"..{section}.children"))
    outputs = (name.split(".") for name in callback["output"].strip(".").split("..."))
    body = {"output": callback["output"], "outputs": [{"id": id_, "property": name} for id_, name in outputs]}
    address = {"search": f"?{query}", "pathname": path}
    for kind in ("inputs", "state"):
        body[kind] = [each | {"value": address.get(each["property"])} for each in callback[kind]]
    while True:
        response = service.client.post("/_dash-update-component", json=body, headers=headers)
        assert response.status_code == 200 and "A fault in shaderdelta" not in response.text, (path, section, query)
        if "notice waiting" not in response.text:
            return json.dumps(response.json, ensure_ascii=False)
        wait_until(lambda: not pending_tasks(service.tracker))


@cache
def callbacks_of(service):
    return service.client.get("/_dash-dependencies").json


def page_texts(service, queries, headers=None, paths=PAGES):
    return {
        f"{path} {section} {query}": ask_section(service, section, path, query + FILTERS.get(path, ""), headers)
        for path in paths
        for query in (queries[:1] if path in SAME_FOR_ALL_RUNS else queries)
        for section in PAGES[path].sections
    }


def places_of(marker, texts):
    return {" ".join(place.split()[:2]) for place, text in texts.items() if marker in text}


def test_pages_show_it_only_with_a_token(service):
    signed_in = page_texts(service, QUERIES[:2], bearer(service.token("read")))  # This also fills the caches.
    sections = {f"/program {name}" for name in ("changes", "passes", "assembly", "history", "source")}
    assert places_of(MARKER, signed_in) >= sections | {"/ overview", "/compare verdict", "/regressions regressions"}

    anonymous = page_texts(service, QUERIES)
    assert places_of(MARKER, anonymous) == set()
    assert "This shader is private" in anonymous[f"/program changes {QUERIES[0]}"]
    assert "300 \N{RIGHTWARDS ARROW} 290" in anonymous[f"/program changes {QUERIES[0]}"]
    assert "First difference: honest_pass" in anonymous[f"/program passes {QUERIES[2]}"]
    of_public = [query.replace("game/", "free/") for query in QUERIES[:2]]
    assert places_of(OPEN_MARKER, page_texts(service, of_public, paths=["/program"])) == sections


def test_no_export_holds_it_even_with_a_token(service):
    texts = {
        f"{name} export {query}": service.client.get(f"/export/{name}?{query}", headers=bearer(service.secret))
        for name, query in product(_EXPORTS, QUERIES[1:3])
    }
    assert {place.split()[0] for place, response in texts.items() if response.status_code == 200} == set(_EXPORTS)
    texts = {place: response.text for place, response in texts.items()}
    assert places_of(MARKER, texts) == set()
    assert {"comparison.csv export", "comparison.json export", "review.md export"} <= places_of(OPEN_MARKER, texts)


def test_the_api_shows_it_only_with_a_token(service):
    variants = {
        "/comparisons": [f"{pair}&style={style}&fail_on=lost" for pair, style in product(PAIRS[1:], STYLES)],
        "/reviews/{review_id}": [f"style={style}&fail_on=lost" for style in ("json", "markdown", "commit")],
        "/experiments/{name}": [f"style={style}" for style in STYLES],
    }
    addresses = {
        (route.path, f"/api/v1{re.sub('{.*}', str(number), route.path)}?{query}")
        for route, number in product(ROUTES, range(1, 6))
        for query in variants.get(route.path, [""])
        if route.method == "GET"
    }

    def texts(headers):
        return {f"{path} GET {url}": service.client.get(url, headers=headers).text for path, url in sorted(addresses)}

    shown = {"/comparisons", "/runs", "/runs/{run_id}", "/runs/{run_id}/measurements", "/regressions"}
    assert places_of(MARKER, texts(bearer(service.token("read")))) >= {f"{path} GET" for path in shown}
    anonymous = texts(bearer("sdt_wrong"))
    assert places_of(MARKER, anonymous) == set()
    assert "/runs/{run_id}/measurements GET" in places_of(OPEN_MARKER, anonymous)
    failures = {row["shader"]: row["error"] for row in service.get("/runs/3/measurements")["items"]}
    assert failures["game/lost.ir"] == "the compiler reported an error (the shader is private)"
    assert failures["game/folded.ir"] == "its results differ from the shader's (the shader is private)"


def test_no_style_of_a_review_holds_it(leaky):
    with chdir(leaky.folder):
        for style in (*STYLES, "commit"):
            printed = command("review", "--id", 1, "--style", style, "--fail-on", "lost", expect=2)
            assert MARKER not in printed.stdout + printed.stderr, style
            assert f"near {OPEN_MARKER}" in printed.stdout or style == "commit", style  # That one has only totals.
        markdown = command("review", "--id", 1, expect=2).stdout
        assert "honest_pass" in markdown and "SyntaxError" in markdown and f"mov {OPEN_MARKER}" in markdown
        markdown = command("compare", "run:2", "run:3", "--style", "markdown").stdout
        assert MARKER not in markdown and OPEN_MARKER in markdown
        # The user's own terminal is not posted.
        assert MARKER in command("compare", "run:2", "run:3").stdout
        assert MARKER in command("explain", "run:1", "run:2", "game/folded.ir").stdout


def test_other_settings_withhold_what_a_patch_could_have_seen(leaky):
    def visible(**settings):
        project = leaky.tracker()
        project.settings = project.settings.model_copy(update=settings)
        with withholding(project):
            problem = ReviewRuns(get_review(project, 1)).problem_of(1)
            return f"{problem} {load_measurements(project, get_run(project, 5)).frame['error'].to_list()}"

    assert "SyntaxError" in visible()
    assert "SyntaxError" not in visible(sandbox=False)
    assert "SyntaxError" not in visible(build={"command": "make"})  # The corpus is in the repository.
    assert MARKER not in visible(public=["free", "game/lost.ir"])  # It shared a sandbox with game/folded.ir.
    assert MARKER in visible(public=["*"])


def test_only_a_direct_request_to_a_loopback_server_needs_no_token(leaky, service):
    path = "/api/v1/runs/3/measurements"
    with DashboardServer(leaky.tracker(), "127.0.0.1", 0) as server:

        def shows(headers):
            with urllib.request.urlopen(urllib.request.Request(server.url + path[1:], headers=headers)) as response:
                return MARKER in response.read().decode()

        assert shows({})
        for proxied in ({"Via": "1.1 proxy", "Host": "gpu.example.org"}, {"X-Forwarded-For": "127.0.0.1"}):
            assert not shows(proxied)
            assert shows(proxied | bearer(service.secret))

    # A tunnel shows no sign of itself, but the settings may give the server's address.
    project = leaky.tracker()
    forge = ForgeSettings(kind="gitea", url="http://127.0.0.1", project="a/b", dashboard="http://127.0.0.1")
    project.settings = project.settings.model_copy(update={"forge": forge})
    published = Client(accept_proxies(create_app(project).server, LOOPBACK_NAMES)).get(path)
    assert OPEN_MARKER in published.text and MARKER not in published.text

    # A server on any other address answers to every name, and a client may call it localhost.
    on_the_network = Client(accept_proxies(service.flask, None)).get(path, base_url="http://localhost")
    assert OPEN_MARKER in on_the_network.text and MARKER not in on_the_network.text
