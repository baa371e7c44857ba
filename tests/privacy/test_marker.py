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
from shaderdelta.service.runs import get_run, load_measurements
from shaderdelta.tracker.forges.settings import ForgeSettings
from shaderdelta.tracker.privacy.public import postable_build_log
from shaderdelta.tracker.queue.status import pending_tasks
from shaderdelta.tracker.storage.schema import Run
from testkit.projects import TOY_COMPILER, TOY_SHADERS, ToyProject, command, threshold
from testkit.waiting import wait_until
from tests.api.service import ROUTES, Service, bearer
from tests.dashboard.reading import perform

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
SAME_FOR_ALL_RUNS = ("/", "/runs", "/experiments", "/experiment", "/reviews", "/review", "/queue")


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
    """The server, with a reduction, a timing and a count of first passes."""
    with Service(tracker := leaky.tracker()) as service:
        shader = {"shader": "game/lost.ir", "keep": "lost"}
        service.post("/reductions", 202, json={"before": 2, "after": 3, "budget": 1e-6, **shader})
        service.post("/timings", 202, json={"before": 1, "after": 5, "budget": 1e-6})
        perform("trace-changes", tracker, before="1", after="5")
        wait_until(lambda: not pending_tasks(tracker))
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


def task_ids(service):
    return {kind: service.get(f"/{kind}s")["items"][0]["id"] for kind in ("reduction", "timing")}


def page_texts(service, queries, headers=None, paths=PAGES):
    own = {"/regressions": "state=fixed", **{f"/{kind}": f"id={id_}" for kind, id_ in task_ids(service).items()}}
    return {
        f"{path} {section} {query}": ask_section(service, section, path, own.get(path, query), headers)
        for path in paths
        for query in (queries[:1] if path in (*SAME_FOR_ALL_RUNS, *own) else queries)
        for section in PAGES[path].sections
    }


def places_of(marker, texts):
    return {" ".join(place.split()[:2]) for place, text in texts.items() if marker in text}


def test_pages_show_it_only_with_a_token(service):
    signed_in = page_texts(service, QUERIES[:2], bearer(service.token("read")))  # This also fills the caches.
    sections = {f"/program {name}" for name in ("changes", "passes", "assembly", "history", "source")}
    assert places_of(MARKER, signed_in) >= sections | {"/ overview", "/compare verdict", "/regressions regressions"}
    assert {"/corpus corpus", "/shader shader", "/reduction reduction"} <= places_of(MARKER, signed_in)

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
        for route, number in product(ROUTES, {*range(1, 6), *task_ids(service).values()})
        for query in variants.get(route.path, [""])
        if route.method == "GET"
    }

    def texts(headers):
        return {f"{path} GET {url}": service.client.get(url, headers=headers).text for path, url in sorted(addresses)}

    shown = {"/comparisons", "/runs", "/runs/{run_id}", "/runs/{run_id}/measurements", "/regressions"}
    assert places_of(MARKER, texts(bearer(service.token("read")))) >= {f"{path} GET" for path in shown}
    anonymous = texts(bearer("sdt_wrong"))
    assert places_of(MARKER, anonymous) == set()
    assert (
        "private" in service.get(f"/reductions/{task_ids(service)['reduction']}", 401)["error"]
    )  # Its files are Base64.
    for path in ("/metrics", f"/reduction.zip?id={task_ids(service)['reduction']}", "/_dash-layout"):
        assert service.client.get(path).mimetype != "application/zip" and MARKER not in service.client.get(path).text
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


def test_the_log_of_code_outside_the_sandbox_is_not_posted(leaky):
    with chdir(leaky.folder):
        printed = command("review", "HEAD~", expect=2)  # The commit that dies is the user's own.
    assert "does not build (the text is withheld" in printed.stdout and MARKER not in printed.stdout
    assert MARKER in printed.stderr


def test_a_sandboxed_builds_log_is_posted_unless_its_source_has_the_corpus(leaky):
    project = leaky.tracker()
    with project.database.write() as session:
        commit, patched = (session.get_one(Run, run_id) for run_id in (1, 5))
        like = {
            "project_id": 1,
            "commit_id": 1,
            "target": "other",
            "environment": "",
            "created_at": 0,
            "worktree": True,
        }
        broken = [
            Run(**like, key=error + run.inputs, inputs=run.inputs, corpus=run.corpus, state="broken", error=error)
            for run, error in ((patched, "it does not build: x"), (patched, "x"), (commit, "it does not build: x"))
        ]
        session.add_all(broken)
    assert [postable_build_log(project, run) for run in broken] == [None] * 3
    project.settings = project.settings.model_copy(update={"repo": "compiler"})
    assert [postable_build_log(project, run) for run in broken] == ["it does not build: x", None, None]


def test_a_shader_that_is_made_public_later_keeps_what_a_patch_said_of_it_withheld(leaky):
    def errors(run_id):
        project = leaky.tracker()
        project.settings = project.settings.model_copy(update={"public": ["free", "game/lost.ir"]})
        with withholding(project):
            return str(load_measurements(project, get_run(project, run_id)).frame["error"].to_list())

    assert MARKER in errors(3)
    assert MARKER not in errors(5)  # It may have shared a sandbox with game/folded.ir.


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
