"""Partial results, while a comparison is being measured."""

import re
from unittest import mock

from shaderdelta.service import previews
from shaderdelta.service.comparisons import compare
from shaderdelta.tracker.queue import jobs
from shaderdelta.tracker.queue.likely import FIRST_SHADERS, put_first
from shaderdelta.tracker.shaders import load_listing
from testkit.projects import TOY_COMPILER, command, queue, threshold

MANY = {f"many/{index}.ir": f"size={1000 + index}" for index in range(56)}


def test_the_likeliest_shaders_go_first_on_both_sides_and_none_is_lost(project, any_tracker):
    project.write_shaders(MANY)
    project.commit("Another compiler", {"compiler/__main__.py": TOY_COMPILER + "\n"})
    runs = [*queue(any_tracker, "HEAD~"), *queue(any_tracker)]
    likely = {"water/foam.ir", "many/7.ir"}
    put_first(any_tracker, {run.batch_id for run in runs}, likely)

    names = [shader.name for shader in load_listing(any_tracker.database, runs[0].corpus)]
    claims = list(iter(lambda: jobs.claim(any_tracker.database, "worker"), None))
    for run in runs:
        first, every = (
            [name for held in some if held.batch.id == run.batch_id for name in names[held.shard]]
            for some in (claims[: 2 * FIRST_SHADERS], claims)
        )
        assert likely < set(first) and len(first) == FIRST_SHADERS
        assert sorted(every) == sorted(names)


def test_results_are_reported_while_the_rest_is_measured(project, tmp_path):
    (gate := tmp_path / "gate").touch()
    project.write_shaders({name: f"{text} arm=1" for name, text in MANY.items()} | {"slow.ir": f"size=5 gate={gate}"})
    project.commit("More shaders")
    project.write(threshold(4))
    command("compare", "HEAD", "WORKTREE")

    gate.unlink()
    project.write({"compiler/__main__.py": TOY_COMPILER.replace("SAVING = 10", "SAVING = -10")})
    tracker, notes = project.tracker(), []
    tracker.listener.note = lambda text: (notes.append(text), gate.touch())
    with mock.patch.object(previews, "put_first", wraps=put_first) as ordering:
        (comparison,) = compare(tracker, "HEAD", "WORKTREE")
    assert ordering.call_args.args[2] == {"water/foam.ir", "water/waves.ir"}
    assert re.match(r"PARTIAL, \d+ of 61 shaders on vega, not verified: instructions 0 helped, \d+ HURT", notes[0])
    assert (comparison.shared_count, comparison.metrics["instructions"].hurt.count) == (61, 59)
