"""The wheel, and `shaderdelta demo` as installed from it."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
import urllib.request
import zipfile

import pytest

from testkit.programs import ROOT, shaderdelta
from testkit.projects import command, real_shaders, started

PACKAGES = list(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"].values())


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since building writes into the tree."""
    copy = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, copy / package, ignore=shutil.ignore_patterns("__pycache__", ".*", "*~"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        yield wheel


def test_the_wheel_holds_every_file_of_every_package_under_one_name(source, wheel):
    files = {path.relative_to(source) for package in PACKAGES for path in (source / package).rglob("*.*")}
    packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {f"shaderdelta/{path}" for path in files}


def test_the_demo_runs_from_the_wheel_and_runs_again(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    corpus = tmp_path / "site/shaderdelta/corpus/shaders"
    shutil.rmtree(corpus)  # Three shaders keep this quick, and show that it is the wheel's copy that runs.
    (corpus / "app").mkdir(parents=True)
    for shader in real_shaders():
        shutil.copy(shader, corpus / "app")
    (tmp_path / "gitconfig").write_text("[commit]\ngpgsign = true\n")
    variables = {"PYTHONPATH": str(tmp_path / "site"), "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    options = {"cwd": tmp_path, "env": os.environ | variables}

    with started("demo", "--port", 0, **options) as demo:
        first = "".join(iter(lambda: "" if "Ctrl-C" in (line := demo.stdout.readline()) else line, ""))
        assert "is an ordinary project" in first, demo.stderr.read()
        address = re.search(r"http://\S+", first)[0] + "assets/style.css"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as response:
            assert b"--helped" in response.read()
        demo.send_signal(signal.SIGINT)
        assert demo.wait() == 0

    assert re.findall(r"run \d+ on (\w+):", first) == ["vega", "gen9"] * 9
    assert "run 1 on vega: 3 programs compiled." in first
    assert ": broken" not in first

    again = shaderdelta("demo", "--no-serve", **options)
    assert (again.stdout, again.stderr) == (first.partition("\n")[2].removesuffix("\n"), "")


def test_the_demo_leaves_another_folder_alone(tmp_path):
    (tmp_path / "shaderdelta.toml").write_text("# Mine.")
    assert "is not empty, and is not a demo" in command("demo", tmp_path, expect=2).stderr
    assert "Not a directory" in command("demo", tmp_path / "shaderdelta.toml", expect=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shaderdelta.toml"]
