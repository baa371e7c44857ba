"""Times the dashboard on a long history of a large corpus: the server's CPU time and responses, then Chromium.

Each commit has measurements of its own. It changes 0.2% of the programs, and every tenth 2%, in 8 of 20 metrics.
"""

import gc
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright
from sqlalchemy import select

from benchmarks.arguments import parser_for
from shaderdelta.dashboard.app import PAGES, create_app, warm_up
from shaderdelta.dashboard.framework.sections import version_of
from shaderdelta.reports.measurements import Measurements
from shaderdelta.reports.metrics import builtin_metrics
from shaderdelta.service.projects import open_project
from shaderdelta.tracker.commits import record_commits
from shaderdelta.tracker.history.lines import History
from shaderdelta.tracker.imports import import_run
from shaderdelta.tracker.runs import load_measurements
from shaderdelta.tracker.storage.bulk import insert_frame, reserve_ids
from shaderdelta.tracker.storage.schema import DeltaEntry, Measurement, Program, Run, Snapshot

METRICS = [metric.name for metric in builtin_metrics()][:20]
WARM_UP_SECONDS = 3

# Notes when each selector first matches. Asking from outside would take time from the page.
WATCHER = """
window.seen = {};
new MutationObserver(() => {
  for (const selector of SELECTORS) if (document.querySelector(selector)) seen[selector] ??= performance.now() / 1000;
}).observe(document, { childList: true, subtree: true });
"""


def make_commits(folder, count):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    stream = "".join(
        f"commit refs/heads/main\ncommitter benchmark <> {1_700_000_000 + index} +0000\n"
        f"data <<END\nChange number {index} to one pass or another of the compiler\nEND\n"
        for index in range(count)
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, text=True, check=True)
    (folder / "shaderdelta.toml").write_text('name = "benchmark"\n')
    return subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=folder, text=True).split()


