"""The real application on the toy project, reached through Flask's test client."""

from contextlib import ExitStack

import pytest

from testkit.projects import ToyProject, measure, threshold
from tests.api.service import Service


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Runs 1 to 3 are three commits. The second folds two shaders, and the third loses one."""
    with ToyProject(tmp_path_factory.mktemp("api") / "project") as project:
        project.commit("Fold more", threshold(4))
        project.commit("Break jumps", {"pipeline.toml": "[fold]\nthreshold = 4\n[faults]\njumps = true\n"})
        measure(project.tracker(), "HEAD~2..HEAD")
        yield project


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda tracker, **options: stack.enter_context(Service(tracker, **options))


@pytest.fixture(scope="module")
def service(toy):
    with Service(toy.tracker()) as service:
        yield service
