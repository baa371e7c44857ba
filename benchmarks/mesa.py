"""Takes Mesa from `init` to a review with the templates as they are, and checks the figures and what they cost.

    python -m benchmarks.mesa TREE... --shader-db FOLDER --work FOLDER [--anv-reference SHADERS CSV]

A TREE is a git repository, which is only read, or an archive of the source, such as `apt-get source --download-only
mesa` gives. Each template is built twice: as the tree is, and with nir_opt_peephole_select's limit raised from 8 to
32. The builds stay in the work folder, so a second time is quick. The other checks use iris.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.arguments import parser_for
from benchmarks.commands import own_environment
from shaderdelta.corpus import bundled_corpus
from shaderdelta.reports.readers import parse_log

CHECKS = ("templates", "review", "captures", "history")
PASS = "nir_opt_peephole_select"
CALLERS = (
    "src/intel/compiler/brw_nir.c",
    "src/amd/vulkan/radv_shader.c",
    "src/gallium/drivers/radeonsi/si_shader_nir.c",
)
# Some of the public captures that have branches. Most of the rest are Skia's, and much alike.
APPS = ("supertuxkart", "unity", "warsow", "yofrankie")
VULKAN_APPS = ("include", "pbr", "ui")
GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org")


@dataclass(frozen=True)
class Finished:
    output: str
    cpu_seconds: float  # With its children.


class Started:
    def __init__(self, command, folder, environment=None):
        self._command = list(map(str, command))
        self._process = subprocess.Popen(self._command, cwd=folder, env=environment, stdout=subprocess.PIPE)

    def finish(self):
        with self._process:
            output = self._process.stdout.read().decode()
            _, status, usage = os.wait4(self._process.pid, 0)
            self._process.returncode = os.waitstatus_to_exitcode(status)
        if status:
            sys.exit(f"{output}\n{' '.join(self._command)} failed")
        return Finished(output, usage.ru_utime + usage.ru_stime)


def git(repository, *arguments, data=None):
    return subprocess.check_output([*GIT, "-C", repository, *arguments], input=data, text=True).strip()


def own_repository(tree, work):
    """Returns a copy of a tree in which `main` is as it was given, and `limit` has the change."""
    unpacked = work / "unpacked"
    shutil.rmtree(unpacked, ignore_errors=True)
    if tree.is_file():
        with tarfile.open(tree) as archive:
            archive.extractall(unpacked, filter="data")
        (tree,) = unpacked.iterdir()
        version = (tree / "VERSION").read_text().strip()
    else:
        version = git(tree, "show", "HEAD:VERSION")
    repository = work / f"mesa-{version}"
    if not repository.exists() and tree.is_relative_to(unpacked):
        git(tree.rename(repository), "init", "--quiet", "--initial-branch=main")
        git(repository, "add", "--all", "--force")
        git(repository, "commit", "--quiet", f"--message=Mesa {version}")
    elif not repository.exists():
        git(work, "clone", "--quiet", "--shared", tree, repository)
        git(repository, "checkout", "--quiet", "-B", "main")
    if not git(repository, "branch", "--list", "limit"):
        git(repository, "checkout", "--quiet", "-b", "limit")
        for path in (repository / name for name in CALLERS):
            path.write_text(path.read_text().replace(f"{PASS}, 8,", f"{PASS}, 32,"))
        git(repository, "commit", "--quiet", "--all", "--message=Flatten ifs of up to 32 instructions")
        git(repository, "checkout", "--quiet", "main")
    return repository


def templates_for(repository):
    """Returns those that the tree builds without LLVM. The older trees have no shim for radeonsi."""
    intel = [] if (repository / "src/intel/shaders").exists() else ["iris", "anv"]
    has_shim = (repository / "src/amd/drm-shim/amdgpu_noop_drm_shim.c").exists()
    return [*intel, *(["radeonsi"] if has_shim else []), "radv"]


class Project:
    """A new project in a folder that may have had one, whose builds it then finds."""

    def __init__(self, repository, template, shaders, options=()):
        self.repository, self.work = repository, repository.parent
        self.folder = self.work / repository.name.replace("mesa", template)
        shutil.rmtree(self.folder, ignore_errors=True)
        for source, name in shaders:
            (self.folder / "shaders" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, self.folder / "shaders" / name)
        self.run("init", "--repo", repository, *(options or ["--template", template]))
        settings = self.folder / "shaderdelta.toml"
        settings.write_text(f"public = true\n{settings.read_text()}")  # So that a review may show their code.

    def start(self, *arguments):
        command = [sys.executable, "-m", "shaderdelta.cli", *arguments]
        return Started(command, self.folder, own_environment(self.work / "cache"))

    def run(self, *arguments):
        return self.start(*arguments).finish()

    def installed(self):
        """Builds `main`, and returns the prefix that it is installed under."""
        return Path(re.search(r"\bBUILD='?([^'\n;]+)", self.run("build", "main").output)[1], "install")


def files_of(folder, apps):
    return [(path, path.relative_to(folder)) for app in apps for path in (folder / app).rglob("*") if path.is_file()]


def check_template(repository, template, arguments):
    is_vulkan = template in ("anv", "radv")
    shaders = (
        files_of(bundled_corpus(), VULKAN_APPS)
        if is_vulkan
        else files_of(arguments.shader_db / "shaders", arguments.apps)
    )
    project = Project(repository, template, shaders)
    print(f"{template} on {repository.name}")
    print("    " + re.search(r"Compiler +(.*?) compiled", project.run("doctor").output)[1])
    compared = project.run("compare", "main", "limit", "--style", "shader-db").output
    print("    " + "; ".join(re.search(r"^total (?s:.*?)HURT: \d+", compared, re.M)[0].splitlines()), flush=True)
    if template == "anv" and arguments.anv_reference:
        check = [sys.executable, "-m", "benchmarks.real_compilers", "anv", *arguments.anv_reference]
        print(Started([*check, "--driver", project.installed()], None).finish().output)


def check_review(project):
    report = project.run("review", "main..limit").output
    (project.work / "review.md").write_text(report)
    print(f"The review names {PASS} {report.count(PASS)} times, with {report.count('```diff')} diffs: see review.md")
    (comparison,) = json.loads(project.run("compare", "main", "limit", "--style", "json").output)["comparisons"]
    for shader in sorted({program["shader"] for program in comparison["programs"]["affected"]})[:3]:
        explained = project.run("explain", "main", "limit", shader)
        print(f"explain {shader}: {explained.cpu_seconds:.1f} CPU-s; names the pass: {PASS in explained.output}")


def programs_of(log):
    """Counts the programs of a log by their names and figures."""
    rows = log.frame.filter(status="ok").to_dicts()
    names = ("stage", "variant", "scheduler", *sorted(log.metrics))
    return Counter((row["shader"].rpartition("shaders/")[2], *((name, row[name]) for name in names)) for row in rows)


def check_captures(repository, arguments):
    """Compares with shader-db's `run`. Both are timed at once, since a machine's speed varies from minute to minute."""
    folder = arguments.shader_db / "shaders"
    captures = sorted(folder.rglob("*.shader_test"))
    timed = {captures[index * len(captures) // arguments.captures] for index in range(arguments.captures)}
    shaders = [(path, path.relative_to(folder)) for path in timed]
    project = Project(repository, "iris", shaders)
    built = project.installed() / "lib"
    libraries, shim = arguments.libraries or built, built / "libintel_noop_drm_shim.so"
    options = ["--toolchain", "gl", "--option", f"libraries={libraries}", "--option", f"drm_shim={shim}"]
    if arguments.libraries:
        project = Project(repository, "installed", shaders, options)

    program, log = project.work / "run", project.work / "run.txt"
    subprocess.run(["cc", "-O2", "-fopenmp", "-o", program, folder.parent / "run.c", "-lepoxy", "-lgbm"], check=True)
    variables = {"LD_LIBRARY_PATH": libraries, "LIBGL_DRIVERS_PATH": libraries / "dri", "LD_PRELOAD": shim}
    environment = os.environ | variables | {"MESA_SHADER_CACHE_DISABLE": "true", "MESA_DEBUG": "silent"}

    def by_hand(*paths):
        return Started(["sh", "-c", 'exec "$@" >> "$0"', log, program, "-j", "1", *paths], project.folder, environment)

    log.write_text("")
    for entries in (project.work / "cache").glob("??"):
        shutil.rmtree(entries)
    started = by_hand("shaders")
    ours, theirs = project.run("run", "main").cpu_seconds, started.finish().cpu_seconds
    print(f"{len(timed):,} captures take {ours:.0f} CPU-s, and {theirs:.0f} by hand: {ours / theirs:.2f} times")

    if others := [path for path in captures if path not in timed]:
        by_hand(*others).finish()
    measured = programs_of(parse_log(project.run("compile", *options, folder).output, "gl"))
    expected = programs_of(parse_log(log.read_text(), "run"))
    agreeing = (measured & expected).total()
    print(f"Of run's {expected.total():,} programs in {len(captures):,} captures, {agreeing:,} agree in every figure")
    for side, own in {"gl": measured - expected, "run": expected - measured}.items():
        for shader in sorted({shader for shader, *_ in own})[:10]:
            print(f"    only {side} has such a program in {shader}")


def check_history(project, commits):
    """Puts the tree on top of that many empty commits."""
    if not git(project.repository, "branch", "--list", branch := f"after-{commits}"):
        commit = "commit refs/heads/{}\ncommitter benchmark <> {} +0000\ndata 0\n\n"
        git(
            project.repository,
            "fast-import",
            "--quiet",
            data="".join(commit.format(branch, 10**9 + n) for n in range(commits)),
        )
        tip = git(project.repository, "commit-tree", "-p", branch, "-m", "Mesa", "main^{tree}")
        git(project.repository, "branch", "--force", branch, tip)
    project.run("run", branch)
    seconds = min(project.run("run", branch).cpu_seconds for _ in range(3))
    print(f"A run with nothing to do, on {commits:,} commits: {seconds:.1f} CPU-s")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("trees", nargs="+", type=Path, metavar="TREE")
    parser.add_argument("--shader-db", type=Path, required=True, help="a checkout, with run.c and shaders/")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the builds and projects")
    parser.add_argument("--anv-reference", nargs=2, type=Path, metavar=("SHADERS", "CSV"), help="see real_compilers")
    parser.add_argument("--templates", nargs="+", help="in place of those that each tree builds without LLVM")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--apps", nargs="+", default=APPS, help="the folders of captures to compare and review")
    parser.add_argument("--captures", type=int, default=3000, help="how many are timed")
    parser.add_argument("--libraries", type=Path, help="an installed Mesa's, to compile the captures with")
    parser.add_argument("--commits", type=int, default=180_000)
    arguments = parser.parse_args()
    arguments.shader_db = arguments.shader_db.resolve()
    arguments.work.mkdir(parents=True, exist_ok=True)

    for repository in (own_repository(tree.resolve(), arguments.work.resolve()) for tree in arguments.trees):
        templates = arguments.templates or templates_for(repository)
        for template in templates if "templates" in arguments.checks else ():
            check_template(repository, template, arguments)
        if "iris" not in templates:
            continue
        if "captures" in arguments.checks:
            check_captures(repository, arguments)
        project = Project(repository, "iris", files_of(arguments.shader_db / "shaders", arguments.apps))
        if "history" in arguments.checks:
            check_history(project, arguments.commits)
        if "review" in arguments.checks:
            check_review(project)


if __name__ == "__main__":
    main()