def store_history(tracker, shas, programs):
    """Imports the snapshots and writes the deltas directly. Importing every run would take a quarter of an hour."""
    random, commit_ids = np.random.default_rng(0), record_commits(tracker, shas)
    names = sorted(f"app{index % 200}/shader{index}.frag" for index in range(programs))
    values = random.integers(100, 5000, (programs, len(METRICS)))
    untouched = []
    for index, sha in enumerate(shas):
        count = max(1, programs // (500 if index % 10 else 50))
        changed, untouched = untouched[:count], untouched[count:]
        values[changed, :8] += random.integers(-2, 3, (len(changed), 8))
        # The tracker starts a new snapshot once a third of the programs differ.
        if len(untouched) < programs * 0.66:
            frame = pl.DataFrame({"shader": names, "stage": "fragment"} | dict(zip(METRICS, values.T, strict=True)))
            run = import_run(tracker, tracker.resolve(sha), "vega", Measurements.from_frame(frame))
            untouched = random.permutation(programs)
            with tracker.database.read() as session:
                program_ids = np.array(session.scalars(select(Program.id).order_by(Program.shader)).all())
        else:
            run = store_delta(tracker, run, commit_ids[sha], program_ids[changed], values[changed])
    assert (load_measurements(tracker, run).frame[METRICS].to_numpy() == values).all()


def store_delta(tracker, previous, commit_id, program_ids, values):
    """Stores a run that changes programs which still are as the snapshot has them."""
    like = {column.name: getattr(previous, column.name) for column in Run.__table__.columns}
    run = Run(**like | {"id": None, "key": str(commit_id), "commit_id": commit_id, "delta": previous.delta + 1})
    with tracker.database.write() as session:
        ids = list(reserve_ids(session, Measurement, len(values)))
        metrics = [json.dumps(row, separators=(",", ":")) for row in values.tolist()]
        insert_frame(session, Measurement, pl.DataFrame({"id": ids, "status": "ok", "metrics": metrics}))
        entries = pl.DataFrame({"program_id": program_ids, "measurement_id": ids})
        insert_frame(session, DeltaEntry, entries.with_columns(snapshot_id=run.snapshot_id, first_delta=run.delta))
        session.get_one(Snapshot, run.snapshot_id).deltas = run.delta
        session.add(run)
        session.flush()
        session.refresh(run)
    return run


def ask(client, outputs, inputs, state):
    """Calls one callback as the browser does. Each property is (id, name) or (id, name, value)."""

    def described(properties):
        return [dict(zip(("id", "property", "value"), each, strict=False)) for each in properties]

    output = "...".join(map(".".join, outputs))
    body = {"inputs": described(inputs), "state": described(state), "changedPropIds": []}
    body |= {"output": f"..{output}..", "outputs": described(outputs)}
    response = client.post("/_dash-update-component", json=body)
    assert response.status_code == 200 and "notice bad" not in response.text, response.text
    return len(response.data)


def client_of(tracker):
    client = create_app(tracker).server.test_client()
    client.get("/")
    return client


def time_page(client, title, address):
    path, _, search = address.partition("?")
    start, wall, query = time.process_time(), time.perf_counter(), ("url", "search", search)
    sizes = []
    for name in PAGES[path].sections:
        outputs = [(name, "children"), (version_of(name), "data")]
        inputs = [query, ("url", "pathname", path), ("changed", "data", 0)]
        sizes.append(ask(client, outputs, inputs, [(version_of(name), "data", None)]))
    times = f"{time.process_time() - start:.2f} CPU-s, {time.perf_counter() - wall:.2f} s"
    print(f"{title}: {times}; the largest response {max(sizes) / 1000:.0f} KB", flush=True)


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "shaderdelta.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.terminate()


def time_browser(browser, folder, title, address, stages):
    """Times a page on a server that was started a moment ago, with an empty cache in the browser."""
    with serving(folder) as url:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.add_init_script(WATCHER.replace("SELECTORS", json.dumps(list(stages.values()))))
        counters = page.context.new_cdp_session(page)
        counters.send("Performance.enable", {"timeDomain": "threadTicks"})
        time.sleep(WARM_UP_SECONDS)
        page.goto(url + address, wait_until="commit")
        page.wait_for_function(f"Object.keys(window.seen ?? {{}}).length == {len(stages)}", polling=200, timeout=90_000)
        seen = page.evaluate("seen")
        busy = {each["name"]: each["value"] for each in counters.send("Performance.getMetrics")["metrics"]}
        times = ", ".join(f"{name} after {seen[selector]:.1f} s" for name, selector in stages.items())
        print(f"{title} in Chromium: {times}; {busy['TaskDuration']:.2f} CPU-s in the page", flush=True)
        page.close()


def build(folder, commits, programs):
    shas, start = make_commits(folder, commits), time.process_time()
    tracker = open_project(folder)
    store_history(tracker, shas, programs)
    print(f"Stored {commits:,} commits of {programs:,} programs in {time.process_time() - start:.0f} CPU-s", flush=True)
    time_page(client_of(tracker), "The overview, with no commit compared yet", "/")
    start, history = time.process_time(), History(tracker, "vega")
    history.line(history.tips()[0])
    print(f"Compared them all, as measuring does, in {time.process_time() - start:.0f} CPU-s", flush=True)


def measure(folder, commits):
    # Commit n has run n + 1. Each of these pairs differs in about 2% of the programs.
    middle = max(10, commits // 20 * 10)
    latest, old = f"before={commits - 9}&after={commits}", f"before={middle}&after={middle + 1}"
    time_page(client_of(open_project(folder)), "The overview, with nothing in memory", "/")
    tracker, start = open_project(folder), time.process_time()
    warm_up(tracker)
    print(f"Warming up, as a server does when it starts: {time.process_time() - start:.2f} CPU-s")
    client = client_of(tracker)
    time_page(client, "The overview", "/")
    time_page(client, "A comparison of two recent commits", f"/compare?{latest}")
    time_page(client, "One of two old commits, which first reads its snapshot", f"/compare?{old}")
    time_page(client, "A program", f"/program?{old}&shader=app1/shader1.frag")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        time_browser(browser, folder, "The overview", "/", {"commits": ".commits a", "chart": ".js-line"})
        stages = {"totals": ".totals", "grid": ".program-link", "charts": ".scatterlayer .point"}
        time_browser(browser, folder, "A comparison", f"/compare?{latest}", stages)


def main():
    gc.set_threshold(100_000)  # As the command does.
    parser = parser_for(__doc__)
    parser.add_argument("--folder", type=Path, help="keeps the project there, for the next time")
    parser.add_argument("--commits", type=int, default=1000)
    parser.add_argument("--programs", type=int, default=50_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.folder or Path(temporary, "project")
        if not folder.exists():
            build(folder, arguments.commits, arguments.programs)
        measure(folder, arguments.commits)


if __name__ == "__main__":
    main()
