"""Writes long histories quickly, and reads back what was measured."""

from shaderdelta.support.git import run_git
from shaderdelta.tracker.history.regressions import list_regressions
from shaderdelta.tracker.queue.status import latest_runs

BROKEN = "[fold"
FAULTY = "[faults]\njumps = true\n"


def folding(threshold):
    """At 4 the toy shaders total 970 instructions, at 3 they total 980, and at 2 they total 990."""
    return f"[fold]\nthreshold = {threshold}\n"


def foldings(*thresholds):
    return [folding(threshold) for threshold in thresholds]


def add_commits(project, pipelines, name="c"):
    """A commit for each pipeline file, with subjects `c0`, `c1` and so on. Each is dated before its parent."""
    branch = project.git("symbolic-ref", "HEAD")
    stream = [f"reset {branch}\nfrom {project.git('rev-parse', 'HEAD')}\n"]
    for index, pipeline in enumerate(pipelines):
        subject = f"{name}{index}"
        stream.append(f"commit {branch}\ncommitter tests <> {10**9 - index} +0000\ndata {len(subject)}\n{subject}\n")
        stream.append(f"M 644 inline pipeline.toml\ndata {len(pipeline)}\n{pipeline}\n")
    run_git(project.folder, "fast-import", "--quiet", data="".join(stream).encode())
    project.git("checkout", "HEAD", "--", "pipeline.toml")
    return project.git("rev-list", "--reverse", f"--max-count={len(pipelines)}", "HEAD").split()


def measured(tracker):
    """The subject of each run's commit, in the order in which they were requested."""
    return [run.commit.subject for run in reversed(latest_runs(tracker, 1000))]


def regressions(tracker):
    """Each one's subject, state, and the subject of its fix, oldest first."""
    return [
        (each.commit.subject, each.state, *([each.fixed_by.subject] if each.fixed_by else []))
        for each in reversed(list_regressions(tracker))
    ]
