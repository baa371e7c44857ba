"""The server's CPU time and response sizes for a long history of a large corpus, and the browser's time on top.

python benchmarks/dashboard.py FOLDER [--commits N] [--programs N] [--browser]

The project in FOLDER is built once. A few runs of random numbers are imported, each with another 2% of its programs
changed, and the commits take turns at them. Each commit still has a run and a stored summary of its own.
"""

import argparse
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import polars as pl

from shaderdelta.dashboard import urls
from shaderdelta.dashboard.app import PAGES, create_app
from shaderdelta.dashboard.launcher import Launcher
from shaderdelta.dashboard.sections import version_of
from shaderdelta.dashboard.server import DashboardServer
from shaderdelta.reports.measurements import Measurements
from shaderdelta.reports.metrics import builtin_metrics
from shaderdelta.tracker.commits import record_commits
from shaderdelta.tracker.history.lines import History
from shaderdelta.tracker.imports import import_run
from shaderdelta.tracker.project import Tracker
from shaderdelta.tracker.storage.schema import Run

METRICS = [metric.name for metric in builtin_metrics()][:20]
DISTINCT_RUNS = 5


def build(folder, commits, programs):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    stream = "".join(
        f"commit refs/heads/main\ncommitter benchmark <> {1_700_000_000 + index} +0000\n"
        f"data <<END\nChange number {index} to one pass or another of the compiler\nEND\n"
        for index in range(commits)
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, text=True, check=True)
    shas = subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=folder, text=True).split()
    (folder / "shaderdelta.toml").write_text('name = "benchmark"\n')
    tracker = Tracker.open(folder / "shaderdelta.toml")
    commit_ids = record_commits(tracker, shas)

    random = np.random.default_rng(0)
    names = {"shader": [f"app{index % 200}/shader{index}.frag" for index in range(programs)], "stage": "fragment"}
    values = random.integers(10, 5000, (programs, len(METRICS)))
    runs = []
    for sha in shas[:DISTINCT_RUNS]:
        changed = random.choice(programs, programs // 50, replace=False)
        values[changed, :8] += random.integers(-2, 3, (len(changed), 8))
        frame = pl.DataFrame(names | dict(zip(METRICS, values.T, strict=True)))
        runs.append(import_run(tracker, sha, "vega", Measurements.from_frame(frame)))
    with tracker.database.write() as session:
        for index, sha in enumerate(shas[DISTINCT_RUNS:]):
            like = {column.name: getattr(runs[index % DISTINCT_RUNS], column.name) for column in Run.__table__.columns}
            session.add(Run(**like | {"id": None, "key": sha, "commit_id": commit_ids[sha]}))
    history = History(tracker, "vega")
    history.line(history.tips()[0])  # Stores the summaries, as measuring does.


def ask(client, outputs, inputs, state):
    """One callback, as the browser calls it. Each property is (id, name) or (id, name, value)."""

    def described(properties):
        return [dict(zip(("id", "property", "value"), each, strict=False)) for each in properties]

    output = "...".join(map(".".join, outputs))
    body = {"inputs": described(inputs), "state": described(state), "changedPropIds": []}
    if len(outputs) > 1:
        body |= {"output": f"..{output}..", "outputs": described(outputs)}
    else:
        body |= {"output": output, "outputs": described(outputs)[0]}
    response = client.post("/_dash-update-component", json=body)
    assert response.status_code == 200, response.text
    return len(response.data)


def time_page(client, title, address):
    path, _, search = address.partition("?")
    start, query = time.process_time(), ("url", "search", search)
    sizes, seconds = [], []
    for name in PAGES[path].sections:
        outputs = [(name, "children"), (version_of(name), "data")]
        state = [("url", "pathname", path), (version_of(name), "data", None)]
        sizes.append(ask(client, outputs, [query, ("changed", "data", "")], state))
        seconds.append(time.process_time() - start)
    if path == urls.COMPARISON:
        rows = ("programs", "getRowsRequest", {"startRow": 0, "endRow": 100})
        sizes.append(ask(client, [("programs", "getRowsResponse")], [rows], [query]))
    times = f"{seconds[0]:.2f} CPU-s for the first section, {time.process_time() - start:.2f} for all"
    print(f"{title}: {times}; the largest response {max(sizes) / 1000:.0f} KB")


def time_browser(tracker, pages):
    from playwright.sync_api import sync_playwright

    with DashboardServer(tracker, "127.0.0.1", 0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for title, (address, *stages) in pages.items():
            page = browser.new_page(viewport={"width": 1280, "height": 800})  # With an empty cache.
            counters = page.context.new_cdp_session(page)
            counters.send("Performance.enable", {"timeDomain": "threadTicks"})
            start = time.perf_counter()
            page.goto(server.url.rstrip("/") + address, wait_until="commit")
            for selector in stages:
                page.wait_for_selector(selector, timeout=120_000)
                found = {each["name"]: each["value"] for each in counters.send("Performance.getMetrics")["metrics"]}
                seconds = time.perf_counter() - start
                print(f"{title}, until {selector}: {seconds:.1f} s, {found['TaskDuration']:.2f} CPU-s in the page")
            page.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--commits", type=int, default=1000)
    parser.add_argument("--programs", type=int, default=50_000)
    parser.add_argument("--browser", action="store_true")
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        build(arguments.folder, arguments.commits, arguments.programs)

    tracker = Tracker.open(arguments.folder / "shaderdelta.toml")
    client = create_app(tracker, Launcher(tracker)).server.test_client()
    client.get("/")
    comparison = "/compare?before=2&after=3"
    time_page(client, "The overview", "/")
    time_page(client, "The first comparison, which reads the snapshot", "/compare?before=3&after=4")
    time_page(client, "Another comparison", comparison)
    time_page(client, "A program", "/program?before=2&after=3&shader=app1/shader1.frag")
    if arguments.browser:
        pages = {"Overview": ("/", ".commits a", ".point"), "Comparison": (comparison, ".totals", ".program-link")}
        time_browser(tracker, pages)


if __name__ == "__main__":
    main()
