"""What the service costs as the corpus grows tenfold: tiny shaders through real commands, on the tests' toy compiler.

python -m benchmarks.large_corpus [SHADERS...]
"""

from benchmarks.arguments import parser_for
from benchmarks.commands import cost_of, print_costs, tiny_shaders, toy_project
from testkit.projects import threshold


def measure(shaders):
    with toy_project() as project:
        project.write({".git/info/exclude": "shaders"})
        project.write_shaders(tiny_shaders(shaders - 4))  # The project comes with four.
        yield "status, which is mostly start-up", cost_of(project, "status")
        yield "run, cold", cost_of(project, "run")
        project.commit("Change nothing")
        yield "run, of a commit that changes nothing", cost_of(project, "run")
        project.commit("Change 2%", threshold(4))
        yield "run, of one that changes 2%", cost_of(project, "run")
        yield "compare", cost_of(project, "compare", "HEAD~", "HEAD")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[3000, 30_000], metavar="SHADERS")
    print_costs("shaders", parser.parse_args().sizes, measure)


if __name__ == "__main__":
    main()
