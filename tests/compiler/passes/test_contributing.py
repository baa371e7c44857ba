"""Follows docs/contributing.md in a copy of the compiler."""

import base64
import json
import re
import shutil
import subprocess
import sys

import pytest

from shaderdelta.compiler import passes, pipeline
from testkit.programs import ROOT
from tests.compiler.passes import test_cases
from tests.compiler.passes.case_files import read_cases

PAGE = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
BLOCKS = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", PAGE))
PASS_FILE = re.search(r"`(compiler/passes/\w+\.py)`", PAGE)[1]
SHADER = b"vertex shader\nentry main() {\n%x: i32 = input location=0\n%r = imul %x, 21\noutput %r\n}"


def test_one_file_and_a_turn_in_the_pipeline_make_a_pass(tmp_path):
    shutil.copytree(ROOT / "compiler", tmp_path / "compiler")
    (tmp_path / PASS_FILE).write_text(BLOCKS["python"])
    order = tmp_path / "compiler" / "pipeline.toml"
    old, new = (line[1:] for line in BLOCKS["diff"].splitlines())
    order.write_text(order.read_text().replace(old, new))
    steps = pipeline.configure().passes
    steps = json.loads(json.dumps(steps).replace(old.strip().rstrip(","), new.strip().rstrip(",")))
    compile = {
        "request": "compile",
        "format": "ir",
        "data": base64.b64encode(SHADER).decode(),
        "configurations": [{"passes": steps, "knobs": {"expand_multiplies.threshold": value}} for value in (2, 3)],
        "targets": ["vega"],
        "verify": True,
    }
    requests = "".join(json.dumps(request) + "\n" for request in ({"request": "configure"}, compile))

    done = subprocess.run(
        [sys.executable, "-m", "compiler"], cwd=tmp_path, input=requests, capture_output=True, text=True, check=True
    )

    _, configured, compiled = map(json.loads, done.stdout.splitlines())
    assert configured["configuration"]["passes"] == steps
    assert [(program["verified"], program["fired"].get("expand_multiplies")) for program in compiled["programs"]] == [
        ("match", None),
        ("match", 1),
    ]


@pytest.fixture
def add_pass_file(tmp_path, monkeypatch):
    """Makes a file look as if it were in compiler/passes/, and returns the passes that are then found."""
    monkeypatch.setattr(passes, "__path__", [*passes.__path__, str(tmp_path)])

    def add(text):
        (tmp_path / "added.py").write_text(text)
        return passes.all_passes()

    yield add
    del sys.modules[f"{passes.__name__}.added"], passes.added


def test_the_cases_on_the_page_hold(add_pass_file, tmp_path, monkeypatch):
    step = add_pass_file(BLOCKS["python"])["expand_multiplies"]
    monkeypatch.setitem(pipeline.PASSES, step.name, step)
    for knob in step.knobs:
        monkeypatch.setitem(pipeline.KNOBS, knob.name, knob)
    (tmp_path / "page.ir").write_text(BLOCKS["text"])

    cases = list(read_cases(tmp_path))

    assert len(cases) == 2
    for case in cases:
        test_cases.test_case(case)


def test_a_copied_pass_must_be_renamed(add_pass_file):
    with pytest.raises(ImportError, match=r"two passes are named licm, and one is in added\.py"):
        add_pass_file((ROOT / "compiler" / "passes" / "licm.py").read_text())
