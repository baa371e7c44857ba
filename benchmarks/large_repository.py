"""What commands cost in a repository with as many commits as Mesa's, of which only the last few are measured.

python -m benchmarks.large_repository [COMMITS...]

The project has a [build], whose compiler is a shell script. The repository has 10,000 files and no commit-graph.
"""

from benchmarks.arguments import parser_for
from benchmarks.commands import cost_of, print_costs, toy_project
from shaderdelta.support.git import run_git

FILES = 10_000
SETTINGS = """
toolchain = "command"
corpus = ["shaders"]
[build]
command = "cp driver.sh {build}"
paths = ["src", "driver.sh"]
[command]
compile = "sh {build}/driver.sh {shaders}"
"""
DRIVER = 'for shader; do echo "$shader - FS shader: 10 inst"; done'


def add_history(project, commits):
    """Each commit but the first is empty, which spares the disk and changes nothing about walking them."""
    files = {f"src/{index % 100}/{index}.c": str(index) for index in range(FILES)} | {"driver.sh": DRIVER}
    stream = [f"reset refs/heads/main\nfrom {project.git('rev-parse', 'HEAD')}\n"]
    for index in range(commits):
        stream.append(f"commit refs/heads/main\ncommitter tests <> {10**9 + index} +0000\ndata 4\nEdit\n")
        stream += [] if index else [f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items()]
    run_git(project.folder, "fast-import", "--quiet", data="".join(stream).encode())
    project.git("reset", "--quiet", "--hard")


def measure(commits):
    with toy_project(cached=True) as project:
        add_history(project, commits)
        project.write({"shaderdelta.toml": SETTINGS})
        yield "the first run", cost_of(project, "run")
        yield "run, with nothing to do", cost_of(project, "run")
        yield "run, of an older commit", cost_of(project, "run", "HEAD~50")
        yield "run, with nothing to do", cost_of(project, "run")
        yield "compare, with nothing to do", cost_of(project, "compare", "HEAD~50", "HEAD")
        yield "status", cost_of(project, "status")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[180_000], metavar="COMMITS")
    print_costs("commits", parser.parse_args().sizes, measure)


if __name__ == "__main__":
    main()
