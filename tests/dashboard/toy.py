"""The history that the dashboard's tests look at."""

from contextlib import contextmanager

from testkit.projects import ToyProject, measure, threshold

HOSTILE = "<img src=x onerror=alert(1)> **bold** <b>&amp;"
FORMULA = "=SUM(1,2).ir"


def own_words(index):
    """Keeps a shader from looking like the others."""
    return " ".join(f"{letter}{'z' * index}={letter}" for letter in "abcdefgh")


@contextmanager
def measured_project(folder):
    """Runs 1 to 8: four commits on vega and gen9. The second folds 34 shaders, and the fourth loses one."""
    with ToyProject(folder) as project:
        project.configure(targets=["vega", "gen9"])
        project.write_shaders(
            {f"many/s{index:02}.ir": f"size={1000 + index} arm=3 {own_words(index)}" for index in range(30)}
        )
        project.write_shaders({f"many/{HOSTILE}.ir": "size=20 arm=3", FORMULA: "size=50 arm=3"})
        project.commit(HOSTILE, threshold(4))
        project.commit("Mistype", {"pipeline.toml": "[fold\n"})
        project.commit("Break jumps", {"pipeline.toml": "fold.threshold = 4\nfaults.jumps = true"})
        tracker = project.tracker()
        measure(tracker, "HEAD~3..HEAD", targets=("vega", "gen9"))
        yield project
